"""Who is in a group: what updates tell of it, and what Telegram answers when asked."""

from dataclasses import dataclass
from typing import Any

from aiogram.methods import GetChatMemberCount, TelegramMethod
from aiogram.types import Update

from bot.channels.telegram.sender import NotAllowedError, RefusedError, Sender
from bot.screen import Membership

_NOT_A_MEMBER = ("not_participant", "member not found")


class GetRawMember(TelegramMethod[dict[str, Any]]):
    """Only the status is needed, so a change in Telegram's list of rights must not hide it."""

    __returning__ = dict[str, Any]
    __api_method__ = "getChatMember"

    chat_id: int
    user_id: int


@dataclass(frozen=True, slots=True)
class Departure:
    chat: int
    person: int  # it may be the bot


def departure_in(update: Update) -> Departure | None:
    """A large group sends no service message, and only a bot that is an admin gets `chat_member`."""
    if update.message and update.message.left_chat_member:
        return Departure(update.message.chat.id, update.message.left_chat_member.id)
    if change := update.chat_member or update.my_chat_member:
        member = change.new_chat_member
        if not _is_inside(member.model_dump()):
            return Departure(change.chat.id, member.user.id)
    return None


async def ask_membership(sender: Sender, chat: int, person: int) -> Membership:
    """Telegram is only sure to name a member to a bot that is an admin. Any bot may ask for the group's size."""
    try:
        if member := await sender.retry_until_sent(chat, GetRawMember(chat_id=chat, user_id=person), paced=False):
            return Membership(is_member=_is_inside(member))
    except RefusedError as error:
        if any(words in error.description for words in _NOT_A_MEMBER):
            return Membership(is_member=False)
    try:
        return Membership(members=await sender.retry_until_sent(chat, GetChatMemberCount(chat_id=chat), paced=False))
    except NotAllowedError:  # the bot was removed, or the group is gone
        return Membership(is_member=False)
    except RefusedError:
        return Membership()


def _is_inside(member: dict[str, Any]) -> bool:
    return member.get("status") not in ("left", "kicked") and member.get("is_member") is not False
