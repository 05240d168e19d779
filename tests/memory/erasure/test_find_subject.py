import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from memory import (
    ContentRefusedError,
    Document,
    ModelUnavailableError,
    Page,
    Subject,
    export_json,
    import_file,
    sync_folder,
    undo_import,
)
from memory.erasure import find_subject
from memory.erasure.delete import turn_numbers
from tests.memory.import_export.samples import gpt_chat
from tests.postgres import on_sqlite

WEEK = timedelta(days=7)
EX = [
    "My ex Daniel turned up last night",
    "He was drunk again",
    "Daniel wants the sofa back, and I got the job at the library",
    "He never paid for it",
    "Мой бывший опять звонил",
]
BROTHER = ["My brother Tom lands on Friday", "He hates mushrooms"]


class Marker:
    """Marks the turns that have one of these texts. `more` is added to its replies."""

    def __init__(self, texts, **more):
        self.texts, self.more, self.requests = texts, more, []

    async def complete(self, request):
        self.requests.append(request.user)
        lines = re.findall(r"^\[(\d+)\] \w+ \([\d-]+\)[^:]*: (.*)$", request.user, re.MULTILINE)
        reply = {"about": [int(number) for number, text in lines if text in self.texts]}
        if sought := self.more.get("facts"):
            reply["facts"] = [
                f"F{n}" for n, text in re.findall(r"^F(\d+)\. (.*)", request.user, re.M) if sought in text
            ]
        return f'<think>{{"about": [1]}}</think>Here:\n```json\n{json.dumps(self.more | reply)}\n```'


@pytest.fixture
async def lived(ana, say):
    await say(EX[0], facts={"relationships.partner": "Daniel"})
    await say(EX[1], facts={"worries.drinking": "a visitor drinks"})
    await say(BROTHER[0], facts={"family.brother": "Tom"})
    await say(BROTHER[1])
    await say(EX[2], facts={"home.sofa": "Daniel claims it", "work.job": "librarian"}, after=WEEK)
    await say(EX[3])
    await say(EX[4], after=WEEK)
    await say("I am with Sam now", facts={"relationships.partner": "Sam"}, after=WEEK)
    return ana


async def left(memory):
    turns = [turn.text for turn in await memory.store.turns.after() if turn.role == "user"]
    return turns, [entry.value for entry in await memory.facts.all()]


async def forget(memory, words, model, **options):
    finding = await memory.find_subject(words, model, **options)
    await memory.forget(finding.subject)
    return finding


async def test_a_person_goes_by_any_name_and_others_and_other_facts_stay(lived):
    finding = await forget(lived, "my ex", Marker(EX))
    assert (finding.by_meaning, finding.complete) == (True, True)
    assert await left(lived) == ([*BROTHER, "I am with Sam now"], ["Tom", "librarian", "Sam"])


@on_sqlite
class TestInAFolder:
    async def test_a_pronoun_lists_everyone_and_takes_only_whom_the_model_marked(self, lived):
        subject = (await lived.find_subject("he", Marker(EX))).subject
        assert BROTHER[1] in [turn.text for turn in (await lived.preview(replace(subject, keep=frozenset()))).turns]
        await lived.forget(subject)
        assert (await left(lived))[0] == [*BROTHER, "I am with Sam now"]

    async def test_the_model_can_tell_facts_apart_and_reach_a_note(self, lived):
        await lived.remember("The sofa is in storage")
        await forget(lived, "my ex", Marker(EX, facts="sofa", names=["Daniel"]))
        assert (await left(lived))[1] == ["a visitor drinks", "Tom", "librarian", "Sam"]

    async def test_a_name_leads_far_and_the_calls_are_bounded(self, ana, say, monkeypatch):
        monkeypatch.setattr("memory.erasure.candidates.NEAREST_TO_SUBJECT", 1)
        monkeypatch.setattr(find_subject, "SEARCHED", 1)
        told = ["My ex is called Zoltan", "The tyres were Zoltan's idea", "He chose the wrong size"]
        await say(told[0])
        for _ in range(30):
            await say("What is the weather like?")
        await say(told[1])
        await say(told[2])
        monkeypatch.setattr(find_subject, "MOST_CALLS", 1)
        model = Marker(told)
        finding = await ana.find_subject("my ex", model)
        assert not finding.complete
        assert len(model.requests) == 1
        cleared = await ana.conversations.turns(turn_numbers(finding.subject.unrelated))
        assert all(f"[{turn.id}]" in model.requests[0] for turn in cleared), "only what the model saw is unrelated"
        monkeypatch.setattr(find_subject, "MOST_CALLS", 10)
        await forget(ana, "my ex", Marker(told))
        assert set((await left(ana))[0]) == {"What is the weather like?"}

    async def test_private_turns_pages_and_muted_facts_are_matched_without_the_model(self, lived, say, clock):
        await say("Daniel owes me money", facts={"money.loan": "a loan to Daniel"})
        await lived.flag((await lived.facts.current())[-1], pinned=False, muted=True)
        pages = (Page("Daniel signed this lease"), Page("No quokkas"))
        await lived.documents.add(Document(title="lease", origin="lease", pages=pages), clock())
        await lived.conversations.start("side", private=True)
        await say("I still miss Daniel in Zanzibar", thread="side")
        model = Marker(EX)
        assert not (await lived.find_subject("Zanzibar", model)).by_meaning
        await forget(lived, "my ex", model)
        assert not re.search("Zanzibar|lease|quokka|owes|loan", "".join(model.requests))
        assert await left(lived) == ([*BROTHER, "I am with Sam now", "No quokkas"], ["Tom", "librarian", "Sam"])

    @pytest.mark.parametrize("reply", [ModelUnavailableError("Down."), "Sorry.", '{"about": [999]}', '{"about": [1, 2'])
    async def test_without_a_usable_reply_it_goes_by_words(self, lived, reply):
        class Failing:
            async def complete(self, request):
                if isinstance(reply, Exception):
                    raise reply
                return reply

        finding = await lived.find_subject("my ex", Failing())
        assert (finding.subject, finding.by_meaning) == (Subject(words="my ex"), False)

    async def test_a_member_finds_only_their_own_turns(self, ana, say):
        await say("My ex rang", sender="1", speaker="Ana")
        await say("Mine rang too", sender="2", speaker="Boris")
        await forget(ana, "the call", model := Marker(["My ex rang", "Mine rang too"]), sender="2")
        assert (await left(ana))[0] == ["My ex rang"]
        assert "My ex" not in "".join(model.requests)

    async def test_notes_are_imported_again_without_what_was_erased(self, ana, tmp_path):
        (notes := tmp_path / "notes").mkdir()
        (notes / "Daniel.md").write_text("He was drunk")
        (notes / "Food.md").write_text("No mushrooms")
        await sync_folder(ana, notes)
        await ana.forget(Subject(words="Daniel"))
        await sync_folder(ana, notes)
        assert [document.title for document in await ana.documents.all()] == ["Food"]


async def test_no_import_brings_it_back_until_everything_is_erased(lived, memories, tmp_path):
    history, own = tmp_path / "conversations.json", tmp_path / "own.json"
    history.write_text(
        json.dumps([gpt_chat("About Daniel", "Daniel lied to me", "I am sorry.", "Boil an egg?", "Yes.")])
    )
    await import_file(history, memories, user="ana")
    await lived.state.prefer(instructions="Never mention Daniel")
    own.write_text(await export_json(lived))
    await forget(lived, "my ex", Marker([*EX, "Daniel lied to me"]))
    await undo_import(lived)
    for path in (history, own):
        assert (await import_file(path, memories, user="ana")).skipped["erased earlier"]
    assert not re.search("Daniel|drunk|drinks|бывший", await export_json(lived))
    assert "Boil an egg?" in (await left(lived))[0]
    await lived.wipe()
    assert (await import_file(history, memories, user="ana")).turns == 4


async def test_a_turn_that_the_provider_refuses_does_not_stop_the_search_by_meaning(lived):
    class Censored(Marker):
        async def complete(self, request):
            if "mushrooms" in request.user:
                raise ContentRefusedError("Content Exists Risk")
            return await super().complete(request)

    await lived.forget((await lived.find_subject("my ex", Censored(EX))).subject)
    assert (await left(lived))[0] == [*BROTHER, "I am with Sam now"]
