"""Totals stay equal to those of a plain reference ledger, whatever is done to the events."""

import json
import random
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from memory import Kind, Memories, MessageLink, Role, Subject, Turn, export_json, import_file
from tests.clock import MovableClock

THINGS = ("dentist", "train", "training", "books", "booking", "groceries")
SPELLINGS = {"€": "EUR", "euros": "EUR", "EUR": "EUR", "$": "USD", "dollars": "USD"}
STEPS = 60


@dataclass
class Line:
    message: str
    thing: str
    amount: Decimal
    currency: str
    on: date
    muted: bool = False
    can_be_edited: bool = True  # its message still has its amount


class Bookkeeper:
    """A memory model that knows only what its request shows. It never says what an edit replaces."""

    async def complete(self, request):
        if "said_by" in request.schema["properties"]:
            return json.dumps({"said_by": ["user"] * request.schema["properties"]["said_by"]["minItems"]})
        shown = re.findall(r"^#(\d+) (\S+): \w+ (\w+) ([\d.]+)(.*)", request.user, re.MULTILINE)
        events = []
        for turn, day, said in re.findall(r"^\[(\d+)\] user \((\S+)\): (.*)", request.user, re.MULTILINE):
            if told := re.match(r"(Paid|Refunded) (\w+) ([\d.]+) (\S+)", said):
                verb, thing, amount, unit = told.groups()
                is_second = any(each[1:4] == (day, thing, amount) for each in shown) and "correcting" not in said
                text = f"{verb} {thing} {amount} {unit}" + (f", ride {turn}" if is_second else "")
                signed = float(amount) if verb == "Paid" else -float(amount)
                events.append({"sources": [int(turn)], "text": text, "amount": signed, "unit": unit, "tags": [thing]})
            elif mended := re.match(r"The (\w+) was ([\d.]+), not ([\d.]+)", said):
                thing, right, wrong = mended.groups()
                event = {
                    "sources": [int(turn)],
                    "text": f"Paid {thing} {right}",
                    "amount": float(right),
                    "tags": [thing],
                }
                meant = [int(each[0]) for each in shown if each[2:4] == (thing, wrong)]
                events.append(event | {"replaces": meant[0] if meant else None})
        return json.dumps({"changes": [], "events": events, "summary": ""})


class Life:
    """Does each thing both to the memory and to the reference."""

    def __init__(self, memories, memory, clock, folder, seed):
        self.memories, self.memory, self.clock, self.folder = memories, memory, clock, folder
        self.random = random.Random(seed)
        self.amounts = iter(self.random.sample(range(1001, 99_999, 2), 4 * STEPS))
        self.lines = []
        self.messages = 0
        self.exports = []

    def new_amount(self):
        return Decimal(next(self.amounts)) / 100

    def unique(self):
        """A line that a person could point to by its amount alone."""
        amounts = [abs(line.amount) for line in self.lines]
        lines = [line for line in self.lines if amounts.count(abs(line.amount)) == 1 and not line.muted]
        return self.random.choice(lines) if lines else None

    async def say(self, text, edits=None, **fields):
        self.messages += 1
        origin = f"message:{self.messages}"
        [turn] = await self.memory.add([Turn(role=Role.USER, text=text, at=self.clock(), origin=origin, **fields)])
        await self.memory.messages.link(MessageLink(message=edits or origin, edit=edits and origin, turn=turn.id))
        return origin

    async def event_of(self, line):
        await self.memory.consolidate(Bookkeeper())
        [event] = [event for event in await self.memory.events.between() if event.amount == line.amount]
        return event

    async def tell(self):
        thing, unit = self.random.choice(THINGS), self.random.choice(list(SPELLINGS))
        amount = self.new_amount() * self.random.choice((1, 1, 1, -1))
        message = await self.say(words(thing, amount, unit))
        self.lines.append(Line(message, thing, amount, SPELLINGS[unit], self.clock().date()))

    async def tell_an_equal_one(self):
        if (line := self.unique()) and line.on == self.clock().date():
            message = await self.say(words(line.thing, line.amount, line.currency))
            self.lines.append(replace(line, message=message))

    async def correct_in_the_chat(self):
        if (line := self.unique()) and line.amount > 0:
            await self.event_of(line)
            wrong, line.amount, line.can_be_edited = line.amount, self.new_amount(), False
            await self.say(f"The {line.thing} was {line.amount}, not {wrong}")

    async def correct_with_the_button(self):
        if line := self.unique():
            event = await self.event_of(line)
            typed = self.new_amount()
            line.amount, line.can_be_edited = typed.copy_sign(line.amount), False  # a refund stays a refund
            await self.memory.events.correct(event, str(typed).replace(".", self.random.choice(".,")))

    async def edit(self):
        if (line := self.unique()) and line.can_be_edited:
            before = words(line.thing, line.amount, line.currency)
            line.amount = self.new_amount()
            await self.say(words(line.thing, line.amount, line.currency), line.message, kind=Kind.EDIT, quote=before)

    async def mute(self):
        if line := self.unique():
            await self.memory.events.mute(await self.event_of(line))
            line.muted = True

    async def erase(self):
        if line := self.unique():
            await self.memory.forget(Subject(event=(await self.event_of(line)).id))
            self.lines.remove(line)

    async def export(self):
        self.exports.append(path := self.folder / f"export{len(self.exports)}.json")
        path.write_text(await export_json(self.memory))

    async def import_an_earlier_export(self):
        if self.exports:
            await import_file(self.random.choice(self.exports), self.memories, user=self.memory.id)

    def expected(self):
        totals = defaultdict(lambda: defaultdict(Decimal))
        for line in self.lines:
            if not line.muted:
                totals[line.thing, str(line.on)][line.currency] += line.amount
        return totals


def words(thing, amount, unit):
    return f"{'Paid' if amount > 0 else 'Refunded'} {thing} {abs(amount)} {unit}"


async def totals_of(memory):
    tallies = {thing: await memory.events.tally(tags=[thing], by="day") for thing in THINGS}
    return {(thing, day): group.sums for thing, tally in tallies.items() for day, group in tally.groups.items()}


@pytest.mark.parametrize("seed", range(4))
async def test_totals_equal_a_reference_ledger(tmp_path, embedder, seed):
    clock = MovableClock()
    clock.now = datetime(2024, 5, 8, 9, tzinfo=UTC)
    async with Memories(tmp_path / "data", embedder=embedder, clock=clock) as memories, memories.open("ana") as ana:
        life = Life(memories, ana, clock, tmp_path, seed)
        changes = [life.correct_in_the_chat, life.correct_with_the_button, life.edit, life.mute, life.erase]
        steps = [*[life.tell] * 8, life.tell_an_equal_one, *changes, life.export, life.import_an_earlier_export]
        for _ in range(STEPS):
            clock.advance(minutes=life.random.choice((1, 1, 5, 45, 1500)))
            await (step := life.random.choice(steps))()
            if life.random.random() < 0.5:
                await ana.consolidate(Bookkeeper())
                assert await totals_of(ana) == life.expected(), step.__name__

        await ana.consolidate(Bookkeeper())
        await life.export()
        for path in life.exports[-1:] * 2:
            await import_file(path, memories, user="copy")
        async with memories.open("copy") as copy:
            assert await totals_of(copy) == await totals_of(ana) == life.expected()
