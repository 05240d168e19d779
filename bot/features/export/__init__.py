"""`/export`: everything that the bot holds about a person, as a file."""

import asyncio
import json

from babel.numbers import get_decimal_symbol

from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature
from bot.chat.services import DAMAGE, Services
from bot.locales import N_, _
from bot.media.csv_export import csv_file
from bot.queue.incoming import is_person
from bot.screen import Button
from memory import DamagedError, Memory, export_json, export_member, export_vault, zip_vault


async def export(chat: Chat, arguments: str) -> None:
    services = chat.services
    name = f"mnemogram-{chat.now.astimezone(chat.zone):%Y-%m-%d}"
    if chat.sender and not await chat.is_admin():
        mine = await export_member(chat.memory, chat.sender)
        return await chat.screen.send_file(f"{name}.json", json.dumps(mine, ensure_ascii=False, indent=1).encode())
    if arguments.lower() == "obsidian":
        vault = await asyncio.to_thread(zip_vault, await export_vault(chat.memory))
        return await chat.screen.send_file(f"{name}-vault.zip", vault)
    if arguments.lower() == "csv":
        events = await export_events(chat.memory, decimal_comma=get_decimal_symbol(chat.locale) == ",")
        return await chat.screen.send_file(f"{name}-events.csv", events)
    everything = await export_everything(chat.memory, services)
    await chat.screen.send_file(f"{name}.json", everything.encode())
    text = _(
        "This file is a copy of everything I hold. Keep it safe: send it to me or another Mnemogram bot to restore it."
    )
    damaged = await services.jobs.holders(DAMAGE)
    if any(group.memory_id in damaged for group in await services.groups.of_person(chat.memory.id)):
        text = _("That is all that I can read. A group's memory is damaged, so your words in it are missing.")
    table = [Button(_("Spending and events for Excel"), "export csv")] if await chat.memory.events.months() else []
    await chat.say(text, table, [Button(_("Notes for the Obsidian app"), "export obsidian")])


async def export_events(memory: Memory, *, decimal_comma: bool = False) -> bytes:
    rows = []
    for event in await memory.events.between():
        amount = None if event.amount is None else float(event.amount)
        rows.append((event.on, event.text, amount, event.unit, ", ".join(event.tags), event.about))
    return csv_file([("date", "text", "amount", "unit", "tags", "about"), *rows], decimal_comma=decimal_comma)


async def export_everything(memory: Memory, services: Services) -> str:
    """Return the JSON export, with what is held about the person outside their own memory."""
    inbox = services.inbox
    parts = []
    for group in await services.groups.of_person(memory.id):
        try:
            async with services.memories.open(group.memory_id) as shared:
                parts.append({"title": group.title, **await export_member(shared, memory.id)})
        except DamagedError:
            parts.append({"title": group.title, "damaged": True})
    rows = [row for row in (*await inbox.aside(memory.id), *await inbox.waiting(memory.id)) if not row.incoming.command]
    unanswered = [row.incoming.model_dump(mode="json", include={"at", "text", "quote"}) for row in rows]
    name = (await services.access.member(int(memory.id))).name if is_person(memory.id) else ""
    return await export_json(memory, extra={"name": name, "groups": parts, "unanswered": unanswered})


FEATURE = Feature(
    commands=[Command("export", export, N_("Download everything that I hold"))],
    buttons=[ButtonHandler("export", export)],
)
