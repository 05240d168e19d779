from bot.llm import embeddings
from bot.llm.client import Endpoint
from tests.fakes.answers import REFUSED


async def test_while_a_hosted_embedder_is_down_words_find_the_memory_and_the_index_catches_up(
    stopped_bot, ana, embedder, monkeypatch
):
    bot = stopped_bot
    monkeypatch.setattr(embeddings, "REST_SECONDS", 0)
    await bot.start(embedding_model="litellm:openai/embedder")
    await bot.tell(ana, "My cat is called Bublik", "The rent is due on Friday", "/new", "What is my cat called?")
    assert "Bublik" in bot.chats[-1].last

    async def embed(texts):
        return (await embedder.embed_passages(texts)).tolist()

    bot.provider.embed = embed
    await bot.tell(ana, "Hello", "/new", "Как зовут моего кота?")
    assert "Bublik" in bot.chats[-1].last


async def test_a_backlog_is_embedded_in_batches_that_gemini_takes(provider):
    async def embed(texts):
        return [[1.0, float(text)] for text in texts]

    async def free(usage):
        pass

    provider.embed = embed
    embedder = embeddings.HostedEmbedder(Endpoint("gemini/gemini-embedding-001", provider.url, "key"), free)
    vectors = await embedder.embed_passages([str(n) for n in range(256)])
    assert [round(float(y / x)) for x, y in vectors] == list(range(256))


async def test_a_refused_text_does_not_hold_up_the_others(provider):
    async def embed(texts):
        return REFUSED if "Zorblax" in texts else [[1, 0] if text == "tea" else [0, 1] for text in texts]

    async def free(usage):
        pass

    provider.embed = embed
    hosted = embeddings.HostedEmbedder(Endpoint("openai/embedder", provider.url, "key"), free)
    assert (await hosted.embed_passages(["tea", "Zorblax", "tea"])).tolist() == [[1, 0], [0, 1], [1, 0]]
