"""A person's own edits of what is known: remembering, correcting, pinning and muting."""

from dataclasses import replace

from bot.chat import pending_input, undo
from bot.chat.buttons import StaleError, first_word, numbers
from bot.chat.context import Chat
from bot.chat.formatting import shorten
from bot.chat.undo import Undo
from bot.common.screens import check_text, mute_confirmation
from bot.errors import UsageError
from bot.features.memory_screen import browser
from bot.locales import _
from bot.screen import Button
from memory import Entry, Mention


async def remember(chat: Chat, arguments: str) -> None:
    text = arguments or (None if chat.incoming.quotes_another else chat.incoming.quote) or ""
    if (await chat.conversation()).private:
        raise UsageError(_("I keep nothing in private mode. End it with /private first."))
    if not text:
        question = _("What shall I remember? Write it in one message, such as “I am allergic to nuts”.")
        return await pending_input.ask_for_arguments(chat, question, "remember")
    check_text(chat, text)
    known = await chat.memory.facts.current()
    entry = await chat.memory.remember(
        f"{chat.incoming.person.name}: {text}" if chat.in_group else text, sender=chat.sender
    )
    secret = _("Kept. It looks like a password or a key, so I will bring it up only when you ask for it.")
    kept = secret if entry.secret else _("I will remember: “{text}”. It is pinned 📌 in /memory.").format(text=text)
    await chat.say(f"✅ {kept}", [] if entry in known else [await _undo_button(chat, entry)])
    messages = [chat.incoming.origin, *chat.screen.take_sent()]
    if not arguments and chat.incoming.replies_to:  # the note is a copy of that message
        messages.append(chat.incoming.replies_to)
    await chat.memory.messages.link_all(messages, entry=entry.id)


async def ask_correction(chat: Chat, arguments: str) -> None:
    entry = await _latest(chat, *numbers(arguments))
    question = _("I have: “{value}”. What should it say instead? Send me the new text.").format(value=_value(entry))
    await pending_input.ask(chat, f"{browser.full_title(chat, entry)}\n{question}", "entry", entry.id)


async def correct(chat: Chat, value: str, number: int) -> None:
    check_text(chat, value)
    before = await _latest(chat, number)
    corrected = await chat.memory.correct(before, value)
    done = _("Changed from “{old}” to “{new}”.").format(old=_value(before), new=_value(corrected))
    await browser.show_entry(chat, corrected.id, done=done, undo=await _undo_button(chat, corrected))


async def flag(chat: Chat, arguments: str) -> None:
    number, pinned, muted = numbers(arguments, 3)
    entry = await _latest(chat, number)
    if entry.id != number:
        raise StaleError
    flagged = await chat.memory.flag(entry, pinned=bool(pinned), muted=bool(muted))
    await chat.services.schedule_consolidation(chat.memory)  # which writes the summary again
    done = _("Saved.") if flagged.muted == entry.muted else mute_confirmation(muted=flagged.muted)
    await browser.show_entry(chat, flagged.id, done=done, undo=await _undo_button(chat, flagged))


async def set_mention(chat: Chat, arguments: str) -> None:
    number, choice = first_word(arguments)
    entry = await _latest(chat, *numbers(number))
    if str(entry.id) != number or choice not in (Mention.AUTO, Mention.ALWAYS, Mention.RELEVANT):
        raise StaleError
    if choice == Mention.AUTO:  # unlike `set_mention`, this leaves a sensitive fact sensitive
        changed = await chat.memory.flag(replace(entry, when_relevant=False), pinned=False, muted=False)
    else:
        changed = await chat.memory.set_mention(entry, Mention(choice))
    await chat.services.schedule_consolidation(chat.memory)  # which writes the summary again
    await browser.show_entry(chat, changed.id, done=_("Saved."), undo=await _undo_button(chat, changed))


class RevertEdit(Undo):
    """Takes back a person's own edit of an entry, unless the entry has changed again since."""

    entry: int  # the version that the edit made

    async def is_allowed(self, chat: Chat) -> bool:
        """In a group, a member may take back their own note."""
        *earlier, edit = await browser.history_of(chat, self.entry)
        return (not earlier and edit.sender == chat.sender) or await chat.is_admin()

    async def run(self, chat: Chat) -> None:
        *earlier, edit = await browser.history_of(chat, self.entry)
        if edit.id != self.entry:
            raise StaleError
        if not earlier:
            await chat.memory.correct(edit, None)
            return await chat.say(_("Undone."), in_place=True)
        before, latest = earlier[-1], edit
        async with chat.memory.transaction():
            if edit.value != before.value:  # so that the history calls the edit a mistake
                latest = await chat.memory.correct(edit, before.value)
            whole = replace(before, said_at=latest.said_at, muted=latest.muted)  # with its sources and its time
            await chat.memory.flag(whole, pinned=before.pinned, muted=before.muted)
        await chat.services.schedule_consolidation(chat.memory)
        await browser.show_entry(chat, self.entry, done=_("Undone."))


async def _latest(chat: Chat, number: int) -> Entry:
    return (await browser.history_of(chat, number))[-1]


def _value(entry: Entry) -> str:
    return shorten(entry.value or _("no longer true"))


async def _undo_button(chat: Chat, edit: Entry) -> Button:
    return await undo.offer_in_slot(chat.memory, RevertEdit(entry=edit.id), f"entry{edit.id}")
