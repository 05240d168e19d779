"""What a conversation can show, whatever the channel. Telegram and the terminal each present it in their way."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from memory import MAIN_THREAD


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    action: str  # an action's name and its arguments: ids, never anyone's words


@dataclass(frozen=True, slots=True)
class Notice:
    """The bot's own words. The text is never read as markup, so users' text in it stays text."""

    text: str
    buttons: tuple[tuple[Button, ...], ...] = ()
    headings: frozenset[str] = frozenset()  # lines to stress
    confirmation: bool = False  # the first button says yes, the second no
    quiet: bool = False  # arrives without a sound
    setup_fault: str | None = None  # what the owner must mend, for a channel where they are the one who reads
    in_place: bool = False  # replaces the message whose button was pressed, if one was


@dataclass(frozen=True, slots=True)
class Membership:
    """What a channel knows of a person's place in a group."""

    is_member: bool | None = None  # None if it will not say
    members: int | None = None  # then the group's size, if it says that


class Screen(Protocol):
    async def show(self, notice: Notice) -> list[int]:
        """Returns the ids of the messages that were delivered, where the channel has such a thing."""

    async def answer(self, markdown: str) -> None:
        """The model's finished answer, which takes the place of any preview."""

    def take_sent(self) -> list[str]:
        """The origins of the messages that `show` and `answer` delivered since the last call."""

    def working(self) -> AbstractAsyncContextManager[None]:
        """Shows that the bot is busy. `preview`, `status` and `progress` work inside it."""

    def preview(self, markdown: str) -> None: ...

    def status(self, text: str) -> None:
        """A short step of the answer that is being written."""

    def progress(self, text: str) -> None:
        """Work that may take minutes, during which the person must be free to write."""

    async def acknowledge(self) -> None:
        """Shows, without a message, that one was taken in."""

    async def retire_buttons(self) -> None:
        """Removes the buttons of the message whose button was pressed."""

    async def send_file(self, name: str, content: bytes) -> None: ...

    async def send_picture(self, content: bytes) -> None:
        """Sends a JPEG or a PNG. Raises `UsageError` if the chat takes none."""

    async def send_voice(self, content: bytes) -> None:
        """Sends Ogg Opus or MP3 as a voice note, where the channel has them."""

    async def resend(self, file: str) -> list[int]:
        """Sends a file that came through this channel. Returns what `show` does."""

    async def copy(self, chat: int, message: int) -> list[int]:
        """Sends another chat's message as it is, whatever it holds."""

    async def download(self, file: str) -> bytes: ...

    async def is_admin(self, person: int) -> bool:
        """Whether the person is in charge of this chat: it is their own, or they are an admin of the group."""


class Channel(Protocol):
    """Lets the bot speak first."""

    async def reach(self, memory_id: str, thread: str = MAIN_THREAD) -> Screen | None:
        """None if this person or group is not on this channel, or has lost access."""

    async def membership(self, chat: int, person: int) -> Membership | None:
        """Asks whether the person is in the group now. None if this channel has no groups."""

    def invitation_link(self, secret: str) -> str: ...
