"""The privacy page's promises hold in any order of talking, editing, erasing, restoring and jumps of the clock.

Each message holds a made-up word of its own, by which it is followed through the requests, the files and the backups.
For a wider search: PROMISE_RUNS=100 pytest tests/bot/storage/test_promises.py
"""

import asyncio
import itertools
import os
import random
import re
import shutil
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from unittest import mock
from zipfile import ZipFile

from hypothesis import HealthCheck, Phase, note, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from bot.features.backups.restore import restore_everything, restore_memory
from bot.storage import backups
from memory import StorageError
from tests.bot.harness import Harness, numbered_turns, patch
from tests.clock import MovableClock
from tests.fakes.person import Message, Person
from tests.fakes.provider import FakeProvider
from tests.fakes.telegram import FakeTelegram

RUNS = int(os.environ.get("PROMISE_RUNS", "2"))
WORD = re.compile(r"Zq[b-z]{6}q")

# How often each step is taken. Hypothesis's own choice among rules leaves most of them out of a short run.
WEIGHTS = {
    "talk": 8,
    "edit": 3,
    "forget": 4,
    "forget_all": 0.5,
    "switch_private_mode": 3,
    "revoke_or_invite": 1.5,
    "back_up": 4,
    "restore_all": 2,
    "restore_one": 2,
    "the_clock_jumps_and_returns": 1,
    "a_day_passes": 1.5,
}


@dataclass(eq=False)
class Said:
    message: Message
    words: list[str]  # one for each of its versions
    private: bool


@dataclass
class User:
    """What must be true of one person."""

    person: Person
    token: str | None = None
    private: bool = False
    revoked: bool = False
    has_reminder: bool = True
    said: list[Said] = field(default_factory=list)
    held: set[str] = field(default_factory=set)  # the words that their memory must hold

    @property
    def id(self):
        return str(self.person.id)

    def words(self, *, private):
        return {word for said in self.said if said.private == private for word in said.words}

    def in_view(self):
        """The messages that are in the conversation that is going on."""
        return [said for said in self.said if said.private == self.private and said.words[0] in self.held]


def learn_every_word(request):
    changes = [
        {"op": "set", "topic": "pets", "key": f"pet_{number}", "value": word, "sources": [number]}
        for number, role, text in numbered_turns(request)
        for word in WORD.findall(text)[:1]
        if role == "user"
    ]
    return patch(*changes, summary=" ".join(["Pets:", *(change["value"] for change in changes)]))


def in_the_loop(step):
    """Hypothesis calls plain functions."""

    def run(self):
        self.runner.run(step(self))

    run.__name__ = run.__qualname__ = step.__name__
    return run


class Promises(RuleBasedStateMachine):
    def __init__(self, folder, embedder):
        super().__init__()
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.folder = folder / "backups"
        self.new_words = ("Zq" + "".join(letters) * 2 + "q" for letters in itertools.permutations("bcdfghjklmnp", 3))
        self.erased, self.void_tokens = set(), []
        self.copies = {}  # for each backup, the words that it holds of each user
        self.requests_checked = 0
        self.runner.run(self.start(folder, embedder))

    async def start(self, folder, embedder):
        telegram = await self.stack.enter_async_context(FakeTelegram())
        provider = await self.stack.enter_async_context(FakeProvider())
        provider.responders["memory"] = learn_every_word
        self.bot = bot = Harness(folder, telegram, provider, embedder, MovableClock())
        self.stack.push_async_callback(bot.stop)
        telegram.now = lambda: bot.clock().timestamp()
        self.admin = telegram.person(1, first_name="Olga")
        self.users = {number: User(telegram.person(number, first_name=f"User {number}")) for number in (42, 43)}
        self.backups = backups.Backups(bot.data, None)
        await bot.start(admin_users="1", timezone="UTC", retention_days=300, backup_dir=folder / "nightly")
        for user in self.users.values():
            bot.call("remind", text="stretch", at="2024-05-09T08:00", repeat="daily")
            await self.send(user.person, "Remind me to stretch every morning")
            user.token = await bot.app.tokens.issue("mcp", user.id)
        self.write_backup()

    def teardown(self):
        self.runner.run(self.stack.aclose())
        self.runner.close()

    @initialize(seed=st.integers())
    def seed(self, seed):
        self.chance = random.Random(seed)

    @rule()
    @in_the_loop
    async def take_a_step(self):
        [step] = self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        user = self.chance.choice(list(self.users.values()))
        note(f"{step}, for {user.id}")
        await getattr(self, step)(user)

    def pick(self, items):
        return self.chance.choice(items) if items else None

    async def send(self, person, text, **fields):
        self.bot.clock.advance(seconds=10)
        message = person.say(text, **fields)
        await self.bot.idle()
        return message

    async def confirm(self, user, command, **fields):
        await self.send(user.person, command, **fields)
        assert "Erased" in (await self.bot.press(user.person, user.person.received[-1])).text

    def note_erased(self, user, words):
        """Requests are checked first, since those that were made before the erasure may hold the words."""
        self.check_requests()
        self.erased.update(words)
        user.held.difference_update(words)

    def note_restart(self):
        for user in self.users.values():
            self.note_erased(user, user.words(private=True))

    def void_token(self, user):
        if user.token:
            self.void_tokens.append(user.token)
        user.token = None

    def write_backup(self, lacking=None):
        def copy_memory(source, target, copy=backups.copy_memory):
            if source.parent.name == str(lacking):
                raise StorageError("database or disk is full")
            copy(source, target)

        path = self.backups.new_path(self.folder, self.bot.clock.advance(seconds=10))
        with mock.patch.object(backups, "copy_memory", copy_memory):
            self.backups.write(path, lambda done, total: None)
        users = [user for user in self.users.values() if user.person.id != lacking]
        self.copies[path] = {user.id: user.held - user.words(private=True) for user in users}
        with ZipFile(path) as archive:
            words = {word for name in archive.namelist() for word in WORD.findall(archive.read(name).decode("latin-1"))}
        assert not any(words & user.words(private=True) for user in self.users.values())

    # What people do

    async def talk(self, user):
        word = next(self.new_words)
        message = await self.send(user.person, f"My pet is called {word}")
        if user.revoked:
            self.erased.add(word)  # it must be stored nowhere, and shown to no model
        else:
            user.said.append(Said(message, [word], user.private))
            user.held.add(word)

    async def edit(self, user):
        if not user.revoked and (said := self.pick(user.in_view())):
            said.words.append(word := next(self.new_words))
            self.bot.clock.advance(seconds=10)
            user.person.edit(said.message, f"My pet is called {word}")
            await self.bot.idle()
            user.held.add(word)

    async def forget(self, user):
        if user.revoked or not (said := self.pick(user.in_view())):
            return
        if self.chance.random() < 0.5 or len(said.words) > 1:
            await self.confirm(user, "/forget", reply_to=said.message)
        else:
            await self.confirm(user, f"/forget {said.words[0]}")
        self.note_erased(user, said.words)

    async def forget_all(self, user):
        if not user.revoked and user.held:
            await self.confirm(user, "/forget all")
            self.note_erased(user, user.words(private=True) | user.words(private=False))
            self.void_token(user)
            user.has_reminder = False

    async def switch_private_mode(self, user):
        if not user.revoked:
            await self.send(user.person, "/private")
            user.private = not user.private
            self.note_erased(user, user.words(private=True))

    async def revoke_or_invite(self, user):
        if user.revoked:
            await self.send(user.person, f"/start {await self.bot.app.access.invite()}")
            user.token = await self.bot.app.tokens.issue("mcp", user.id)
        else:
            await self.send(self.admin, f"/revoke {user.id}")
            self.void_token(user)
        user.revoked = not user.revoked

    # What the owner does

    async def back_up(self, user):
        self.write_backup(lacking=self.pick([None, None, user.person.id]))

    async def restore_all(self, user):
        lost = self.pick([None, f"users/{user.id}", "control.db"])
        note(f"  after losing {lost}")
        await self.bot.stop()
        if lost == "control.db":
            (self.bot.data / lost).write_bytes(b"")
        elif lost:
            shutil.rmtree(self.bot.data / lost)
        newest_first = list(reversed(self.copies))
        backup, *older = newest_first[self.chance.randrange(len(newest_first)) :]
        plan, _ = await restore_everything(self.backups, backup, older, lambda plan: None, self.bot.clock)
        assert not plan.lost
        for each in self.users.values():
            if each.id not in plan.kept:
                source = next(path for path in (backup, *older) if each.id in self.copies[path])
                each.held = self.copies[source][each.id] - self.erased
        await self.bot.start()
        await self.bot.idle()
        self.note_restart()

    async def restore_one(self, user):
        app = self.bot.app
        backup = self.pick([path for path, held in self.copies.items() if user.id in held])
        await restore_memory(self.backups, backup, user.id, lambda: None, app.memories, app.jobs, app.inbox)
        await self.bot.idle()
        self.note_erased(user, user.words(private=True))
        user.held = self.copies[backup][user.id] - self.erased

    # What time does

    async def the_clock_jumps_and_returns(self, _user):
        days = self.pick([365, -365])
        await self.bot.later(days=days)
        await self.bot.later(days=-days)

    async def a_day_passes(self, _user):
        before = {user.id: len(user.person.received) for user in self.users.values()}
        backed_up = set(self.bot.app.settings.backup_dir.iterdir())
        await self.bot.later(hours=25)
        assert set(self.bot.app.settings.backup_dir.iterdir()) - backed_up
        for user in self.users.values():
            reminded = any("stretch" in message.text for message in user.person.received[before[user.id] :])
            assert reminded == (user.has_reminder and not user.revoked)

    # The promises

    @invariant()
    def check_requests(self):
        """No model sees what was erased, or two people's words, or private words beside any others."""
        requests = self.bot.provider.requests
        for request in requests[self.requests_checked :]:
            shown = set(WORD.findall(request.text))
            assert not shown & self.erased
            apart = [user.words(private=private) for user in self.users.values() for private in (False, True)]
            assert not shown or any(shown <= words for words in apart)
            if request.model == "memory":
                assert not any(shown & user.words(private=True) for user in self.users.values())
        self.requests_checked = len(requests)

    @invariant()
    def erased_words_are_in_no_file(self):
        for path in self.bot.data.rglob("*"):
            content = path.read_bytes().lower() if path.is_file() else b""
            assert not [word for word in self.erased if word.lower().encode() in content], path

    @invariant()
    @in_the_loop
    async def each_memory_holds_its_own_words_and_mode(self):
        for user in self.users.values():
            said = " ".join(turn.text for turn in await self.bot.turns(user.id) if turn.role == "user")
            assert set(WORD.findall(said)) == user.held
            async with self.bot.app.memories.open(user.id) as memory:
                assert any(each.private for each in await memory.conversations.all()) == user.private

    @invariant()
    @in_the_loop
    async def access_is_as_the_admin_left_it(self):
        app = self.bot.app
        for user in self.users.values():
            assert await app.access.allows(user.id) == (not user.revoked)
            assert not user.token or await app.tokens.subject("mcp", user.token) == user.id
        for token in self.void_tokens:
            assert not await app.tokens.subject("mcp", token)


def test_the_promises_hold_after_every_step(stopped_bot, tmp_path_factory, embedder):
    """`stopped_bot` is asked for only to shorten the bot's pauses."""
    run_state_machine_as_test(
        lambda: Promises(tmp_path_factory.mktemp("run"), embedder),
        settings=settings(
            max_examples=RUNS,
            stateful_step_count=50,
            phases=[Phase.generate],  # shrinking would take hours, and the steps are printed anyway
            suppress_health_check=list(HealthCheck),
        ),
    )
