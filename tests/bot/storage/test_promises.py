"""The privacy page's promises hold in any order of talking, editing, erasing, restoring and jumps of the clock.

Each message holds a made-up word of its own, by which it is followed through the requests, the files and the backups.
For a wider search: PROMISE_RUNS=100 pytest tests/bot/storage/test_promises.py
"""

import asyncio
import itertools
import os
import re
import shutil
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from unittest import mock
from zipfile import ZipFile

from hypothesis import HealthCheck, Phase, settings, strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from bot.features.backups.restore import restore_everything, restore_memory
from bot.storage import backups
from memory import StorageError
from tests.bot.harness import Harness, numbered_turns, patch
from tests.clock import MovableClock
from tests.fakes.person import Message, Person
from tests.fakes.provider import FakeProvider
from tests.fakes.telegram import FakeTelegram

RUNS = int(os.environ.get("PROMISE_RUNS", "3"))
WORD = re.compile(r"Zq[b-z]{6}q")

someone = st.sampled_from([42, 43])
any_place = st.integers(0, 99)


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

    def run(self, **arguments):
        self.runner.run(step(self, **arguments))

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

    @rule(who=someone)
    @in_the_loop
    async def talk(self, who):
        user, word = self.users[who], next(self.new_words)
        message = await self.send(user.person, f"My pet is called {word}")
        if user.revoked:
            self.erased.add(word)  # it must be stored nowhere, and shown to no model
        else:
            user.said.append(Said(message, [word], user.private))
            user.held.add(word)

    @rule(who=someone, place=any_place)
    @in_the_loop
    async def edit(self, who, place):
        user = self.users[who]
        if not user.revoked and (said := pick(user.in_view(), place)):
            said.words.append(word := next(self.new_words))
            self.bot.clock.advance(seconds=10)
            user.person.edit(said.message, f"My pet is called {word}")
            await self.bot.idle()
            user.held.add(word)

    @rule(who=someone, place=any_place, as_reply=st.booleans())
    @in_the_loop
    async def forget(self, who, place, as_reply):
        user = self.users[who]
        if user.revoked or not (said := pick(user.in_view(), place)):
            return
        if as_reply or len(said.words) > 1:
            await self.confirm(user, "/forget", reply_to=said.message)
        else:
            await self.confirm(user, f"/forget {said.words[0]}")
        self.note_erased(user, said.words)

    @rule(who=someone)
    @in_the_loop
    async def forget_all(self, who):
        user = self.users[who]
        if not user.revoked and user.held:
            await self.confirm(user, "/forget all")
            self.note_erased(user, user.words(private=True) | user.words(private=False))
            self.void_token(user)
            user.has_reminder = False

    @rule(who=someone)
    @in_the_loop
    async def switch_private_mode(self, who):
        user = self.users[who]
        if not user.revoked:
            await self.send(user.person, "/private")
            user.private = not user.private
            self.note_erased(user, user.words(private=True))

    @rule(who=someone)
    @in_the_loop
    async def revoke_or_invite(self, who):
        user = self.users[who]
        if user.revoked:
            await self.send(user.person, f"/start {await self.bot.app.access.invite()}")
            user.token = await self.bot.app.tokens.issue("mcp", user.id)
        else:
            await self.send(self.admin, f"/revoke {who}")
            self.void_token(user)
        user.revoked = not user.revoked

    # What the owner does

    @rule(lacking=st.none() | someone)
    def back_up(self, lacking):
        self.write_backup(lacking)

    @rule(place=any_place, lost=st.sampled_from([None, "users/42", "users/43", "control.db"]))
    @in_the_loop
    async def restore_all(self, place, lost):
        await self.bot.stop()
        if lost == "control.db":
            (self.bot.data / lost).write_bytes(b"")
        elif lost:
            shutil.rmtree(self.bot.data / lost)
        newest_first = list(reversed(self.copies))
        backup, *older = newest_first[place % len(newest_first) :]
        plan, _ = await restore_everything(self.backups, backup, older, lambda plan: None, self.bot.clock)
        assert not plan.lost
        for user in self.users.values():
            if user.id not in plan.kept:
                source = next(path for path in (backup, *older) if user.id in self.copies[path])
                user.held = self.copies[source][user.id] - self.erased
        await self.bot.start()
        await self.bot.idle()
        self.note_restart()

    @rule(who=someone, place=any_place)
    @in_the_loop
    async def restore_one(self, who, place):
        user, app = self.users[who], self.bot.app
        backup = pick([path for path, held in self.copies.items() if user.id in held], place)
        await restore_memory(self.backups, backup, user.id, lambda: None, app.memories, app.jobs, app.inbox)
        await self.bot.idle()
        self.note_erased(user, user.words(private=True))
        user.held = self.copies[backup][user.id] - self.erased

    # What time does

    @rule(days=st.sampled_from([365, -365]))
    @in_the_loop
    async def the_clock_jumps_and_returns(self, days):
        await self.bot.later(days=days)
        await self.bot.later(days=-days)

    @precondition(lambda self: self.bot.clock().month == 5)
    @rule()
    @in_the_loop
    async def a_day_passes(self):
        before = {user.id: len(user.person.received) for user in self.users.values()}
        for _ in range(2):
            await self.bot.later(hours=12, minutes=30)
        assert any(self.bot.app.settings.backup_dir.glob(f"mnemogram-{self.bot.clock():%Y%m%d}*")) or (
            self.bot.clock().hour < 4
        )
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


def pick(items, place):
    return items[place % len(items)] if items else None


def test_the_promises_hold_after_every_step(stopped_bot, tmp_path_factory, embedder):
    """`stopped_bot` is asked for only to shorten the bot's pauses."""
    run_state_machine_as_test(
        lambda: Promises(tmp_path_factory.mktemp("run"), embedder),
        settings=settings(
            max_examples=RUNS,
            stateful_step_count=40,
            phases=[Phase.generate],  # shrinking would take hours, and the steps are printed anyway
            suppress_health_check=list(HealthCheck),
        ),
    )
