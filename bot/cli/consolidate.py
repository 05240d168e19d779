from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.shell import User, Yes, confirm, existing, progress_bar, say, with_app

if TYPE_CHECKING:
    from bot.app import App


def consolidate(
    user: User,
    yes: Yes = False,
    months: Annotated[
        int | None, typer.Option(min=1, help="Take imported and earlier turns of the last months only.")
    ] = None,
) -> None:
    """Learn from imported, skipped and pending turns, and draw events from earlier ones. Shows the cost first."""
    with_app(lambda app: _consolidate(app, user, yes, months))


async def _consolidate(app: App, user: str, yes: bool, months: int | None) -> None:
    from bot.common.learning import BudgetedModel, months_ago, price

    async with existing(app, user) as memory:
        since = months_ago(app.clock(), months)
        backlog = await memory.estimate(backlog=True, since=since)
        earlier = await memory.estimate(events_only=True, since=since)
        if backlog.turns or earlier.turns:
            await app.models.load()
            app.models.check_prices()
        if app.models.memory.is_small:
            earlier = replace(earlier, turns=0)  # their events wait for a larger model
        if not (backlog.turns or earlier.turns):
            return print("The profile is up to date.")
        for cost, work in ((backlog, ""), (earlier, "Drawing events from earlier conversations: ")):
            if cost.turns:
                say(
                    f"{work}{cost.turns:,} turns will take about {cost.calls:,} calls and {cost.tokens:,} tokens "
                    f"of {app.models.memory.name}: {price(app.models.memory, cost)}."
                )
        confirm("Go ahead?", yes)
        model = BudgetedModel(app, user, own_limit=False)
        skipped = 0
        if earlier.turns:  # first, so that a later correction finds the event that it replaces
            with progress_bar("Drawing events") as progress:
                report = await memory.consolidate(model, events_only=True, since=since, progress=progress)
            print(f"Read {report.done:,} earlier turns in {report.calls:,} calls: {len(report.events):,} events.")
            skipped += report.skipped
        if backlog.turns:
            with progress_bar("Consolidating") as progress:
                report = await memory.consolidate(
                    model, sitting_over=True, backlog=True, since=since, progress=progress
                )
            learned = f"{len(report.learned):,} changes, {len(report.events):,} events"
            print(f"Consolidated {report.done:,} turns in {report.calls:,} calls: {learned}.")
            skipped += report.skipped
        await memory.update_index()
    if skipped:
        say(f"{skipped:,} turns were skipped, as the model's replies were unusable. Run again to retry them.")
