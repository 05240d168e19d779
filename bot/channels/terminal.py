"""The same conversation and commands, in a terminal or through a pipe."""

import asyncio
import re
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

from bot import background
from bot.app import App
from bot.chat.context import Batch
from bot.chat.dispatch import serve
from bot.errors import SetupError, UsageError
from bot.features.erasure.retention import RETENTION
from bot.features.knowledge import follow_knowledge
from bot.features.private import clear_private
from bot.locales import _
from bot.queue.incoming import Address, Incoming, Person, is_chat
from bot.queue.jobs import Worker
from bot.queue.lanes import Ticket
from bot.screen import Button, Notice
from memory import MAIN_THREAD

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a model's or a document's text must not drive the terminal
_COMMAND = re.compile(r"/([A-Za-z]\w*)(?:\s+|$)", re.ASCII)


class Terminal:
    """Both the channel and its one screen. A notice's buttons are numbered, and pressed by typing /1, /2…"""

    def __init__(self, app: App, user: str) -> None:
        self._app = app
        self._user = user
        self._live = sys.stdout.isatty()
        self._printed = ""  # of the answer that is being streamed
        self._buttons: list[Button] = []
        self._confirming = False

    async def run(self) -> None:
        app, interactive = self._app, sys.stdin.isatty()
        app.notifier.channel = self
        await self._clear_private()
        await follow_knowledge(app)
        if app.settings.retention_days:
            await app.jobs.ensure([self._user], RETENTION)
        worker = Worker(app.jobs, background.handlers(app, in_telegram=False), only=self._user)
        working = asyncio.create_task(worker.run())
        if interactive:
            print(_("Write a message. /help lists the commands, and Ctrl-D leaves."), file=sys.stderr)
        try:
            async for line in _lines("> " if interactive else ""):
                await serve(Batch(app, self, [self._incoming(line)], Ticket()))
            if not interactive:  # a script expects what it said to be learned when the command ends
                await worker.drain()
        finally:
            working.cancel()
            await asyncio.wait([working])
            await self._clear_private()

    async def reach(self, memory_id: str, thread: str = MAIN_THREAD) -> "Terminal | None":
        return self if memory_id == self._user else None

    async def membership(self, chat: int, person: int) -> None:
        return None

    def invitation_link(self, secret: str) -> str:
        raise UsageError(_("That works only in Telegram."))

    async def show(self, notice: Notice) -> list[int]:
        if notice.setup_fault:
            raise SetupError(notice.setup_fault)
        buttons = [button for row in notice.buttons for button in row]
        if buttons:
            self._buttons, self._confirming = buttons, notice.confirmation
        keys = [f"[/{number} {button.label}]" for number, button in enumerate(buttons, 1)]
        text = notice.text
        if notice.confirmation:  # y and n stand for its first two buttons
            text += " [y/N]"
            del keys[:2]
        if keys:
            text += "\n" + "  ".join(keys)
        if self._printed:
            self._write("\n")
        self._write(f"{text}\n")
        self._printed = ""
        return []

    async def answer(self, markdown: str) -> None:
        if markdown.startswith(self._printed):
            self._write(markdown.removeprefix(self._printed))
        else:  # another model took over, and began again
            self._write(f"\n{markdown}")
        self._write("\n")
        self._printed = ""

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        yield

    def preview(self, markdown: str) -> None:
        if self._live and markdown.startswith(self._printed):
            self._write(markdown.removeprefix(self._printed))
            self._printed = markdown

    def status(self, text: str) -> None:
        if self._live:
            print(f"{text}\r", end="", file=sys.stderr, flush=True)
            print("\x1b[K", end="")  # buffered until the next output, which then clears the status

    def progress(self, text: str) -> None:
        self.status(text)

    def take_sent(self) -> list[str]:
        return []  # nothing here can be replied to

    async def acknowledge(self) -> None:
        self._write("✓\n")

    async def retire_buttons(self) -> None:
        self._buttons = []

    async def send_file(self, name: str, content: bytes) -> None:
        path = Path(name)
        if await asyncio.to_thread(path.exists):
            path = path.with_stem(f"{path.stem}-{uuid4().hex[:6]}")
        try:
            await asyncio.to_thread(path.write_bytes, content)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        self._write(f"{path}\n")

    async def send_picture(self, content: bytes) -> None:
        await self.send_file("picture.png" if content.startswith(b"\x89PNG") else "picture.jpg", content)

    async def send_voice(self, content: bytes) -> None:
        pass

    async def resend(self, file: str) -> list[int]:
        raise UsageError(_("That works only in Telegram."))

    async def copy(self, chat: int, message: int) -> list[int]:
        raise UsageError(_("That works only in Telegram."))

    async def download(self, file: str) -> bytes:
        raise UsageError(_("That works only in Telegram."))

    async def is_admin(self, person: int) -> bool:
        return True

    def _incoming(self, line: str) -> Incoming:
        said = Incoming(
            origin=uuid4().hex, memory=self._user, address=Address(chat=0), person=Person(id=0), at=self._app.clock()
        )
        choices = {f"/{number}": button for number, button in enumerate(self._buttons, 1)}
        if self._confirming:
            for words, answer in zip((("y", "yes"), ("n", "no")), self._buttons, strict=False):
                choices |= dict.fromkeys(words, answer)
        self._confirming = False
        if button := choices.get(line.strip().lower()):
            action, _space, arguments = button.action.partition(" ")
            return said.model_copy(update={"command": action, "text": arguments, "pressed": True})
        if command := _COMMAND.match(line):
            return said.model_copy(update={"command": command[1].lower(), "text": line[command.end() :]})
        return said.model_copy(update={"text": line})

    async def _clear_private(self) -> None:
        async with self._app.storage.peers.alone() as alone:
            if is_chat(self._user) and not alone:  # that conversation may be going on in Telegram
                return
        async with self._app.memories.open(self._user) as memory:
            await clear_private(memory, self._app)

    def _write(self, text: str) -> None:
        print(_CONTROL.sub("", text), end="", flush=True)


async def _lines(prompt: str) -> AsyncIterator[str]:
    """Read in a daemon thread, since a blocked read would keep Ctrl-C from ending the process."""
    loop = asyncio.get_running_loop()
    source = open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: ASYNC230, SIM115
    lines: asyncio.Queue[str] = asyncio.Queue()
    while True:
        print(prompt, end="", file=sys.stderr, flush=True)
        threading.Thread(
            target=lambda: loop.call_soon_threadsafe(lines.put_nowait, source.readline()), daemon=True
        ).start()
        if not (line := await lines.get()):
            return
        if line.strip():
            yield line.rstrip("\n")
