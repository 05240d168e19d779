"""A Bot API server that keeps Telegram's limits, for the real aiogram to talk to.

async with FakeTelegram() as telegram:  # give the bot telegram.url and telegram.token
    ana = telegram.person(42, username="ana")
    telegram.fail("sendMessage", refusals.flood(1))
    assert (await ana.ask("/forget")).buttons
"""

import contextlib
import copy
import itertools
import json
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from aiohttp import web

from tests.fakes import refusals
from tests.fakes.person import Message, Person
from tests.fakes.refusals import Refusal, RefusedError, bad_request, require
from tests.fakes.server import LoopbackServer

REPEAT_UPDATES = "repeat updates"  # a fault of getUpdates: it sends its last batch again, though that was confirmed
KICKED = Refusal(403, "Forbidden: bot was kicked from the group chat")
Fault = Refusal | Literal["repeat updates"]

_STRINGS = {"text", "caption", "callback_query_id", "action", "parse_mode", "language_code", "document", "url"}
_STRINGS |= {"file_id", "photo", "voice", "secret_token"}


@dataclass
class Call:
    method: str
    params: dict
    refusal: Refusal | None = None
    at: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


class FakeTelegram(LoopbackServer):
    def __init__(self, token: str = "123456789:AAFakeTokenForTheTestsOnly_0123456789") -> None:
        super().__init__(
            web.route("*", "/bot{token}/{method}", self._serve), web.get("/file/bot{token}/{file}", self._download)
        )
        self.token = token
        self.me = {"id": int(token.split(":")[0]), "is_bot": True, "first_name": "Mnemogram", "username": "mnemo_bot"}
        self.calls: list[Call] = []
        self.chats: dict[int, dict[int, Message]] = defaultdict(dict)
        self.unconfirmed: list[dict] = []
        self.next_update_id = 1000
        self.webhook_url = ""
        self.files: dict[str, bytes] = {}
        self.group_admins: set[int] = set()
        self.departed: set[tuple[int, int]] = set()  # (chat, user) for those who have left a group, the bot included
        self.privacy_mode = False
        self.closed_topics: set[int] = set()
        self.local_folder: Path | None = None  # makes it a self-hosted server in local mode, which keeps files there
        self.now: Callable[[], float] = time.time
        self.faults: Callable[[Call], Fault | None] = lambda call: None  # asked about every call
        self._planned: dict[str, deque[Fault]] = defaultdict(deque)
        self._people: dict[int, Person] = {}
        self._known_chats: dict[int, dict] = {}
        self.message_ids = itertools.count(1)
        self._allowed_updates: list[str] = []
        self._last_batch: list[dict] = []
        self._poll: dict | None = None

    def person(self, user_id: int, **user_fields: object) -> Person:
        user = {"id": user_id, "is_bot": False, "first_name": f"User {user_id}", "language_code": "en"} | user_fields
        person = self._people[user_id] = Person(self, user)
        self._known_chats[user_id] = person.chat
        return person

    def push(self, **update: object) -> dict:
        """Queue any update, valid or not: `push(poll={...})`."""
        update = copy.deepcopy({"update_id": self.next_update_id} | update)
        self.next_update_id += 1
        self.unconfirmed.append(update)
        self.changed()
        return update

    def post(self, fields: dict) -> Message:
        """Put a message in its chat, and tell nobody."""
        message = Message({"message_id": next(self.message_ids), "date": int(self.now())} | fields)
        chat = fields["chat"]
        self._known_chats[chat["id"]] = chat
        self.chats[chat["id"]][message.id] = message
        return message

    def upload(self, content: bytes, **fields: object) -> dict:
        """The fields of a file in a message: `ana.say(document=telegram.upload(data, file_name="a.pdf"))`."""
        file_id = f"upload{len(self.files)}"
        self.files[file_id] = content
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(content)} | fields

    def fail(self, method: str, fault: Fault, times: int = 1) -> None:
        self._planned[method].extend([fault] * times)

    def calls_to(self, method: str) -> list[Call]:
        return [call for call in self.calls if call.method == method]

    async def _serve(self, request: web.Request) -> web.Response:
        call = Call(request.match_info["method"], await _read_params(request))
        self.calls.append(call)
        try:
            require(request.match_info["token"] == self.token, refusals.UNAUTHORIZED)
            return web.json_response({"ok": True, "result": await self._answer(call)})
        except RefusedError as error:
            refusal = call.refusal = error.refusal
            body = {"ok": False, "error_code": refusal.code, "description": refusal.description}
            if refusal.retry_after:
                body["parameters"] = {"retry_after": refusal.retry_after}
            return web.json_response(body, status=refusal.code)
        finally:
            self.changed()

    async def _answer(self, call: Call) -> object:
        planned = self._planned[call.method]
        fault = planned.popleft() if planned else self.faults(call)
        if isinstance(fault, Refusal) and not fault.carried_out:
            raise RefusedError(fault)
        if call.method == "getUpdates":
            result = await self._get_updates(call.params, repeat=fault == REPEAT_UPDATES)
        else:
            method = getattr(self, "_do_" + re.sub("[A-Z]", r"_\g<0>", call.method).lower(), None)
            require(method, refusals.NO_METHOD)
            result = method(call.params)
        if isinstance(fault, Refusal):
            raise RefusedError(fault)
        return result

    async def _get_updates(self, params: dict, repeat: bool) -> list[dict]:
        require(not self.webhook_url, refusals.WEBHOOK_IS_SET)
        self._allowed_updates = params.get("allowed_updates", self._allowed_updates)
        offset = params.get("offset", 0)
        self.unconfirmed = [update for update in self.unconfirmed if update["update_id"] >= offset]
        self._poll = params
        self.changed()
        if not (repeat and self._last_batch):
            with contextlib.suppress(TimeoutError):
                await self.until(lambda: self._deliverable() or self._poll is not params, params.get("timeout", 0))
            require(self._poll is params, refusals.SECOND_POLLER)
            self._last_batch = self._deliverable()[: params.get("limit", 100)]
        return self._last_batch

    def _deliverable(self) -> list[dict]:
        if self._allowed_updates:
            self.unconfirmed = [update for update in self.unconfirmed if update.keys() & self._allowed_updates]
        return self.unconfirmed

    def _do_get_me(self, params: dict) -> dict:
        return self.me | {"can_read_all_group_messages": not self.privacy_mode}

    def _do_get_webhook_info(self, params: dict) -> dict:
        return {"url": self.webhook_url, "has_custom_certificate": False, "pending_update_count": len(self.unconfirmed)}

    async def _download(self, request: web.Request) -> web.Response:
        content = self.files.get(request.match_info["file"])
        return web.Response(status=404) if content is None else web.Response(body=content)

    def _do_get_file(self, params: dict) -> dict:
        require(params["file_id"] in self.files, bad_request("invalid file_id"))
        require(len(self.files[params["file_id"]]) <= 20 * 2**20, refusals.FILE_TOO_BIG)
        path = params["file_id"]
        if self.local_folder:
            path = self.local_folder / path
            path.write_bytes(self.files[params["file_id"]])
        return {"file_id": params["file_id"], "file_unique_id": "u", "file_path": str(path)}

    def _do_get_chat_member(self, params: dict) -> dict:
        require(self.me["id"] in self.group_admins, refusals.ADMIN_REQUIRED)
        require((params["chat_id"], self.me["id"]) not in self.departed, KICKED)
        status = "creator" if params["user_id"] in self.group_admins else "member"
        if (params["chat_id"], params["user_id"]) in self.departed:
            status = "left"
        return {"status": status, "is_anonymous": False, "user": self._people[params["user_id"]].user}

    def _do_get_chat_member_count(self, params: dict) -> int:
        """Every person is in every group, until they leave it."""
        require((params["chat_id"], self.me["id"]) not in self.departed, KICKED)
        return 1 + sum((params["chat_id"], person) not in self.departed for person in self._people)

    def _do_get_chat_administrators(self, params: dict) -> list[dict]:
        require(self._chat(params)["type"] != "private", bad_request("there are no administrators in the private chat"))
        admins = [person for person in self._people.values() if person.id in self.group_admins]
        return [{"status": "creator", "is_anonymous": False, "user": admin.user} for admin in admins]

    def _do_send_photo(self, params: dict) -> dict:
        return self._send_media(params, "photo", lambda file: [file | {"width": 1, "height": 1}])

    def _do_send_voice(self, params: dict) -> dict:
        return self._send_media(params, "voice", lambda file: file | {"duration": 1})

    def _send_media(self, params: dict, kind: str, shape: Callable[[dict], object]) -> dict:
        if isinstance(upload := params[kind], Upload):
            params = params | {kind: self.upload(upload.content)["file_id"]}
        return self._send_again(params, kind, shape)

    def _do_copy_message(self, params: dict) -> dict:
        original = self._message(params | {"chat_id": params["from_chat_id"]}, "copy").fields
        own = {"message_id", "date", "from", "chat", "reply_to_message", "forward_origin", "media_group_id"}
        return {"message_id": self._send(params, {key: original[key] for key in original.keys() - own}).id}

    def _send_again(self, params: dict, kind: str, shape: Callable[[dict], object]) -> dict:
        require(params[kind] in self.files, bad_request("wrong file identifier/HTTP URL specified"))
        message = self._send(params, {kind: shape({"file_id": params[kind], "file_unique_id": "u"})})
        message.content = self.files[params[kind]]
        return message.fields

    def _do_set_webhook(self, params: dict) -> bool:
        self.webhook_url = params["url"]
        return True

    def _do_delete_webhook(self, params: dict) -> bool:
        self.webhook_url = ""
        if params.get("drop_pending_updates"):
            self.unconfirmed = []
        return True

    def _do_set_my_commands(self, params: dict) -> bool:
        for entry in params["commands"]:
            require(re.fullmatch("[a-z0-9_]{1,32}", entry["command"]), bad_request("BOT_COMMAND_INVALID"))
            require(0 < len(entry["description"]) <= 256, bad_request("BOT_COMMAND_DESCRIPTION_INVALID"))
        return True

    def _do_send_message(self, params: dict) -> dict:
        return self._send(params, _text(params)).fields

    def _do_send_document(self, params: dict) -> dict:
        upload, caption = params["document"], params.get("caption", "")
        refusals.check_text(caption, params.get("caption_entities", []), refusals.MAX_CAPTION)
        if not isinstance(upload, Upload):
            return self._send_again(params, "document", dict)
        require(upload.content, bad_request("file must be non-empty"))
        file_id = f"file{len(self.calls)}"
        document = {"file_id": file_id, "file_unique_id": file_id, "file_name": upload.name}
        message = self._send(params, {"document": document} | ({"caption": caption} if caption else {}))
        message.content = upload.content
        return message.fields

    def _do_send_message_draft(self, params: dict) -> bool:
        require(self._chat(params)["type"] == "private", refusals.NO_DRAFTS)
        require(params.get("draft_id"), bad_request("RANDOM_ID_INVALID"))
        refusals.check_text(params.get("text", ""), params.get("entities", []))
        return True

    def _do_send_chat_action(self, params: dict) -> bool:
        return bool(self._chat(params))

    def _do_edit_message_text(self, params: dict) -> dict:
        return self._edit(params, _text(params) | _keyboard(params), {"text", "entities", "reply_markup"})

    def _do_edit_message_reply_markup(self, params: dict) -> dict:
        return self._edit(params, _keyboard(params), {"reply_markup"})

    def _do_delete_message(self, params: dict) -> bool:
        del self.chats[params["chat_id"]][self._message(params, "delete").id]
        return True

    def _do_set_message_reaction(self, params: dict) -> bool:
        return bool(self._message(params, "react"))

    def _do_answer_callback_query(self, params: dict) -> bool:
        require(len(params.get("text", "")) <= 200, bad_request("MESSAGE_TOO_LONG"))
        return True

    def _chat(self, params: dict) -> dict:
        chat_id = params["chat_id"]
        require(chat_id in self._known_chats, refusals.NO_CHAT)
        require(not (chat_id in self._people and self._people[chat_id].blocked_the_bot), refusals.BLOCKED)
        return self._known_chats[chat_id]

    def _message(self, params: dict, verb: str) -> Message:
        message = self.chats[self._chat(params)["id"]].get(params["message_id"])
        require(message, bad_request(f"message to {verb} not found"))
        return message

    def _send(self, params: dict, content: dict) -> Message:
        chat = self._chat(params)
        history = self.chats[chat["id"]]
        fields = {"from": self.me, "chat": chat} | content | _keyboard(params)
        if thread := params.get("message_thread_id"):
            in_topics = (message.fields for message in history.values() if message.fields.get("is_topic_message"))
            require(any(other["message_thread_id"] == thread for other in in_topics), refusals.NO_THREAD)
            require(thread not in self.closed_topics, refusals.TOPIC_CLOSED)
            fields |= {"message_thread_id": thread, "is_topic_message": True}
        reply = params.get("reply_parameters") or params | {"message_id": params.get("reply_to_message_id")}
        if target := history.get(reply["message_id"]):
            fields["reply_to_message"] = {key: item for key, item in target.fields.items() if key != "reply_to_message"}
        else:
            require(not reply["message_id"] or reply.get("allow_sending_without_reply"), refusals.NO_REPLY_TARGET)
        return self.post(fields)

    def _edit(self, params: dict, new: dict, replaced: set[str]) -> dict:
        message = self._message(params, "edit")
        require(message.fields["from"] == self.me, bad_request("message can't be edited"))
        edited = {key: value for key, value in message.fields.items() if key not in replaced} | new
        require(edited != message.fields, refusals.NOT_MODIFIED)
        message.fields = edited | {"edit_date": int(time.time())}
        return message.fields


def _text(params: dict) -> dict:
    text, entities = params.get("text", ""), params.get("entities", [])
    require("parse_mode" not in params, bad_request("can't parse entities: this server takes entities, not markup"))
    require(text.strip(), refusals.EMPTY_TEXT)
    refusals.check_text(text, entities)
    if not entities:
        return {"text": text.strip()}
    return {"text": text, "entities": entities[: refusals.MAX_ENTITIES]}


def _keyboard(params: dict) -> dict:
    markup = params.get("reply_markup", {})
    refusals.check_keyboard(markup)
    return {"reply_markup": markup} if markup.get("inline_keyboard") else {}


async def _read_params(request: web.Request) -> dict:
    if request.content_type == "application/json":
        return await request.json()
    form = {**request.query, **await request.post()}
    params = {}
    for key, value in form.items():
        if isinstance(value, str):
            params[key] = value if key in _STRINGS else json.loads(value)
    for kind in ("document", "photo", "voice"):
        if file := form.get(params.get(kind, "").removeprefix("attach://")):
            with file.file:
                params[kind] = Upload(file.filename, file.file.read())
    return params
