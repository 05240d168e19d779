"""`/retry`, `/stop` and `/why`: commands about the last answer."""

from bot.chat.buttons import StaleError, numbers
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature
from bot.chat.formatting import dated, shorten
from bot.chat.reply import answer
from bot.errors import UsageError
from bot.locales import N_, _, ngettext
from bot.screen import Button
from memory import Entry, Memory, Record, Turn

LOOK_BACK = 50  # turns
BEST = 5  # memories on the first screen of /why
REST_A_PAGE = 10
RANKED = 100
QUERY_CHARS = 400


async def retry(chat: Chat, _arguments: str) -> None:
    asked, replies = await chat.memory.conversations.last_exchange(chat.thread)
    if not asked or (asked[-1].sender != chat.sender and not await chat.is_admin()):
        raise UsageError(_("There is nothing to answer again."))
    await answer(chat, asked, replacing=[turn for turn in replies if turn.answers])  # a person's words stay


async def retry_pressed(chat: Chat, arguments: str) -> None:
    last = await chat.memory.recent(1, chat.thread)
    if not last or ([last[0].id] != numbers(arguments) and last[0].answers != chat.incoming.origin):
        raise StaleError
    await chat.screen.retire_buttons()
    await retry(chat, "")


async def stop(chat: Chat, _arguments: str) -> None:
    """Confirm it. The command's arrival has already ended the answer that was under way."""
    await chat.say(_("Stopped."))


async def why(chat: Chat, _arguments: str) -> None:
    turns = await chat.memory.recent(LOOK_BACK, chat.thread)
    reply = next((turn for turn in reversed(turns) if turn.answers), None)
    if not reply:
        raise UsageError(_("I have not answered anything in this conversation yet."))
    await _explain(chat, reply, 0)


async def why_pressed(chat: Chat, arguments: str) -> None:
    number, page = numbers(arguments, 2)
    if not (found := await chat.memory.conversations.turns([number])):
        raise StaleError
    await _explain(chat, found[0], page)


async def _explain(chat: Chat, reply: Turn, page: int) -> None:
    """Show the memories behind a reply. Page 0 holds the best few, and the later pages the rest."""
    records = await _best_first(chat.memory, reply)
    if not records:
        return await chat.say(_("For my last answer I used only this conversation, and no older memories."))
    rest = records[BEST:]
    buttons = []
    if page and rest:
        head = _("I also had these in mind:")
        shown = rest[(page - 1) * REST_A_PAGE : page * REST_A_PAGE]
        buttons.append(Button(_("‹ Back"), f"why {reply.id} {page - 1}"))
        if len(rest) > page * REST_A_PAGE:
            buttons.append(Button(_("More ›"), f"why {reply.id} {page + 1}"))
    else:
        head = _("What I remembered for that answer, the most relevant first:")
        shown = records[:BEST]
        if rest:
            more = ngettext("Show {count} more memory", "Show {count} more memories", len(rest))
            buttons.append(Button(more.format(count=len(rest)), f"why {reply.id} 1"))
    lines = [dated(chat.memory, record, chat.zone) for record in shown]
    await chat.say("\n".join([head, "", *lines]), buttons, in_place=True)


async def _best_first(memory: Memory, reply: Turn) -> list[Record]:
    """Sort what the model was shown by how close it is to the question and the answer."""
    if not (records := await memory.conversations.shown(reply.shown)):
        return []
    asked = await memory.conversations.turns({reply.exchange} - {reply.id})
    words = "\n".join(shorten(turn.text, QUERY_CHARS) for turn in (*asked, reply))
    places: dict[tuple[type, int], int] = {}
    for place, hit in enumerate(await memory.search(words, limit=RANKED, events=True)):
        places.setdefault((type(hit.source), hit.source.id), place)
    return sorted(records, key=lambda each: (places.get((type(each), each.id), RANKED), isinstance(each, Entry)))


FEATURE = Feature(
    commands=[
        Command("retry", retry, N_("Answer again")),
        Command("stop", stop, N_("Stop the current answer")),
        Command("why", why, N_("The memories behind my answer")),
    ],
    buttons=[ButtonHandler("retry", retry_pressed), ButtonHandler("why", why_pressed)],
)
