import pytest

from memory.import_export.history import SkipReason
from memory.records import Author, Role
from tests.memory.import_export.samples import START, gpt_chat, gpt_message, moment, texts, values


def context(**content):
    kind = "model_editable_context" if "model_set_context" in content else "user_editable_context"
    return gpt_message("assistant", content={"content_type": kind} | content)


async def test_turns_keep_their_dates_roles_titles_and_boundaries(bring, ana):
    report = await bring([gpt_chat("Cats", "Name my cat", "Bublik"), gpt_chat("Flats", "Find a flat")])

    titles = {each.id: each.title for each in await ana.store.conversations.all()}
    assert [(titles[t.conversation], t.role, t.text, t.at) for t in await ana.store.turns.after()] == [
        ("Cats", Role.USER, "Name my cat", moment(60)),
        ("Cats", Role.ASSISTANT, "Bublik", moment(120)),
        ("Flats", Role.USER, "Find a flat", moment(60)),
    ]
    assert (report.turns, report.conversations, report.skipped) == (3, 2, {})


@pytest.mark.parametrize(("current", "kept"), [("n2", "Bublik"), (None, "Pirozhok"), ("gone", "Pirozhok")])
async def test_only_the_kept_branch_is_read_or_else_the_newest(bring, ana, current, kept):
    chat = gpt_chat("Cats", "Name my cat", "Bublik", current_node=current)
    chat["mapping"]["a"] = {"parent": "n1", "message": gpt_message("assistant", "Pirozhok", create_time=START + 999)}

    report = await bring([chat])

    assert await texts(ana) == ["Name my cat", kept]
    assert report.skipped == {SkipReason.ABANDONED: 1}


async def test_a_tree_that_loops_is_read_once(bring, ana):
    chat = gpt_chat("Loop", "one", "two")
    chat["mapping"]["root"]["parent"] = "n2"

    await bring([chat])

    assert await texts(ana) == ["one", "two"]


async def test_hidden_nodes_reasoning_and_tools_are_left_out(bring, ana):
    picture = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://1"}
    spoken = {"content_type": "audio_transcription", "text": "And this one?"}
    chat = gpt_chat(
        "Busy",
        gpt_message("system", "You are ChatGPT"),
        gpt_message("user", "primer", metadata={"is_visually_hidden_from_conversation": True}),
        gpt_message("user", content={"content_type": "multimodal_text", "parts": [picture, "What is it?", spoken]}),
        gpt_message("assistant", content={"content_type": "thoughts", "thoughts": [{"content": "Hmm"}]}),
        gpt_message("assistant", "Thinking aloud", channel="analysis"),
        gpt_message("assistant", "print(1)", recipient="python"),
        gpt_message("tool", "1"),
        gpt_message("assistant", ""),
        gpt_message("assistant", "A cat.", channel="final", create_time=None),
    )

    report = await bring([chat])

    assert await texts(ana) == ["What is it?\nAnd this one?", "A cat."]
    assert report.skipped == {SkipReason.HIDDEN: 6, SkipReason.EMPTY: 1}
    assert (await ana.store.turns.latest()).at == moment(8 * 60)


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("It rains. \ue200cite\ue202turn0search3\ue202turn0news1\ue201", "It rains."),
        ('Visit \ue200entity\ue202["city", "Porto", 0]\ue201 in May', "Visit Porto in May"),
        ("See \ue200url\ue202the timetable\ue202turn0search1\ue201.", "See the timetable."),
        ('\ue200image_group\ue202{"query": ["cats"]}\ue201\n\ue203Cats\ue204', "Cats"),
        ("It is so【4:0†lease.pdf】. 【重要】Read it.", "It is so. 【重要】Read it."),
        (':::writing{variant="email" id="1"}\nDear Ana\n:::\nDone', "Dear Ana\nDone"),
    ],
)
async def test_the_text_is_what_the_user_saw(bring, ana, written, seen):
    await bring([gpt_chat("Marks", "Well?", written)])

    assert await texts(ana) == ["Well?", seen]


async def test_the_newest_copy_of_the_saved_memories_becomes_imported_entries(bring, ana):
    old = context(model_set_context="1. [2023-01-05]. Has a cat.\n\n2. [2023-02-01]. Deleted since.")
    new = context(model_set_context="1. [2023-01-05]. Has a cat.\n\n2. Their password is hunter22")
    custom = context(user_profile="Preamble\n```I teach physics```", user_instructions="Preamble\n```Be brief```")
    export = [gpt_chat("New", "Hi", new, custom, start=9000), gpt_chat("Old", "Hi", old)]

    report = await bring(export)

    entries = {entry.value: entry for entry in await ana.store.logbook.current()}
    assert set(entries) == {"Has a cat.", "Their password is hunter22", "I teach physics", "Be brief"}
    assert {entry.author for entry in entries.values()} == {Author.IMPORT}
    assert str(entries["Has a cat."].said_at.date()) == "2023-01-05"
    assert entries["Be brief"].topic == "instructions"
    assert "hunter22" not in (await ana.profile()).json
    assert (report.entries, (await bring(export)).entries) == (4, 0)


async def test_importing_again_does_not_undo_a_correction(bring, ana):
    export = [gpt_chat("Chat", "Hi", context(model_set_context="1. Lives in Riga."))]
    await bring(export)
    await ana.correct((await ana.store.logbook.current())[0], "Lives in Porto.")

    await bring(export)

    assert await values(ana) == ["Lives in Porto."]


async def test_a_conversation_marked_not_to_be_remembered_is_not_read(bring, ana):
    chat = gpt_chat("Off", "A secret", context(model_set_context="1. Has a secret."), is_do_not_remember=True)

    report = await bring([chat])

    assert (await texts(ana), await values(ana), report.skipped) == ([], [], {SkipReason.PRIVATE: 2})


async def test_a_broken_conversation_is_counted_and_the_rest_is_read(bring, ana):
    report = await bring([gpt_chat("A", "first"), {"mapping": 7}, None, gpt_chat("B", "last")])

    assert await texts(ana) == ["first", "last"]
    assert report.skipped == {SkipReason.BROKEN_CONVERSATION: 2}
