"""Reads the driver's steps, carries them out, and prints what the phones then show."""

import asyncio
import json
import mimetypes
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from benchmarks.phones.world import EMPTY, World, running
from tests.fakes.answers import Answer, Reply, ToolCall
from tests.fakes.person import Message, Person

HELP = """\
WHO is a name (ana) for that person's private chat, or name@group (ana@home). Any name makes a new person or group.
The first person is the bot's admin, and each group's. In a text, \\n is a new line.
  WHO: TEXT                  send a message or a command. In a group, mention @mnemo_bot to address the bot
  WHO reply N TEXT           reply to message #N          WHO edit N TEXT      edit one's message #N
  WHO file PATH [CAPTION]    send a file                  WHO photo PATH [CAPTION]
  WHO forward NAME TEXT      forward NAME's text          WHO send JSON        any fields of a Bot API message
  WHO tap [#N] LABEL         press the latest button whose label has that text
  WHO show [COUNT]           the chat's last messages     WHO language CODE    their phone's language
  name@group leave | join
  wait 30m | 5h | 2d         let time pass                until 2024-05-07T08:00   in the bot's TIMEZONE
  site                       the address at which the files in FOLDER/site are served, for feeds and links
  restart | quit | help
When the bot asks a model, only these steps are taken until it has its answer. They may follow in the same command.
  model TEXT                 the chat model's answer
  call TOOL JSON [TOOL JSON ...]   the chat model calls tools
  memory [JSON]              the memory model's answer. With no JSON it has learned nothing
  request                    the waiting requests in full, with what was left out as shown before
  auto chat | memory | off   that model answers emptily by itself from now on, or neither does"""

_BY_PERSON = re.compile(r"(?P<name>\w+)(?:@(?P<group>\w+))?(?::\s*(?P<text>.*)| (?P<verb>\w+)\s*(?P<rest>.*))")
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}
FIRST_PERSON, FIRST_GROUP = 101, -201


class StepError(Exception):
    pass


class Driver:
    def __init__(self, world: World, folder: Path) -> None:
        self.world = world
        self.folder = folder
        self.write: Callable[[str], None] = print
        self.has_quit = asyncio.Event()
        self._zone = ZoneInfo(str(world.bots[0].app.settings.timezone or "UTC"))
        self._people: dict[str, Person] = {}
        self._groups: dict[str, dict] = {}
        self._printed: dict[int, str] = {}
        self._chat = ""  # where the last person acted
        world.telegram.group_admins.add(FIRST_PERSON)

    async def run(self, script: str) -> None:
        steps = [line.strip() for line in script.splitlines() if line.strip() and not line.startswith("#")]
        for done, step in enumerate(steps):
            try:
                await self._take(step)
            except (StepError, ValueError, KeyError, OSError) as error:
                self.write(f"!! {error!r}\n!! Not run: {step[:60]!r} and the {len(steps) - done - 1} steps after it.")
                break
            with (self.folder / "steps.txt").open("a") as file:
                file.write(step + "\n")
            try:
                await self.world.settle()
            except TimeoutError:
                self.write(f"!! The bot is still busy after {step[:60]!r}. The steps after it were not run.")
                break
            self._print_news()
        for waiting in self.world.models.waiting:
            text = "(shown above)" if waiting.is_shown else self.world.models.compact(waiting.request, self._chat)
            waiting.is_shown = True
            self.write(f"?? The {waiting.request.model} model is asked:\n{text}")
        self.write(f"-- {self.world.clock().astimezone(self._zone):%a %Y-%m-%d %H:%M}")

    async def _take(self, step: str) -> None:
        world = self.world
        word, _, rest = step.partition(" ")
        match word:
            case "help":
                self.write(HELP)
            case "site":
                self.write(f"{world.site}/NAME serves {self.folder}/site/NAME")
            case "quit":
                self.has_quit.set()
            case "request":
                for waiting in world.models.waiting:
                    self.write(waiting.request.text)
            case "model":
                await self._answer("chat", rest.replace("\\n", "\n"))
            case "call":
                await self._answer("chat", Reply(*_tool_calls(rest)))
            case "memory":
                await self._answer("memory", rest or EMPTY["memory"])
            case "auto":
                world.models.automatic = set() if rest == "off" else world.models.automatic | {rest}
                while any(each.request.model == rest for each in world.models.waiting):
                    await self._answer(rest, EMPTY[rest])
            case _ if world.models.waiting:
                raise StepError("A model's request waits for its answer.")
            case "wait":
                world.until = world.clock() + timedelta(**{_UNITS[rest[-1:]]: float(rest[:-1])})
            case "until":
                world.until = datetime.fromisoformat(rest).replace(tzinfo=self._zone).astimezone(world.clock().tzinfo)
            case "restart":
                await world.restart()
            case _:
                self._act(step)

    async def _answer(self, model: str, answer: Answer) -> None:
        models = self.world.models

        def asked() -> list:
            return [each for each in models.waiting if each.request.model == model]

        try:  # the other model may have been asked a moment earlier
            waiting = (await self.world.bots[0].until(asked, within=3))[0]
        except TimeoutError:
            raise StepError(f"The {model} model was not asked.") from None
        waiting.answer.set_result(answer)
        await self.world.bots[0].until(lambda: waiting not in models.waiting)

    def _act(self, step: str) -> None:
        if not (found := _BY_PERSON.fullmatch(step)):
            raise StepError("There is no such step. `help` lists them.")
        telegram, person = self.world.telegram, self._person(found["name"])
        chat = self._group(found["group"]) if found["group"] else person.chat
        messages, rest = telegram.chats[chat["id"]], found["rest"] or ""
        first, _, text = rest.replace("\\n", "\n").partition(" ")
        self._chat = str(chat["id"])
        self.world.clock.advance(seconds=10)
        match found["verb"]:
            case None:
                person.say(found["text"].replace("\\n", "\n"), chat=chat)
            case "reply":
                person.say(text, reply_to=messages[int(first.lstrip("#"))], chat=chat)
            case "edit":
                person.edit(messages[int(first.lstrip("#"))], text)
            case "forward":
                person.forward(text, first, chat=chat)
            case "send":
                person.say(**{"chat": chat} | json.loads(rest))
            case "file" | "photo":
                fields = self._upload(self.folder / first, found["verb"])
                person.say(chat=chat, **fields, **({"caption": text} if text else {}))
            case "tap":
                candidates = [messages[int(first[1:])]] if first.startswith("#") else list(messages.values())
                person.press(*_button(candidates, text if first.startswith("#") else rest))
            case "show":
                for message in list(messages.values())[-int(first or 5) :]:
                    self._printed.pop(message.id, None)
            case "language":
                person.user["language_code"] = first
            case "leave":
                person.leave(chat)
            case "join":
                person.join(chat)
            case _:
                raise StepError("There is no such step. `help` lists them.")

    def _upload(self, path: Path, kind: str) -> dict:
        upload = self.world.telegram.upload
        if kind == "photo":
            return {"photo": [upload(path.read_bytes(), width=800, height=600)]}
        mime_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
        return {"document": upload(path.read_bytes(), file_name=path.name, mime_type=mime_type)}

    def _person(self, name: str) -> Person:
        if name not in self._people:
            number = FIRST_PERSON + len(self._people)
            self._people[name] = self.world.telegram.person(number, first_name=name.title(), username=name)
        return self._people[name]

    def _group(self, name: str) -> dict:
        new = {"id": FIRST_GROUP - len(self._groups), "type": "group", "title": name.title()}
        return self._groups.setdefault(name, new)

    def _print_news(self) -> None:
        messages = [message for chat in self.world.telegram.chats.values() for message in chat.values()]
        for message in sorted(messages, key=lambda message: message.id):
            shown = self._as_shown(message)
            if self._printed.get(message.id) != shown:
                chat, fields = message.fields["chat"], message.fields
                at = datetime.fromtimestamp(fields["date"], self._zone)
                where = f"group {chat['title']}" if "title" in chat else f"{chat['first_name']}'s chat"
                edited = ", edited" if message.id in self._printed else ""
                self.write(f"#{message.id} {at:%a %H:%M} {fields['from']['first_name']} in {where}{edited}: {shown}")
                self._printed[message.id] = shown

    def _as_shown(self, message: Message) -> str:
        lines = [message.text]
        if message.content:
            path = self.folder / f"{message.id}-{message.fields.get('document', {}).get('file_name', 'media')}"
            if not path.exists():
                path.write_bytes(message.content)
            lines.append(f"(a file, saved as {path})")
        for row in message.fields.get("reply_markup", {}).get("inline_keyboard", []):
            lines.append(" ".join(f"[{button['text']}]" for button in row))
        return "\n".join(filter(None, lines)).replace("\n", "\n    ") or "(no text)"


def _button(messages: list[Message], label: str) -> tuple[Message, int]:
    for message in reversed(messages):
        labels = [button["text"].casefold() for button in message.keyboard]
        matching = [place for place, text in enumerate(labels) if label.casefold() in text]
        if matching:
            return message, min(matching, key=lambda place: len(labels[place]))
    raise StepError("No button there has that label.")


def _tool_calls(text: str) -> list[ToolCall]:
    calls = []
    while text:
        name, _, text = text.partition(" ")
        arguments, end = json.JSONDecoder().raw_decode(text.strip() or "{}")
        calls.append(ToolCall(name, arguments))
        text = text.strip()[end:].strip()
    return calls


async def serve(folder: Path, socket: Path, replicas: int, settings: dict[str, str]) -> None:
    if (folder / "steps.txt").exists():
        raise SystemExit(f"{folder} holds an earlier run. Give a new folder.")
    async with running(folder, replicas, settings) as world:
        driver, one_at_a_time = Driver(world, folder), asyncio.Lock()

        async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            async with one_at_a_time:
                driver.write = lambda text: writer.write(f"{text}\n".encode())
                try:
                    await driver.run((await reader.read()).decode())
                finally:
                    writer.close()

        async with await asyncio.start_unix_server(handle, socket):
            await driver.has_quit.wait()
