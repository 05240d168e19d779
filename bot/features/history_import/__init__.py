"""A history export that is sent to the bot."""

import asyncio

from bot.chat.buttons import StaleError
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Feature, Who
from bot.chat.formatting import listed
from bot.chat.services import INDEX
from bot.common.learning import BACKLOGS, RECENT_MONTHS, months_ago, price
from bot.errors import UsageError
from bot.locales import _, ngettext, number
from bot.media.documents import first_words
from bot.queue.incoming import Attachment, Incoming
from bot.screen import Button
from bot.storage.scratch import scratch_folder
from memory import ImportReport, InputError, Turn, import_file, is_export


async def import_upload(chat: Chat, message: Incoming, _attachment: Attachment, data: bytes) -> list[Turn] | None:
    """Import the file if it is an export, and report on it. Return None for any other file."""
    # An export carries entries and instructions, so only the person's own upload is taken for one.
    if message.forwarded_from or chat.in_group or (await chat.conversation()).private:
        return None
    memories, jobs = chat.services.memories, chat.services.jobs

    def progress(done: int, total: int) -> None:
        chat.screen.progress(_("Importing… {percent}%").format(percent=100 * done // max(1, total)))

    with scratch_folder(chat.services.settings.data_dir) as folder:
        path, me = folder / "upload", str(chat.incoming.person.id)
        await asyncio.to_thread(path.write_bytes, data)
        if not await asyncio.to_thread(is_export, path, scratch=folder):
            return None
        try:
            report = await import_file(
                path, memories, user=chat.memory.id, me=me, progress=progress, index=False, scratch=folder
            )
        except InputError as error:
            raise UsageError(_("I could not import that file.") + f"\n{error}") from None
    await chat.services.features.schedule_jobs(jobs, chat.memory)
    await jobs.schedule(chat.memory.id, INDEX, chat.now)
    await chat.unless_stopped(chat.memory.update_index(words_only=True))
    await _report(chat, report)
    await chat.memory.messages.link_all([message.origin, *chat.screen.take_sent()], import_id=report.import_id)
    return []


async def _report(chat: Chat, report: ImportReport) -> None:
    """Say what came in, and offer to learn from it at a stated price."""
    lines = _totals(report)
    if report.first_text:
        lines.append(_("It begins: “{words}”").format(words=first_words(report.first_text)))
    lines += [*report.faults, _("You can ask me about any of it already.")]
    buttons: list[list[Button]] = []
    recent = ngettext("Learn from the last {count} month", "Learn from the last {count} months", RECENT_MONTHS)
    labels = {None: _("Learn from all of it"), RECENT_MONTHS: recent.format(count=RECENT_MONTHS)}
    for kind, months in BACKLOGS.items():
        estimate = await chat.memory.estimate(backlog=True, since=months_ago(chat.now, months))
        if estimate.turns:
            if not buttons:
                lines += ["", _("I can also read it through and add the facts to /memory. That costs the bot's owner:")]
            tokens = ngettext("about {count} token", "about {count} tokens", estimate.tokens)
            cost = f"{price(chat.services.models.memory, estimate)} ({tokens.format(count=number(estimate.tokens))})"
            lines.append(f"• {labels[months]}: {cost}")
            buttons.append([Button(labels[months], f"learn {kind}")])
    if report.import_id:
        buttons.append([Button(_("Undo the import"), f"unimport {report.import_id}")])
    await chat.say("\n".join(lines), *buttons)


def _totals(report: ImportReport) -> list[str]:
    turns, talks, facts, skipped = report.turns, report.conversations, report.entries, sum(report.skipped.values())
    amounts = listed(
        (turns, ngettext("{count} message", "{count} messages", turns)),
        (talks, ngettext("{count} conversation", "{count} conversations", talks)),
        (facts, ngettext("{count} fact", "{count} facts", facts)),
    )
    left_out = listed((skipped, ngettext("{count} item was left out.", "{count} items were left out.", skipped)))
    imported = _("Imported: {amounts}.").format(amounts=amounts) if amounts else _("There was nothing new to import.")
    return [imported, *filter(None, [left_out])]


async def learn(chat: Chat, arguments: str) -> None:
    if arguments not in BACKLOGS:
        raise StaleError
    await chat.services.jobs.schedule(chat.memory.id, arguments, chat.now)
    await chat.say(_("I am reading your history, and will tell you when I am done."))


FEATURE = Feature(buttons=[ButtonHandler("learn", learn, Who.PRIVATE_CHAT)], read_file=import_upload)
