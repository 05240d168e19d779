"""Spending, access, and the owner's view of clients."""

from bot.accounts.access import INVITATION_LASTS, Rank, find_member
from bot.accounts.usage import Spending
from bot.chat import pending_input
from bot.chat.context import Chat
from bot.chat.feature import Command, Feature, Who
from bot.chat.formatting import key_label, title, topic_label
from bot.errors import UsageError
from bot.llm.messages import Usage
from bot.locales import N_, _, ngettext, number
from bot.media.csv_export import csv_file
from bot.screen import Notice


async def usage(chat: Chat, _arguments: str) -> None:
    ledger, access, settings = chat.services.ledger, chat.services.access, chat.services.settings
    mine = chat.memory.id
    sections = {_("Today"): await ledger.today(mine), _("This month"): await ledger.this_month(mine)}
    limits = [_("The bot's owner pays the AI provider for this. Text is counted in tokens: one is about a short word.")]
    if settings.daily_tokens:
        limits.append(_("Your daily limit: {limit}").format(limit=_tokens(settings.daily_tokens)))
    if not chat.in_group and (await access.member(chat.incoming.person.id)).rank is Rank.ADMIN:
        sections[_("The whole bot, this month")] = await ledger.this_month()
        if settings.monthly_budget:
            limits.append(_("Monthly budget: {limit}").format(limit=f"${settings.monthly_budget:,.2f}"))
    if not chat.services.models.chat.prices.known:
        limits.append(_("This model's price is not known, so its cost is not counted."))
    text = "\n\n".join([*(f"{heading}\n{_spent(spent)}" for heading, spent in sections.items()), "\n".join(limits)])
    await chat.screen.show(Notice(text.strip(), headings=frozenset(sections)))


async def invite(chat: Chat, _arguments: str) -> None:
    channel = chat.services.notifier.channel
    assert channel
    link = channel.invitation_link(await chat.services.access.invite())
    text = ngettext(
        "Send this link to the person you want to invite. It works once, within {count} day.",
        "Send this link to the person you want to invite. It works once, within {count} days.",
        INVITATION_LASTS.days,
    ).format(count=INVITATION_LASTS.days)
    await chat.say(f"{text} {_('They get a memory of their own, and cannot see yours.')}\n{link}")


async def users(chat: Chat, _arguments: str) -> None:
    services = chat.services
    ranks = {Rank.ADMIN: _("admin"), Rank.USER: _("user"), Rank.STRANGER: _("no access")}

    async def line(memory_id: str, telegram_id: int, name: str, rank: str) -> str:
        spent = await services.ledger.this_month(memory_id)
        return f"{telegram_id} {name} ({rank}): {_amount(spent.total)}"

    lines = [await line(str(each.id), each.id, each.name, ranks[each.rank]) for each in await services.access.members()]
    for group in await services.groups.all():
        rank = ranks[Rank.STRANGER] if group.revoked else _("group")
        lines.append(await line(group.memory_id, group.chat, group.title, rank))
    head = _("Who uses the bot, with their Telegram ID and this month's cost:")
    await chat.say("\n".join([head, *lines, "", _("To take someone's access away, tap /revoke.")]))


async def revoke(chat: Chat, arguments: str) -> None:
    access, groups = chat.services.access, chat.services.groups
    if not arguments:
        lines = [f"{each.id} {each.name}" for each in await access.members() if each.rank is Rank.USER]
        lines += [f"{each.chat} {each.title}" for each in await groups.all() if not each.revoked]
        if not lines:
            raise UsageError(_("There is nobody to remove: you have not let anyone else in."))
        question = _("Whose access should I take away? Send the number next to their name.")
        return await pending_input.ask_for_arguments(chat, "\n".join([question, *lines]), "revoke")
    if group := next((each for each in await groups.all() if str(each.chat) == arguments), None):
        await groups.revoke(group.chat)
        name = group.title
    else:
        member = await find_member(access, arguments)
        if member.rank is Rank.ADMIN:
            raise UsageError(_("An admin cannot be revoked here. The owner sets them in ADMIN_USERS."))
        await access.revoke(member.id)
        name = member.name or str(member.id)
    await chat.say(_("{name} no longer has access. Their memory is kept.").format(name=name))


async def clients(chat: Chat, arguments: str) -> None:
    """Show one client's profile, or send everyone's as CSV."""
    access, memories = chat.services.access, chat.services.memories
    if not chat.services.settings.owner_can_read:
        raise UsageError(_("Profiles are private here. The owner can change that with OWNER_CAN_READ."))
    table, lines = [["id", "name", "topic", "field", "value", "date"]], []
    for member in [await find_member(access, arguments)] if arguments else await access.members():
        if not await memories.exists(str(member.id)):
            continue
        async with memories.open(str(member.id)) as memory:
            entries = [each for each in await memory.facts.visible() if not each.secret]
        for entry in sorted(entries, key=lambda each: (each.topic, each.key)):
            lines.append(f"• {title(memory, entry)}: {entry.value}")
            cells = (member.name, topic_label(memory, entry.topic), key_label(memory, entry), entry.value or "")
            table.append([str(member.id), *cells, f"{entry.said_at:%Y-%m-%d}"])
    if arguments:
        return await chat.say("\n".join(lines) or _("This profile is empty."))
    await chat.screen.send_file("clients.csv", csv_file(table))
    await chat.say(_("To read one profile here: /clients and a number from /users"))


def _spent(spent: Spending) -> str:
    return _("Answering: {chat}\nRemembering: {memory}").format(chat=_amount(spent.chat), memory=_amount(spent.memory))


def _amount(used: Usage) -> str:
    return f"${used.cost:,.4f} ({_tokens(used.tokens)})"


def _tokens(count: int) -> str:
    return ngettext("{count} token", "{count} tokens", count).format(count=number(count))


FEATURE = Feature(
    commands=[
        Command("usage", usage, N_("See what my answers cost")),
        Command("invite", invite, N_("Invite one person"), Who.BOT_ADMIN),
        Command("users", users, N_("List who has access"), Who.BOT_ADMIN),
        Command("revoke", revoke, N_("Take access away"), Who.BOT_ADMIN),
        Command(
            "clients",
            clients,
            N_("Read clients' profiles"),
            Who.BOT_ADMIN,
            is_listed=lambda services: services.settings.owner_can_read,
        ),
    ]
)
