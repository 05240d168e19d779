import pytest

from memory import Subject
from memory.errors import InputError
from memory.import_export.folder import parse_note, read_note, sync_folder
from memory.import_export.importing import import_file
from memory.import_export.storing import undo_import
from tests.memory.import_export.samples import gpt_chat, texts, write


@pytest.fixture
def vault(tmp_path):
    write(tmp_path / "vault/Cats.md", "Bublik is three")
    write(tmp_path / "vault/Trips/Porto.md", "Went in May")
    return tmp_path / "vault"


def test_a_note_keeps_its_title_front_matter_and_links_with_a_page_to_a_section():
    front_matter = "---\r\ntitle: My cats\r\ntags: [pets]\r\n---\r\n"
    body = "# Cats\n\n## Food\nSee [[Vet|the vet]]\n```\n# code\n```\n# Toys\nA ball"

    note = parse_note("cats", front_matter + body)

    assert note.title == "My cats"
    assert [(page.place, page.text) for page in note.pages] == [
        ("Food", "title: My cats\ntags: [pets]\n\n# Cats\n\n## Food\nSee [[Vet|the vet]]\n```\n# code\n```"),
        ("Toys", "# Toys\nA ball"),
    ]


def test_a_note_with_faulty_front_matter_is_named_after_its_file():
    note = parse_note("cats", "---\ntitle: [oops\n---\nBublik")

    assert (note.title, note.pages[0].text) == ("cats", "title: [oops\n\nBublik")


async def test_a_vault_is_imported_as_documents_and_can_be_undone(vault, tmp_path, memories, ana):
    write(vault / ".trash/Old.md", "thrown away")
    write(vault / "attachments/conversations.json", [gpt_chat("A", "an attachment")])
    (vault / "Link.md").symlink_to(write(tmp_path / "outside.md", "not in the folder"))

    report = await import_file(vault, memories, user="ana")

    assert [document.title for document in await ana.documents.all()] == ["Cats", "Porto"]
    assert not any(turn.is_own_words for turn in await ana.store.turns.after())
    assert not await ana.index.is_behind()
    assert await undo_import(ana, report.import_id) == 2


async def test_a_second_run_follows_what_changed_and_reads_nothing_else(vault, tmp_path, ana):
    write(vault / "Same.md", "As ever")
    await sync_folder(ana, vault)
    write(vault / "Cats.md", "Bublik is four now")
    write(vault / "New.md", "Fresh")
    (vault / "Trips/Porto.md").unlink()
    opened = []

    report = await sync_folder(ana, vault, lambda path: opened.append(path.name) or read_note(path))

    assert await texts(ana) == ["As ever", "Bublik is four now", "Fresh"]
    assert (report.added, report.changed, report.removed, report.unchanged) == (1, 1, 1, 1)
    assert opened == ["Cats.md", "New.md"]
    assert not any(b"Went in May" in path.read_bytes() for path in (tmp_path / "data").rglob("*.*"))


async def test_a_moved_folder_is_followed_and_not_stored_twice(vault, tmp_path, ana):
    await sync_folder(ana, vault)
    moved = vault.rename(tmp_path / "moved")
    await sync_folder(ana, moved)
    (moved / "Cats.md").unlink()

    await sync_folder(ana, moved)

    assert await texts(ana) == ["Went in May"]


async def test_another_folders_documents_stay_unless_this_one_is_to_be_alone(vault, tmp_path, ana):
    other = write(tmp_path / "vault2/Other.md", "Elsewhere").parent
    await sync_folder(ana, other)

    await sync_folder(ana, vault)
    assert "Elsewhere" in await texts(ana)
    await sync_folder(ana, vault, alone=True)
    assert "Elsewhere" not in await texts(ana)


async def test_nothing_is_lost_to_an_unreadable_file_or_a_missing_folder(vault, tmp_path, ana):
    await sync_folder(ana, vault)
    write(vault / "Cats.md", "x" * 3_000_000)

    report = await sync_folder(ana, vault)
    vault.rename(tmp_path / "unmounted")
    with pytest.raises(InputError, match="No such file"):
        await sync_folder(ana, vault)

    assert "Cats.md is larger than 2 MB" in report.failed[0]
    assert await texts(ana) == ["Bublik is three", "Went in May"]


async def test_an_erased_section_stays_erased_when_the_rest_of_its_note_changes(vault, ana):
    write(vault / "Diary.md", "# May\nMet Zinaida\n# June\nSwam")
    await sync_folder(ana, vault)
    await ana.forget(Subject(words="Zinaida"))
    write(vault / "Diary.md", "# May\nMet Zinaida\n# June\nSwam twice")
    await sync_folder(ana, vault)

    stored = "\n".join(turn.text for turn in await ana.store.turns.after())
    assert "Swam twice" in stored
    assert "Zinaida" not in stored
