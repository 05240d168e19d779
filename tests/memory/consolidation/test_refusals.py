"""What the provider refuses costs only itself."""

import json

import pytest

from memory.errors import ContentRefusedError
from memory.records import State
from memory.refusals import find_refused
from tests.memory.consolidation.talk import Scripted, assistant, change, entry, reply, user


class Censored(Scripted):
    """Refuses every request that holds all the words."""

    def __init__(self, *answers, words=("Zorblax",)):
        super().__init__(*answers)
        self.words = words

    async def complete(self, request):
        if all(word in request.user for word in self.words):
            raise ContentRefusedError("Content Exists Risk")
        return await super().complete(request) if request.schema else "OK"


async def test_halving_finds_each_refused_text():
    texts = [f"Line {n} about {'Zorblax' if n in (3, 11) else 'tea'}" for n in range(20)]
    assert await find_refused(Censored(), texts) == {texts[3], texts[11]}


async def test_of_a_refused_combination_only_the_last_part_is_blamed():
    texts = ["tea", "sulphur", "milk", "bread", "saltpetre", "jam"]
    assert await find_refused(Censored(words=("sulphur", "saltpetre")), texts) == {"saltpetre"}


async def test_nothing_is_blamed_when_everything_is_refused():
    assert await find_refused(Censored(words=()), ["tea", "milk"]) == set()


async def test_a_password_is_not_sent_in_the_search():
    model = Scripted()
    await find_refused(model, ["My password is hunter2x9"])
    assert "hunter2x9" not in model.requests[0].user


@pytest.mark.parametrize(
    "refused",
    [user("Who is Zorblax?"), assistant("Ask Zorblax."), user("What?", quote="Long live Zorblax")],
    ids=["message", "answer", "quote"],
)
async def test_the_rest_of_a_batch_is_learned(consolidator, say, facts, refused):
    await say("My cat is called Bublik", refused, "Hello", "I live in Lisbon")
    model = Censored(reply(change("pets.cat", "Bublik", 1), change("home.city", "Lisbon", 4)))
    await consolidator.run(model)
    assert await facts() == {"pets.cat": "Bublik", "home.city": "Lisbon"}


async def test_a_refused_entry_does_not_stop_learning(consolidator, store, say, facts):
    await store.logbook.append(entry("views.hero", "Zorblax"))
    await say("My cat is called Bublik")
    await consolidator.run(Censored(reply(change("pets.cat", "Bublik", 1))))
    assert await facts() == {"views.hero": "Zorblax", "pets.cat": "Bublik"}


async def test_a_summary_loses_only_its_refused_sentence(consolidator, say):
    model = Censored(reply(summary="They like tea. They admire Zorblax."))
    for text in ("Hello", "Hello again"):
        await say(text)
        await consolidator.run(model)
    assert "They like tea." in model.requests[-1].user


async def test_a_refused_message_alone_is_done_and_stays_out_of_its_episode(consolidator, store, say):
    await say("Who is Zorblax?")
    await consolidator.run(Censored(), sitting_over=True)
    assert await store.turns.count(State.DONE) == 1
    assert "Zorblax" not in repr(await store.summaries.all())


async def test_a_refused_doubt_does_not_cost_the_others_their_second_look(consolidator, say, facts):
    await say("Hello")
    doubted = reply(change("views.hero", "Zorblax", 1), change("work.job", "ship welder", 1))
    await consolidator.run(Censored(doubted, json.dumps({"said_by": ["user"]})))
    assert await facts() == {"work.job": "ship welder"}


async def test_a_small_model_is_asked_for_no_events(consolidator, say):
    await say("I paid 12 euros for a taxi")
    model = Scripted()
    model.is_small = True
    await consolidator.run(model)
    assert "events" not in model.requests[0].schema["properties"]
