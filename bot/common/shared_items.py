"""Reads and changes the linked group's lists and plans, for the tools of a private chat."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.chat.context import Chat
from bot.chat.formatting import topic_label
from bot.chat.tools import Outcome, ToolContext
from bot.common.linked_group import LinkedGroup, linked_group
from bot.common.list_changes import follow_plans_soon, note_change
from bot.errors import UsageError
from bot.locales import _
from memory import Entry, SharedItem, is_list, is_same_topic


async def read_shared(chat: Chat, topic: str) -> str:
    """The linked group's list or plans of that name, or nothing. Their history stays in the group."""
    async with linked_group(chat) as group:
        entries = await group.memory.sharing.entries() if group else []
    lines = [
        f"- {entry.key}: {entry.value} ({entry.about}, {entry.said_at.astimezone(chat.zone).date()})"
        for entry in entries
        if is_same_topic(entry.topic, topic)
    ]
    return "\n".join(["Shared with the group:", *lines]) if lines else ""


async def draft(context: ToolContext, topic: str, key: str, value: str) -> SharedItem:
    async with _group_for(context) as group:
        return await group.memory.sharing.draft(topic, key, value, context.asked, context.chat.memory.id)


async def add(context: ToolContext, topic: str, key: str, value: str) -> Outcome:
    chat, item = context.chat, await draft(context, topic, key, value)
    if not (item.is_named or context.approved):
        raise UsageError("The user has not named that item.")
    async with _group_for(context) as group:
        own = [turn for turn in context.asked if turn.is_own_words]
        holding = [turn for turn in own if item.text.casefold() in turn.text.casefold()]
        asked = (holding or own or context.asked)[-1]
        await chat.memory.sharing.note_shared(asked, item)
        entry = await group.memory.sharing.add(item, asked, sender=chat.memory.id, name=chat.incoming.person.name)
        is_new = (entry.sender, entry.at) == (chat.memory.id, asked.at)
        await note_change(chat, group.memory.id, entry, asked, is_new=is_new)
        if not is_list(entry.topic):
            await follow_plans_soon(chat.services.jobs, group.memory)
    return Outcome(f"Done. The group's {item.topic} has: {item.text}" if is_new else "The group has that already.")


async def find(context: ToolContext, topic: str, key: str) -> Entry:
    async with _group_for(context) as group:
        if entry := await group.memory.sharing.find(topic, key, context.chat.memory.id):
            return entry
    raise UsageError("The group has no such item, or it is another member's plan.")


async def tick_off(context: ToolContext, topic: str, key: str) -> Outcome:
    entry = await find(context, topic, key)
    async with _group_for(context) as group:
        ticked = await group.memory.tick_off(entry)
        await note_change(context.chat, group.memory.id, ticked, context.asked[-1])
        if entry.due:
            await follow_plans_soon(context.chat.services.jobs, group.memory)
    return Outcome("Done.")


async def describe_adding(chat: Chat, topic: str, key: str, value: str) -> str:
    async with linked_group(chat) as group:
        if not group:  # the link ended a moment ago, so a tap will do nothing
            return value
        item = await group.memory.sharing.draft(topic, key, value, (), chat.memory.id)
    question = _("Add to “{topic}” in “{group}”, for all its members to see: {text}")
    return question.format(topic=topic_label(chat.memory, item.topic), group=group.title, text=item.text)


async def describe_tick(chat: Chat, topic: str, key: str) -> str:
    async with linked_group(chat) as group:
        entry = await group.memory.sharing.find(topic, key, chat.memory.id) if group else None
    if not (group and entry):
        return key
    question = _("Remove from “{topic}” in “{group}”: {text}")
    return question.format(topic=topic_label(chat.memory, entry.topic), group=group.title, text=entry.value)


@asynccontextmanager
async def _group_for(context: ToolContext) -> AsyncIterator[LinkedGroup]:
    """A tap may come much later. It must not send the item to a group that was linked in between."""
    async with linked_group(context.chat) as group:
        if not group or (context.approved and group.since > context.asked[-1].at):
            raise UsageError("No group is linked. The user can link one by sending /share in it.")
        yield group
