from memory.consolidation.consolidator import RETELLINGS
from memory.erasure.delete import Erasure, erase
from memory.records import DOCUMENTS_THREAD, Kind, State
from memory.text.tokens import count_tokens
from tests.memory.consolidation.talk import Scripted, reply, turn_numbers


async def episodes(store):
    return [(each.first_turn, each.last_turn, each.text) for each in await store.summaries.episodes()]


async def test_the_call_that_ends_a_sitting_brings_its_episode(store, say, consolidator, clock):
    await say("About cats", "More cats")
    clock.advance(hours=5)
    await say("About flats. " * 60)  # too long to share a call
    model = Scripted(reply(episode="Cats."))

    assert (await consolidator.run(model)).calls == 2

    assert ["episode" in request.schema["properties"] for request in model.requests] == [True, False]
    assert await episodes(store) == [(1, 2, "Cats.")]


async def test_a_sitting_whose_turns_are_done_gets_its_episode_once(store, say, consolidator):
    await say("About cats", "More cats")
    await consolidator.run(Scripted())
    model = Scripted(reply(summary="Cats."))

    await consolidator.run(model, sitting_over=True)
    await consolidator.run(model, sitting_over=True)

    assert [turn_numbers(request) for request in model.requests] == [[1, 2]]
    assert await episodes(store) == [(1, 2, "Cats.")]


async def test_a_fresh_conversation_ends_the_sitting(store, say, consolidator):
    await say("About cats")
    await store.conversations.start("main")
    await consolidator.run(Scripted(reply(summary="Cats, in the summary.")))
    assert await episodes(store) == [(1, 1, "Cats, in the summary.")]


async def test_a_sitting_that_goes_on_after_its_episode_gets_a_new_one(store, say, consolidator):
    for text in ("Cats.", "Cats and dogs."):
        await say(text)
        await consolidator.run(Scripted(reply(episode=text)), sitting_over=True)
    assert await episodes(store) == [(1, 2, "Cats and dogs.")]


async def test_documents_get_no_episode(say, consolidator):
    await say("Page one", thread=DOCUMENTS_THREAD, kind=Kind.DOCUMENT, state=State.DONE)
    assert (await consolidator.run(Scripted(), sitting_over=True)).calls == 0


async def test_a_blanked_summary_is_rebuilt_from_what_is_left_in_one_call(store, say, consolidator, facts):
    debt, *_ = await say("I am in debt", *["A long story about flats. " * 30] * 200)
    await consolidator.run(Scripted(reply(summary="Debt and flats.")))
    await erase(store, Erasure(turns=(debt,)))
    await say("One more thing")
    model = Scripted(reply(summary="Only the last thing."), reply(summary="Flats, and one more thing."))

    assert (await consolidator.run(model)).calls == 2

    assert not any("debt" in request.user.lower() for request in model.requests)
    assert count_tokens(model.requests[1].user) < 4000
    summary = await store.summaries.running(1)
    assert (summary.text, summary.last_turn) == ("Flats, and one more thing.", 202)


async def test_rebuilding_is_bounded_and_ends_even_if_the_model_never_answers_well(store, say, consolidator, clock):
    erased = []
    for day in range(6):
        erased += (await say("I am in debt", f"Flats, day {day}"))[:1]
        clock.advance(days=1)
        await consolidator.run(Scripted(reply(episode="Debt.")))
    await erase(store, Erasure(turns=tuple(erased)))

    reports = [await consolidator.run(Scripted("Sorry.")) for _ in range(3)]

    assert [(report.calls, report.owed) for report in reports] == [(RETELLINGS, 3), (3, 0), (0, 0)]
    assert sorted(await episodes(store))[0] == (1, 2, "Flats, day 0")
