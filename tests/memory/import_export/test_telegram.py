import json

import pytest

from memory import Subject
from memory.errors import InputError
from memory.import_export.history import SkipReason
from memory.records import Role
from tests.memory.import_export.samples import START, moment, telegram_chat, texts

GROUP = telegram_chat("Hikers", ("Ana", "I am a vegan"), ("Boris", "I eat meat"), ("Boris", "And fish"))


async def own_words(memory):
    return [turn.text for turn in await memory.store.turns.after() if turn.is_own_words]


async def test_turns_keep_their_times_and_speakers_and_with_nobody_to_ask_nobody_is_the_user(bring, ana):
    report = await bring(GROUP)

    turns = await ana.store.turns.after()
    assert [(t.speaker, t.at) for t in turns] == [("Ana", moment(60)), ("Boris", moment(120)), ("Boris", moment(180))]
    assert [each.title for each in await ana.store.conversations.all()] == ["Hikers"]
    assert (await own_words(ana), report.me) == ([], None)


async def test_the_user_is_asked_who_they_are_when_the_file_does_not_say(bring, ana):
    async def ask_who(names):
        assert names == ["Boris", "Ana"]
        return "Ana"

    report = await bring(GROUP, ask_who=ask_who)

    assert (await own_words(ana), report.me) == (["I am a vegan"], "Ana")


@pytest.mark.parametrize(
    ("export", "options"),
    [
        (GROUP, {"me": "ana"}),
        (GROUP, {"me": "user11"}),
        (GROUP, {"user": "11"}),
        (GROUP | {"name": "Boris", "type": "personal_chat", "id": 22}, {}),
        ({"about": "", "personal_information": {"user_id": 11}, "chats": {"list": [GROUP]}}, {}),
        ({"about": "", "personal_information": {"user_id": 22}, "left_chats": {"list": [GROUP]}}, {"user": "11"}),
    ],
)
async def test_nobody_is_asked_when_it_is_known(bring, memories, export, options):
    async def ask_who(names):
        pytest.fail("asked")

    report = await bring(export, ask_who=ask_who, **options)

    async with memories.open(report.memories[0]) as memory:
        assert await own_words(memory) == ["I am a vegan"]


async def test_someone_elses_export_makes_no_facts_about_the_user_who_sends_it(bring, ana):
    await bring({"about": "", "personal_information": {"user_id": 22}, "chats": {"list": [GROUP]}}, me="99")

    assert (len(await texts(ana)), await own_words(ana)) == (3, [])


async def test_two_people_of_one_name_are_told_apart(bring, ana):
    export = telegram_chat("Namesakes", ("Ana", "mine"), ("Boris", {"from": "Ana", "text": "theirs"}))

    with pytest.raises(InputError, match=r"Ana \(11\), Ana \(22\)"):
        await bring(export, me="Ana")
    await bring(export, me="Ana (11)")

    assert await own_words(ana) == ["mine"]


async def test_what_the_user_forwarded_is_not_their_own_words(bring, ana):
    forwards = [("Ana", {"text": "I am a pilot", "forwarded_from": author}) for author in ("Vera", None)]

    await bring(telegram_chat("Hikers", *forwards), me="Ana")

    assert await own_words(ana) == []
    assert [turn.speaker for turn in await ana.store.turns.after()] == ["Vera", "Deleted account"]


async def test_a_bot_is_the_assistant_whatever_the_order_of_the_keys(bring, ana):
    chat = telegram_chat("Helper", ("Ana", "Hi"), ("Helper", "Hello"), kind="bot_chat")

    await bring(json.dumps(chat, sort_keys=True))

    assert [turn.role for turn in await ana.store.turns.after()] == [Role.USER, Role.ASSISTANT]
    assert await own_words(ana) == ["Hi"]


async def test_formatted_text_is_read_as_words(bring, ana):
    link = {"type": "text_link", "text": "map", "href": "https://example.org"}
    words = [{"type": "plain", "text": "Go "}, {"type": "bold", "text": {"type": "plain", "text": "north"}}]
    blocks = [
        {"type": "thinking", "text": {"type": "plain", "text": "Hmm"}},
        {"type": "heading", "text": {"type": "plain", "text": "Route"}},
        {"type": "list", "items": [{"content": "text", "text": {"type": "concat", "text": words}}]},
    ]
    spans = ["See ", {"type": "bold", "text": "this"}, " ", link]

    await bring(telegram_chat("Hikers", ("Ana", spans), ("Ana", {"rich_message": {"blocks": blocks}})))

    assert await texts(ana) == ["See this map (https://example.org)", "Route\nGo north"]


async def test_an_old_export_with_invalid_escapes_and_local_times_is_read(bring, ana):
    await bring(r'{"messages": [{"id": 1, "date": "2019-01-02T10:00:00", "from_id": 5, "text": "a\x1Bb \\x41"}]}')

    (turn,) = await ana.store.turns.after()
    assert (turn.text, turn.at.hour) == ("a\x1bb \\x41", 10)


async def test_what_is_skipped_is_counted_by_cause(bring, ana):
    odd = [
        {"type": "service", "action": "pin_message"},
        {"photo": "1.jpg", "text": ""},
        {"date_unixtime": "soon"},
        "kept",
    ]
    chats = [{"name": "Bad", "messages": None}, telegram_chat("Hikers", *(("Ana", each) for each in odd))]

    report = await bring({"about": "", "chats": {"list": chats}})

    assert await texts(ana) == ["kept"]
    assert report.skipped == dict.fromkeys(
        [SkipReason.SERVICE, SkipReason.EMPTY, SkipReason.BROKEN_MESSAGE, SkipReason.BROKEN_CONVERSATION], 1
    )


def edited(text, seconds):
    return telegram_chat("Hikers", ("Ana", {"text": text, "edited_unixtime": str(START + seconds)}))


async def test_a_message_that_was_edited_since_the_last_import_is_corrected_once(bring, ana):
    await bring(telegram_chat("Hikers", ("Ana", "We meet at 8")), me="Ana")
    for _ in range(2):
        await bring(edited("We meet at 9", 500), me="Ana")

    turns = await ana.store.turns.after()
    assert [(turn.text, turn.quote) for turn in turns] == [("We meet at 8", None), ("We meet at 9", "We meet at 8")]


async def test_an_older_export_does_not_take_an_edit_back(bring, ana):
    await bring(edited("We meet at 10", 900), me="Ana")
    await bring(edited("We meet at 9", 500), me="Ana")

    assert await own_words(ana) == ["We meet at 10"]


async def test_an_erased_edit_is_not_imported_again(bring, ana):
    await bring(telegram_chat("Hikers", ("Ana", "We meet at 8")), me="Ana")
    await bring(edited("We meet in Zanzibar", 500), me="Ana")
    await ana.forget(Subject(words="Zanzibar"))
    await bring(edited("We meet in Zanzibar", 500), me="Ana")

    assert await own_words(ana) == ["We meet at 8"]
