"""Decides which updates go into the inbox, and puts them there before Telegram is told that they came."""

import asyncio
import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aiogram.methods import AnswerCallbackQuery, SendMessage, TelegramMethod
from aiogram.types import Message, Update, User
from cachetools import LRUCache

from bot.accounts.access import Rank
from bot.app import App
from bot.channels.telegram.decoding import decode_update
from bot.channels.telegram.membership import departure_in
from bot.channels.telegram.sender import RefusedError, Sender
from bot.channels.telegram.updates import addresses, fingerprint, read_update
from bot.common.erasure.confirmation import CONFIRM
from bot.features.sharing import LEFT, WAS_LINKED
from bot.locales import _, use_language
from bot.queue.batching import continues
from bot.queue.inbox import REMEMBER_FOR
from bot.queue.incoming import Address, Incoming, Interrupt, Person

MAX_BACKGROUND_CALLS = 100  # acknowledgements and short notices under way; more are dropped

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, app: App, sender: Sender, me: User) -> None:
        self._app = app
        self._sender = sender
        self._me = me
        self._background_calls: set[asyncio.Task[None]] = set()
        self._turned_away: LRUCache[int, bool] = LRUCache(10_000)

    async def take(self, raw_updates: Sequence[dict[str, Any]]) -> None:
        """Stores the updates that the bot will answer. If this raises, they must not be confirmed."""
        admitted: list[Incoming] = []
        for raw in raw_updates:
            try:
                update = decode_update(raw)
                incoming = read_update(update, self._me, self._app.clock())
            except Exception:  # one that cannot be read must not hold up the rest
                log.exception("An update could not be read")
                self._app.metrics.updates.labels("unreadable").inc()
                await self._report_unreadable(raw)
                continue
            if update.callback_query:
                self._call_in_background(0, AnswerCallbackQuery(callback_query_id=update.callback_query.id))
            await self._follow_migration(update.message)
            admitted += await self._follow_departure(update)
            message = update.message or update.edited_message
            if incoming and message:
                incoming = await self._admit_message(incoming, message, admitted)
            elif incoming:
                incoming = await self._admit_button(incoming)
            self._app.metrics.updates.labels("admitted" if incoming else "ignored").inc()
            if incoming:
                admitted.append(incoming)
        if admitted:
            await self._app.inbox.add(admitted)
        for lane in dict.fromkeys(incoming.memory for incoming in admitted):
            await self._app.storage.peers.announce(lane)

    async def _admit_message(
        self, incoming: Incoming, message: Message, admitted: Sequence[Incoming]
    ) -> Incoming | None:
        """The message as the inbox should hold it, or None. `admitted` came with it, and is not stored yet."""
        if incoming.edits_command and incoming.at - message.date >= REMEMBER_FOR:
            return None  # too old to tell from a reaction, and an edited command is not run anyway
        if incoming.address.is_group:
            if not await self._is_for_us(incoming, message, admitted):
                return None
            if incoming.edits and not incoming.is_move and await self._was_overheard(incoming, message, admitted):
                incoming = incoming.model_copy(update={"origin": incoming.edits, "edits": None})  # it adds the mention
        rank = await self._rank(incoming)
        memory_id = await self._memory_for(incoming, message.chat.title or "", rank)
        if not memory_id:
            if not incoming.edits:
                self._turn_away(incoming)
            return None
        changes: dict[str, object] = {"memory": memory_id, "fingerprint": fingerprint(message, self._sender.bot.token)}
        if incoming.command == "start":
            changes["text"] = ""  # an invitation is a secret
        client = await self._client_replied_to(incoming, message)
        if client and rank is Rank.ADMIN:
            changes |= {"memory": client, "relayed": True, "quote": None}
        elif client == memory_id and not incoming.edits:  # an edit begins no hand-off
            changes["to_person"] = True
        return incoming.model_copy(update=changes)

    async def _admit_button(self, incoming: Incoming) -> Incoming | None:
        """Any client can send any data, so a button must be for the memory of the chat where it was pressed."""
        if incoming.memory != await self._memory_for(incoming):
            return None
        if incoming.command == CONFIRM:  # whether it is still good is checked later: no memory is opened here
            return incoming.model_copy(update={"interrupts": Interrupt.DROP})
        return incoming

    async def _memory_for(self, incoming: Incoming, title: str = "", rank: Rank = Rank.STRANGER) -> str | None:
        """The memory of the chat, if the person may use it. Only a new message can enable a group."""
        access, person = self._app.access, incoming.person.id
        if incoming.address.is_group:
            return await access.enter_group(
                incoming.address.chat, title, person, Rank.STRANGER if incoming.edits else rank
            )
        return str(person) if person > 0 and await access.allows(str(person)) else None

    async def _rank(self, incoming: Incoming) -> Rank:
        if incoming.person.id < 0:
            return Rank.STRANGER
        invitation = incoming.text if incoming.command == "start" and not incoming.address.is_group else None
        return await self._app.access.meet(incoming.person, invitation)

    async def _is_for_us(self, incoming: Incoming, message: Message, admitted: Sequence[Incoming]) -> bool:
        """Only the first part of an album or a long paste holds the mention. That one waits in the inbox."""
        if addresses(message, self._me) or incoming.command in self._app.features.commands:
            return True
        if incoming.edits:
            return await self._came_before(incoming.edits, admitted)
        group = await self._app.groups.get(incoming.address.chat)
        waiting = [row.incoming for row in await self._app.inbox.waiting(group.memory_id)] if group else []
        theirs = [
            each
            for each in (*waiting, *admitted)
            if each.address == incoming.address and each.person.id == incoming.person.id
        ]
        return bool(theirs) and continues(theirs[-1], incoming)

    async def _came_before(self, origin: str, admitted: Sequence[Incoming]) -> bool:
        return any(each.origin == origin for each in admitted) or await self._app.inbox.has_seen(origin)

    async def _was_overheard(self, edit: Incoming, message: Message, admitted: Sequence[Incoming]) -> bool:
        """Whether the edited message was not meant for the bot when it was sent."""
        return edit.at - message.date < REMEMBER_FOR and not await self._came_before(edit.edits or "", admitted)

    async def _client_replied_to(self, incoming: Incoming, message: Message) -> str | None:
        if not (self._app.settings.hand_off and message.reply_to_message) or incoming.command:
            return None
        return await self._app.relays.client(incoming.address.chat, message.reply_to_message.message_id)

    async def _follow_migration(self, message: Message | None) -> None:
        if message and (message.migrate_to_chat_id or message.migrate_from_chat_id):
            old, new = message.migrate_from_chat_id or message.chat.id, message.migrate_to_chat_id or message.chat.id
            await self._app.groups.move(old, new)

    async def _follow_departure(self, update: Update) -> list[Incoming]:
        """Ends the links at once. Returns a note for the group's queue, where a `/share` of theirs may still wait."""
        departure = departure_in(update)
        if not (departure and (group := await self._app.groups.get(departure.chat))):
            return []
        if departure.person == self._me.id:
            await self._app.groups.links.end(memory_id=group.memory_id)
            return []
        had_link = await self._app.groups.links.note_departure(group.memory_id, departure.person)
        note = Incoming(
            origin=f"telegram:{self._me.id}:update:{update.update_id}",
            memory=group.memory_id,
            address=Address(chat=group.chat),
            person=Person(id=departure.person),
            at=self._app.clock(),
            command=LEFT,
            text=WAS_LINKED if had_link else "",
            pressed=True,
        )
        return [note]

    async def _report_unreadable(self, raw: Any) -> None:
        """Tells the sender, if at least the chat is known, and the message was for the bot."""
        match raw:
            case {"message": {"chat": {"id": int(chat)}}} if chat > 0:
                memory_id = str(chat)
            case {"message": {"chat": {"id": int(chat)}}} if f"@{self._me.username}".lower() in json.dumps(raw).lower():
                group = await self._app.groups.get(chat)
                memory_id = group.memory_id if group else str(chat)
            case _:
                return
        if await self._app.access.allows(memory_id):
            with use_language((await self._app.access.member(chat)).language):
                text = _("I could not read that message. Please send it again as plain text.")
            self._call_in_background(chat, SendMessage(chat_id=chat, text=text), retry=True)

    def _turn_away(self, incoming: Incoming) -> None:
        chat = incoming.address.chat
        if chat not in self._turned_away:
            self._turned_away[chat] = True
            with use_language(incoming.person.language):
                text = _("This bot is private. To ask its owner for access, give them your id: {id}")
            self._call_in_background(chat, SendMessage(chat_id=chat, text=text.format(id=incoming.person.id)))

    def _call_in_background(self, chat: int, method: TelegramMethod[Any], *, retry: bool = False) -> None:
        """Receiving must not wait for a call to Telegram."""
        send = self._sender.retry_until_sent if retry else self._sender.try_once

        async def call() -> None:
            with suppress(RefusedError):
                await send(chat, method)

        if len(self._background_calls) < MAX_BACKGROUND_CALLS:
            task = asyncio.create_task(call())
            self._background_calls.add(task)
            task.add_done_callback(self._background_calls.discard)
