import pytest

from bot.features.speech.reading import PART_CHARS, spoken_parts


@pytest.fixture
async def bot(stopped_bot):
    stopped_bot.provider.transcript = "What time is it?"
    await stopped_bot.start(transcription_model="openai/whisper-1", speech_model="openai/tts-1")
    return stopped_bot


async def talk(bot, person):
    person.say(voice=bot.telegram.upload(b"OggS", duration=2))
    await bot.idle()


@pytest.mark.parametrize(("choice", "notes"), [("", 1), ("always", 2), ("never", 0), ("in kind", 1)])
async def test_a_person_chooses_when_to_hear_answers(bot, ana, choice, notes):
    await bot.tell(ana, f"/voice {choice}", "Hello")
    await talk(bot, ana)
    assert sum("voice" in message.fields for message in ana.received) == notes


async def test_the_voice_note_follows_the_text(bot, ana):
    await talk(bot, ana)
    text, note = ana.received[-2:]
    assert text.text == bot.provider.spoken[0]["input"] == "OK."
    assert note.content == bot.provider.speech


async def test_the_text_arrives_when_speech_fails(bot, ana):
    bot.provider.speech = None
    await talk(bot, ana)
    assert bot.provider.spoken
    assert ana.received[-1].text == "OK."


@pytest.mark.parametrize("model", ["openai/tts-1", "openai/gpt-4o-mini-tts"])
async def test_speech_counts_against_the_budget(bot, ana, model):
    await bot.start(speech_model=model)
    await bot.tell(ana, "/voice always", "Hello")
    assert (await bot.app.ledger.today("42")).chat.cost > 0


@pytest.mark.parametrize(
    ("answer", "spoken"),
    [
        ("**Run** `ls` now:\n\n```sh\nrm x\n```", ["Run now:"]),
        ("See [the shop](https://a.example/x) or https://b.example/y today", ["See the shop or today"]),
        ("Ten.\n\n- Museum <https://a.example/>", ["Ten."]),
        ("```\nprint(1)\n```", []),
    ],
)
def test_code_and_links_are_not_read_out(answer, spoken):
    assert spoken_parts(answer) == spoken


def test_a_long_answer_is_read_whole_in_parts():
    parts = spoken_parts("One more word. " * 500)
    assert max(map(len, parts)) <= PART_CHARS
    assert " ".join(parts).count("word") == 500
