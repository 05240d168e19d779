"""Laying buttons out, and reading the arguments of a button or a command."""

from collections.abc import Sequence
from typing import TypeVar

from bot.errors import UsageError
from bot.locales import _
from bot.screen import Button
from memory import Turn

T = TypeVar("T")


class StaleError(UsageError):
    def __init__(self) -> None:
        super().__init__(_("That button is out of date."))


def numbers(arguments: str, count: int = 1) -> list[int]:
    """Read a button's arguments as so many ids. A client can send anything, so all else is a stale button."""
    words = arguments.split()
    if len(words) != count or not all(word.isascii() and word.isdigit() and len(word) < 19 for word in words):
        raise StaleError
    return [int(word) for word in words]


def first_word(arguments: str) -> tuple[str, str]:
    """Split off the first word. Either part may be empty."""
    match arguments.split(maxsplit=1):
        case [word, rest]:
            return word, rest
        case _:
            return arguments.strip(), ""


def paged(items: Sequence[T], wanted: int, size: int, action: str) -> tuple[Sequence[T], tuple[Button, ...]]:
    """One page, and the buttons that turn it."""
    last = max(0, len(items) - 1) // size
    at = min(wanted, last)
    steps = ((f"‹ {at}/{last + 1}", at - 1), (f"{at + 2}/{last + 1} ›", at + 1))
    turning = tuple(Button(label, f"{action} {to}") for label, to in steps if 0 <= to <= last)
    return items[at * size : (at + 1) * size], turning


def rows(buttons: Sequence[Button], width: int) -> list[tuple[Button, ...]]:
    return [tuple(buttons[start : start + width]) for start in range(0, len(buttons), width)]


def retry_button(last: Turn) -> Button:
    return Button(_("Retry"), f"retry {last.id}")
