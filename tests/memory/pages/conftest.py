import pytest

from tests.memory.consolidation.talk import Scripted, change, reply, user


@pytest.fixture
def learn(ana, clock):
    """The user says something in a sitting of its own, and a model draws one fact from it."""

    async def learned(said, place, value, *, summary="They talked.", **fields):
        [turn] = await ana.add([user(said, clock())])
        model = Scripted(reply(change(place, value, turn.id, **fields), summary=summary, episode=summary))
        await ana.consolidate(model, sitting_over=True)
        clock.advance(hours=2)
        return model.requests[0]

    return learned
