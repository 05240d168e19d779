"""These fail if litellm moves the private things that the bot relies on."""

from bot.llm.lazy_litellm import bookkeeping, litellm


async def test_a_response_carries_its_cost(provider):
    response = await litellm().acompletion(
        "openai/gpt-4o-mini", [{"role": "user", "content": "Hi"}], api_base=provider.url, api_key="sk-test"
    )
    assert bookkeeping(response)["response_cost"] > 0
