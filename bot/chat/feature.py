"""What a feature hands to the bot. `bot/features/__init__.py` lists the features."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import Enum, auto
from typing import TypeVar

from bot.chat.context import Batch, Chat
from bot.chat.services import Services
from bot.chat.tools import Tool
from bot.chat.undo import Undo
from bot.queue.incoming import Attachment, Incoming
from bot.queue.jobs import Job, Jobs
from bot.screen import Screen
from memory import AgendaItem, Memory, Recalled, Shown, Turn

T = TypeVar("T")


class Who(Enum):
    """Who may use a command or a button."""

    ANYONE = auto()
    CHAT_ADMIN = auto()  # in a group, only its admins
    PRIVATE_CHAT = auto()  # anyone, but not in a group
    BOT_ADMIN = auto()  # the bot's admins, not in a group


@dataclass(frozen=True, slots=True)
class Command:
    """A slash command. `run` gets the text after its name."""

    name: str
    run: Callable[[Chat, str], Awaitable[None]]
    summary: str  # its line in /help, marked with N_()
    who: Who = Who.ANYONE
    in_menu: bool = False  # Telegram's menu holds only the everyday commands
    is_listed: Callable[[Services], bool] = lambda services: True  # whether /help shows it in this set-up


@dataclass(frozen=True, slots=True)
class ButtonHandler:
    """Handles a `Button` whose action starts with `name`. `run` gets the rest of the action."""

    name: str
    run: Callable[[Chat, str], Awaitable[None]]
    who: Who = Who.ANYONE


@dataclass(frozen=True, slots=True)
class InputHandler:
    """Takes what a person types after `pending_input.ask`. `run` gets the text, and the id that `ask` was given."""

    name: str
    run: Callable[[Chat, str, int], Awaitable[None]]


class RunsIn(Enum):
    """Which process runs a job: the Telegram bot, or `mnemogram chat`."""

    EITHER = auto()
    TELEGRAM = auto()
    PERSONS_CHANNEL = auto()  # it writes to the person, so schedule it with `Notifier.job_name`


@dataclass(frozen=True, slots=True)
class JobHandler:
    """Runs what `jobs.schedule(memory_id, name, time)` set. `run` returns when to run again, or None."""

    name: str
    run: Callable[[Job, Services], Awaitable[datetime | None]]
    runs_in: RunsIn = RunsIn.EITHER


@dataclass(frozen=True, slots=True)
class Periodic:
    """Runs in every Telegram bot process: at its start, and then this often. Keep it short, or schedule a job."""

    run: Callable[[Services], Awaitable[None]]
    every: timedelta


@dataclass(frozen=True, slots=True)
class Section:
    """A feature's part of the system message. A change in it ends the provider's cache, so it should seldom change.

    Put users' words in `fence(text, "quote")`, so that they stay data.
    """

    text: str
    for_tool: str | None = None  # it is left out of a request that does not offer this tool


@dataclass(frozen=True, slots=True)
class RecallQuery:
    """What to look for, for the block that goes beside the new message."""

    text: str
    context: tuple[str, ...]  # the turns just before
    tokens: int  # what is left of the budget
    known: Shown  # in the prompt already


@dataclass(frozen=True, slots=True, kw_only=True)
class Feature:
    """Everything that one feature adds. Most need only the first few fields."""

    commands: Sequence[Command] = ()
    buttons: Sequence[ButtonHandler] = ()
    tools: Sequence[type[Tool]] = ()
    # Tools that are known only while the bot runs, given the tokens that their schemas may take.
    more_tools: Callable[[Chat, float], Awaitable[Sequence[type[Tool]]]] | None = None
    jobs: Sequence[JobHandler] = ()
    # Schedules the jobs that a memory's contents call for: after an import, a restore or a change of time zone.
    schedule_jobs: Callable[[Jobs, Memory], Awaitable[None]] | None = None
    # Its part of the system message, given the turns being answered. Private mode leaves it out.
    prompt_section: Callable[[Chat, Sequence[Turn]], Awaitable[Section | None]] | None = None
    # What changes too often for the system message. It goes beside the new message, given the turns in the prompt.
    prompt_note: Callable[[Chat, Sequence[Turn]], Awaitable[str]] | None = None
    # What it adds to the person's agenda from the first day to the last, such as a linked group's plans.
    agenda: Callable[[Chat, date, date], Awaitable[Sequence[AgendaItem]]] | None = None
    inputs: Sequence[InputHandler] = ()
    undo: Sequence[type[Undo]] = ()
    periodic: Sequence[Periodic] = ()
    # Opens what the feature keeps for as long as the app is open. Handlers get it from `services.resource`.
    resource: Callable[[Services], AbstractAsyncContextManager[object]] | None = None

    # The hooks into a message's way, in the order in which they are called.
    # Wraps the serving of a batch, before its memory is opened. The second argument serves it.
    middleware: Callable[[Batch, Callable[[], Awaitable[None]]], Awaitable[None]] | None = None
    # Returns the message as everything else is to see it, such as without a secret.
    rewrite: Callable[[Chat, Incoming], Awaitable[Incoming]] | None = None
    # Sees the messages before any command or the model does. Returns whether it has dealt with them.
    intercept: Callable[[Chat, Sequence[Incoming]], Awaitable[bool]] | None = None
    # Is offered each uploaded file. Returns the turns to store for it, or None to have it read as a document.
    read_file: Callable[[Chat, Incoming, Attachment, bytes], Awaitable[list[Turn] | None]] | None = None
    # Adds to the recalled block, ahead of what the person's own memory holds.
    recall: Callable[[Chat, RecallQuery], Awaitable[Recalled]] | None = None
    # Gets the model's answer, once the person has it.
    after_answer: Callable[[Chat, Turn], Awaitable[None]] | None = None
    after_message: Callable[[Chat], Awaitable[None]] | None = None

    # Called when the person has changed a setting, with its name in `Preferences`.
    after_setting: Callable[[Chat, str], Awaitable[None]] | None = None
    # Called after consolidation, with the person's screen if they should hear of what was learned.
    after_learning: Callable[[Memory, Screen | None, Services], Awaitable[None]] | None = None
    # Called when the Telegram bot starts. The flag says whether no other replica is running.
    on_start: Callable[[Services, bool], Awaitable[None]] | None = None


class Features:
    """All the features, with their handlers looked up by name."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.all = features
        self.commands = _by_name((each.name, each) for feature in features for each in feature.commands)
        self.buttons = _by_name((each.name, each) for feature in features for each in feature.buttons)
        self.inputs = _by_name((each.name, each) for feature in features for each in feature.inputs)
        self.jobs = _by_name((each.name, each) for feature in features for each in feature.jobs)
        self.tools = _by_name((each.spec().name, each) for feature in features for each in feature.tools)
        self.undo = _by_name((each.__name__, each) for feature in features for each in feature.undo)

    async def schedule_jobs(self, jobs: Jobs, memory: Memory) -> None:
        for feature in self.all:
            if feature.schedule_jobs:
                await feature.schedule_jobs(jobs, memory)


def _by_name(named: Iterable[tuple[str, T]]) -> dict[str, T]:
    found: dict[str, T] = {}
    for name, handler in named:
        if name in found:
            raise ValueError(f"Two features use the name {name!r}.")
        found[name] = handler
    return found
