"""The tools that keep lists and change entries at once. Where the guards are in doubt, the person is asked."""

from collections.abc import Sequence

from bot.chat.context import Chat
from bot.chat.formatting import topic_label
from bot.chat.tools import Flag, Outcome, Tool, ToolContext
from bot.common import shared_items
from bot.common.linked_group import GROUP, OWN
from bot.common.list_changes import note_change
from bot.locales import _
from memory import Role, Turn, UnconfirmedError, is_list, wording


class SetEntry(Tool):
    """Add to a list: a topic such as shopping_list or todo_list, a key per item. Set other facts only if asked."""

    topic: str
    key: str
    value: str
    shared: Flag = False

    async def needs_tap(self, context: ToolContext) -> bool:
        if _is_for_linked_group(self.shared, context.chat):
            return not (await shared_items.draft(context, self.topic, self.key, self.value)).is_named
        is_doubtful = await _is_doubtful(context.chat, self.topic, self.key, self.value, context.window)
        return is_doubtful and not self._was_suggested(context)

    async def describe(self, chat: Chat) -> str:
        if _is_for_linked_group(self.shared, chat):
            return await shared_items.describe_adding(chat, self.topic, self.key, self.value)
        text = _("Add to “{topic}”: {text}") if is_list(self.topic) else _("Remember under “{topic}”: {text}")
        key = self.key.replace("_", " ")
        item = self.value if key.casefold() in self.value.casefold() else f"{key}: {self.value}"
        return text.format(topic=topic_label(chat.memory, self.topic), text=item)

    async def run(self, context: ToolContext) -> Outcome:
        if _is_for_linked_group(self.shared, context.chat):
            return await shared_items.add(context, self.topic, self.key, self.value)
        confirmed = context.approved or self._was_suggested(context)
        await context.chat.memory.facts.propose(self.topic, self.key, self.value, context.window, confirmed=confirmed)
        return Outcome("Done.")

    def _was_suggested(self, context: ToolContext) -> bool:
        """Whether it is a list's item from the reply just before, as in "put those on the list", and no stranger's."""
        earlier = [turn for turn in context.window if turn.id < context.asked[0].id]
        if not (is_list(self.topic) and earlier and all(turn.is_own_words for turn in context.asked)):
            return False
        reply = earlier[-1]
        if reply.role is not Role.ASSISTANT or reply.foreign_sources:
            return False
        has_item = wording(reply.text).covers(wording(self.value))
        foreign, item = context.chat.foreign, f"{self.key} {self.value}"
        # A tool's description can have the model suggest an item in one answer, and add it in the next.
        return has_item and foreign.may_change(item, also_said=reply.text) and not foreign.has_supplied(item)


class RetractEntry(Tool):
    """Tick off a list item, or mark an entry as no longer true."""

    topic: str
    key: str
    shared: Flag = False

    async def needs_tap(self, context: ToolContext) -> bool:
        if _is_for_linked_group(self.shared, context.chat):
            item = await shared_items.find(context, self.topic, self.key)
            if context.chat.foreign.just_read - {GROUP}:  # reading the list itself is how the model finds the item
                return True
            return not context.chat.foreign.is_mentioned(f"{item.key} {item.label or ''} {item.value}")
        if context.chat.foreign.just_read:  # "What does the mail say about my allergy?" must not let the mail end it
            return True
        # To speak of an entry is enough to retract it, so only the messages being answered count.
        return await _is_doubtful(context.chat, self.topic, self.key, None, context.asked)

    async def describe(self, chat: Chat) -> str:
        if _is_for_linked_group(self.shared, chat):
            return await shared_items.describe_tick(chat, self.topic, self.key)
        topic = topic_label(chat.memory, self.topic)
        return _("Remove from “{topic}”: {text}").format(topic=topic, text=self.key.replace("_", " "))

    async def run(self, context: ToolContext) -> Outcome:
        if _is_for_linked_group(self.shared, context.chat):
            return await shared_items.tick_off(context, self.topic, self.key)
        chat, asked = context.chat, context.asked
        entry = await chat.memory.facts.propose(self.topic, self.key, None, asked, confirmed=context.approved)
        if is_list(entry.topic):
            await note_change(chat, OWN, entry, asked[-1])
        return Outcome("Done.")


def _is_for_linked_group(shared: bool, chat: Chat) -> bool:
    """In a group, its own lists are the shared ones."""
    return shared and not chat.in_group


async def _is_doubtful(chat: Chat, topic: str, key: str, value: str | None, turns: Sequence[Turn]) -> bool:
    try:
        await chat.memory.facts.judge(topic, key, value, turns)
    except UnconfirmedError:
        return True
    return False
