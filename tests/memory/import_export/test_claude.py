from memory.import_export.history import SkipReason
from memory.import_export.importing import import_file
from memory.records import Author, Kind, Role
from tests.memory.import_export.samples import claude_chat, moment, texts, values, write_zip

ROOT = "00000000-0000-4000-8000-000000000000"


async def test_turns_keep_their_dates_roles_and_title(bring, ana):
    await bring([claude_chat("Cats", "Name my cat", {"text": "Bublik"})])

    assert [(t.role, t.text, t.at) for t in await ana.store.turns.after()] == [
        (Role.USER, "Name my cat", moment(60)),
        (Role.ASSISTANT, "Bublik", moment(120)),
    ]
    assert [each.title for each in await ana.store.conversations.all()] == ["Cats"]


async def test_reasoning_tools_and_markup_are_left_out(bring, ana):
    blocks = [
        {"type": "thinking", "thinking": "They want a name"},
        {"type": "tool_use", "name": "web_search", "input": {"query": "cat names"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "Top 10 names"}]},
        {"type": "voice_note", "text": "Bublik"},
    ]
    old = '<antThinking>A poem</antThinking><antArtifact identifier="p" title="Poem">Soft paws</antArtifact>'
    chat = claude_chat("Cats", "Name?", {"text": "They want a name Bublik", "content": blocks}, "Poem?", {"text": old})

    await bring([chat])

    assert await texts(ana) == ["Name?", "Bublik", "Poem?", "Soft paws"]


async def test_an_edited_message_replaces_its_branch(bring, ana):
    parents = {"Hi": ROOT, "Hello": "m1", "Riga?": "m2", "Cold": "m3", "Porto?": "m2", "Warm": "m5"}
    chat = claude_chat("Trip", *({"text": text, "parent_message_uuid": parent} for text, parent in parents.items()))

    report = await bring([chat])

    assert await texts(ana) == ["Hi", "Hello", "Porto?", "Warm"]
    assert report.skipped == {SkipReason.ABANDONED: 2}


async def test_an_attachment_is_kept_but_is_not_the_users_own_words(bring, ana):
    attached = {"text": "Sum up", "attachments": [{"file_name": "cv.txt", "extracted_content": "I am a vegan"}]}

    await bring([claude_chat("CV", attached)])

    page, request = await ana.store.turns.after()
    assert (page.text, page.kind, page.speaker) == ("I am a vegan", Kind.DOCUMENT, "cv.txt")
    assert request.is_own_words


async def test_memories_become_entries_and_a_later_wording_supersedes(tmp_path, memories, bring, ana):
    saved = {
        "conversations_memory": "**Work context**\n\nTeaches physics.\n\n**Personal context**\n\nHas a cat.",
        "project_memories": {"p1": "- Writes a book."},
        "memory_files": [{"path": "/food.md", "content": "---\nname: food\n---\n- Likes tea."}],
    }
    write_zip(tmp_path / "parts/conversations-000.zip", {"conversations.json": [claude_chat("A", "Hi"), {"uuid": 1}]})
    write_zip(tmp_path / "parts/memories-000.zip", {"memories/account.json": saved})

    report = await import_file(tmp_path / "parts", memories, user="ana")
    await bring([{"conversations_memory": "**Work context**\n\nTeaches maths."}])

    assert (report.turns, report.entries, report.skipped) == (1, 4, {SkipReason.BROKEN_CONVERSATION: 1})
    assert await values(ana) == ["Has a cat.", "Writes a book.", "Likes tea.", "Teaches maths."]
    assert {entry.author for entry in await ana.store.logbook.after()} == {Author.IMPORT}
