from __future__ import annotations

from typing import TYPE_CHECKING

from bot.cli.shell import printable, with_app

if TYPE_CHECKING:
    from bot.app import App


def users() -> None:
    """List who has access or a memory, and what they have spent this month."""
    with_app(_users)


async def _users(app: App) -> None:
    from bot.accounts.access import Rank
    from bot.features.knowledge import memories_of_people

    known = dict.fromkeys(await memories_of_people(app.memories), ("none", ""))
    for member in await app.access.members():
        known[str(member.id)] = ("none" if member.rank is Rank.STRANGER else member.rank, member.name)
    for group in await app.groups.all():
        known[group.memory_id] = ("none" if group.revoked else "group", group.title)
    print(f"{'USER':<16} {'ACCESS':<7} {'TOKENS':>12} {'COST':>10}  NAME")
    for user, (access, name) in known.items():
        spent = (await app.ledger.this_month(user)).total
        print(f"{user:<16} {access:<7} {spent.tokens:>12,} {f'${spent.cost:,.4f}':>10}  {printable(name)}".rstrip())
