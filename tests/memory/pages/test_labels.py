import json

from memory import Mention
from memory.consolidation.labels import AT_ONCE
from tests.memory.consolidation.talk import Scripted, entry


def labels(*items):
    return json.dumps({"labels": items})


async def old(memory, place, value, **fields):
    return await memory.store.logbook.append(entry(place, value, unlabelled=True, **fields))


async def test_old_facts_gain_their_labels_and_keep_their_wording(ana):
    await old(ana, "family.sister_job", "Anna is a nurse")
    await old(ana, "health.medication", "sertraline")

    await ana.consolidate(Scripted(labels({"n": 1, "subject": "Anna"}, {"n": 2, "sensitive": True})))

    found = [(each.value, each.subject, each.mention) for each in await ana.facts.current()]
    assert found == [("Anna is a nurse", "Anna", Mention.AUTO), ("sertraline", None, Mention.RELEVANT)]


async def test_a_run_makes_one_call_and_the_pass_ends(ana):
    for number in range(AT_ONCE + 1):
        await old(ana, f"things.k{number}", "x")
    reports = [await ana.consolidate(Scripted(labels())) for _ in range(3)]
    assert [(report.calls, report.owed) for report in reports] == [(1, 1), (1, 0), (0, 0)]


async def test_an_unusable_reply_is_tried_again_the_next_day(ana, clock):
    await old(ana, "health.medication", "sertraline")
    model = Scripted("Sorry.")
    await ana.consolidate(model)
    assert (await ana.consolidate(model)).calls == 0
    clock.advance(days=1)
    assert (await ana.consolidate(model)).calls == 1


async def test_muted_and_secret_facts_are_not_sent(ana):
    await old(ana, "health.medication", "sertraline", muted=True)
    await old(ana, "notes.note_1", "the PIN is 4412", secret=True)
    assert (await ana.consolidate(Scripted(labels()))).calls == 0
