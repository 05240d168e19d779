"""What every command shares: its set-up, its way of failing, questions and progress bars."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

if TYPE_CHECKING:
    from bot.app import App
    from bot.settings import Settings
    from memory import Memory, Progress

T = TypeVar("T")

User = Annotated[str, typer.Option("--user", help="Whose memory. A Telegram user's name here is their numeric id.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def with_settings(work: Callable[[Settings], Awaitable[T]]) -> T:
    """A fault that a person can mend exits 2 with its message. Any other is logged without its text, and exits 1."""
    import asyncio
    import logging

    from bot.environment import check_versions, load_settings
    from bot.logs import start_logging
    from memory import MnemogramError

    async def main() -> T:
        start_logging()
        check_versions()
        settings = load_settings()
        start_logging(settings.log_level)
        return await work(settings)

    try:
        return asyncio.run(main())
    except MnemogramError as error:
        raise fail(str(error)) from None
    except (typer.Exit, typer.Abort, BrokenPipeError):
        raise
    except Exception:
        logging.getLogger(__name__).exception("Mnemogram failed")
        raise typer.Exit(1) from None


def with_app(work: Callable[[App], Awaitable[T]]) -> T:
    async def opened(settings: Settings) -> T:
        from bot.app import open_app

        async with open_app(settings) as app:
            return await work(app)

    return with_settings(opened)


@asynccontextmanager
async def existing(app: App, user: str) -> AsyncIterator[Memory]:
    """A mistyped name must not look like an empty memory."""
    if not await app.memories.exists(user):
        raise fail(f"Nothing is stored for the user {user!r}. `mnemogram users` lists those who have a memory.")
    async with app.memories.open(user) as memory:
        yield memory


def fail(message: str) -> typer.Exit:
    say(f"mnemogram: {message}")
    return typer.Exit(2)


def say(message: str) -> None:
    """For what is not the command's result."""
    print(message, file=sys.stderr, flush=True)


def confirm(question: str, yes: bool) -> None:
    """Returns only if the answer is yes."""
    if not yes:
        require_yes(ask(f"{question} [y/N]"))


def ask(question: str) -> str:
    print(f"{question} ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        raise fail("There was no answer, so nothing was done. Add --yes to go ahead without the question.")
    return answer


def require_yes(answer: str) -> None:
    if answer.strip().lower() not in ("y", "yes"):
        say("Nothing was done.")
        raise typer.Exit(1)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Shown on stderr once the work has taken a second."""
    from tqdm import tqdm

    with tqdm(desc=label, unit="", delay=1, mininterval=0.2 if sys.stderr.isatty() else 5) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report


def printable(name: str) -> str:
    """Other people chose these names, and a terminal obeys control characters."""
    return "".join(filter(str.isprintable, name))
