"""Someone with a phone, in a private chat with the bot."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tests.fakes.refusals import utf16_length
from tests.fakes.server import PATIENCE

if TYPE_CHECKING:
    from tests.fakes.telegram import FakeTelegram


@dataclass(eq=False)
class Message:
    """A message in a chat. Edits change it in place."""

    fields: dict  # as the Bot API spells them
    content: bytes | None = None  # of a document

    @property
    def id(self) -> int:
        return self.fields["message_id"]

    @property
    def text(self) -> str:
        return self.fields.get("text") or self.fields.get("caption", "")

    @property
    def entities(self) -> list[dict]:
        return self.fields.get("entities", [])

    @property
    def buttons(self) -> dict[str, str | None]:
        """Each label's callback data, in reading order."""
        return {button["text"]: button.get("callback_data") for button in self.keyboard}

    @property
    def keyboard(self) -> list[dict]:
        return [button for row in self.fields.get("reply_markup", {}).get("inline_keyboard", []) for button in row]


class Person:
    def __init__(self, telegram: "FakeTelegram", user: dict) -> None:
        self.id: int = user["id"]
        self.user = user
        self.chat = {"type": "private"} | {key: user[key] for key in ("id", "first_name", "username") if key in user}
        self.blocked_the_bot = False
        self._telegram = telegram
        self._last_read = 0

    @property
    def received(self) -> list[Message]:
        """The bot's messages as the chat shows them now."""
        return [message for message in self._telegram.chats[self.id].values() if message.fields["from"]["is_bot"]]

    @property
    def unread(self) -> list[Message]:
        return [message for message in self.received if message.id > self._last_read]

    @property
    def drafts(self) -> list[dict]:
        """The parameters of every draft shown in this chat."""
        calls = self._telegram.calls_to("sendMessageDraft")
        return [call.params for call in calls if call.params["chat_id"] == self.id and not call.refusal]

    def say(self, text: str | None = None, *, reply_to: Message | None = None, **fields: object) -> Message:
        """Send a message. `fields` are the Bot API's own, such as `date`, `quote`, `sticker` or a group's `chat`."""
        if reply_to:
            fields["reply_to_message"] = reply_to.fields
        message = self._telegram.post({"from": self.user, "chat": self.chat} | _typed(text) | fields)
        self._telegram.push(message=message.fields)
        return message

    def edit(self, message: Message, text: str) -> None:
        message.fields.pop("entities", None)
        message.fields |= _typed(text) | {"edit_date": int(self._telegram.now())}
        self._telegram.push(edited_message=message.fields)

    def forward(self, text: str, sender_name: str, **fields: object) -> Message:
        origin = {"type": "hidden_user", "sender_user_name": sender_name, "date": int(self._telegram.now())}
        return self.say(text, forward_origin=origin, **fields)

    def leave(self, group: dict, *, announced: bool = True) -> None:
        """A large group does not announce it."""
        self._telegram.departed.add((group["id"], self.id))
        if announced:
            self.say(chat=group, left_chat_member=self.user)

    def join(self, group: dict) -> None:
        self._telegram.departed.discard((group["id"], self.id))
        self.say(chat=group, new_chat_members=[self.user])

    def press(self, message: Message, button: int | str = 0, *, data: str | None = None) -> str:
        """Press a button, by position or label, or send any `data`, as a client can. Returns the query's id."""
        if data is None:
            data = message.buttons[button] if isinstance(button, str) else message.keyboard[button]["callback_data"]
        query = {"id": str(self._telegram.next_update_id), "from": self.user, "chat_instance": str(self.id)}
        self._telegram.push(callback_query=query | {"message": message.fields, "data": data})
        return query["id"]

    def stop_generation(self) -> None:
        """Press the stop button of the latest draft."""
        draft = self.drafts[-1]
        assert draft.get("can_stop"), "the draft has no stop button"
        stopped = {key: draft[key] for key in ("draft_id", "message_thread_id") if key in draft}
        self._telegram.push(stopped_message_generation={"chat": self.chat} | stopped)

    async def reply(self, within: float = PATIENCE) -> Message:
        """The bot's next unread message."""
        try:
            message = (await self._telegram.until(lambda: self.unread, within))[0]
        except TimeoutError:
            last = [(call.method, call.refusal) for call in self._telegram.calls[-5:]]
            raise TimeoutError(f"no reply to {self.id} in {within} s; the last calls were {last}") from None
        self._last_read = message.id
        return message

    async def ask(self, text: str, within: float = PATIENCE, **fields: object) -> Message:
        self.say(text, **fields)
        return await self.reply(within)


def _typed(text: str | None) -> dict:
    if text is None:
        return {}
    if not text.startswith("/"):
        return {"text": text}
    return {"text": text, "entities": [{"type": "bot_command", "offset": 0, "length": utf16_length(text.split()[0])}]}
