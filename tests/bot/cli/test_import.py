import json

import pytest

from bot.cli import import_export as command
from tests.bot.cli.moving import commands
from tests.memory.import_export.samples import as_lines, gpt_chat, line, telegram_chat, write, write_zip


@pytest.fixture
def run(tmp_path, monkeypatch):
    return commands(tmp_path, monkeypatch)


def turns(run, user="ana"):
    return json.loads(run("export", "--user", user).stdout)["turns"]


def test_it_ends_with_what_was_stored_and_skipped_and_can_be_undone(run, tmp_path):
    path = write_zip(tmp_path / "export.zip", {"conversations.json": [gpt_chat("Cats", "Name?", "Bublik"), None]})

    result = run("import", path, "--user", "ana")

    assert result.exit_code == 0
    assert "stored 2 turns stored 1 conversations" in " ".join(result.stdout.split())
    assert "skipped 1 broken conversations" in " ".join(result.stdout.split())
    assert "--undo --user ana --id 1" in result.stderr
    assert run("import", "--undo", "--user", "ana", "--id", 1).exit_code == 0
    assert turns(run) == []


def test_lines_go_to_the_users_that_they_name(run, tmp_path):
    run("import", write(tmp_path / "turns.jsonl", as_lines(line("mine"), line("theirs", user="42"))))

    assert [turn["text"] for turn in turns(run, "42")] == ["theirs"]


def test_a_malformed_file_exits_2_and_names_the_line(run, tmp_path):
    result = run("import", write(tmp_path / "turns.jsonl", as_lines(line("fine")) + "{oops"))

    assert result.exit_code == 2
    assert "turns.jsonl, line 2" in result.stderr
    assert "Nothing is stored" in run("export", "--user", "ana").stderr


@pytest.mark.parametrize(("terminal", "own"), [(True, ["I am a vegan"]), (False, [])])
def test_it_asks_who_the_user_is_only_on_a_terminal(run, tmp_path, monkeypatch, terminal, own):
    monkeypatch.setattr(command, "_on_terminal", lambda: terminal)
    path = write(tmp_path / "result.json", telegram_chat("Hikers", ("Boris", "I eat meat"), ("Ana", "I am a vegan")))

    result = run("import", path, "--user", "ana", input="2\n")

    assert [turn["text"] for turn in turns(run) if turn["kind"] == "own"] == own
    assert ("Nobody was marked" in result.stderr) is not terminal


def test_a_folder_of_notes_is_followed(run, tmp_path):
    gone = write(tmp_path / "notes/Old.md", "Old")
    write(tmp_path / "notes/Cats.md", "Bublik")
    run("import", "notes", "--user", "ana")
    gone.unlink()

    result = run("import", "notes", "--user", "ana")

    assert "removed 1" in " ".join(result.stdout.split())
    assert [turn["text"] for turn in turns(run)] == ["Bublik"]


@pytest.mark.parametrize("words", [[], ["--undo"], ["--undo", "--user", "nobody"], ["gone.zip", "--user", "ana"]])
def test_a_mistake_exits_2_with_a_message(run, words):
    result = run("import", *words)

    assert (result.exit_code, result.stderr[:10]) == (2, "mnemogram:")
