from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from bot.cli.shell import with_app

if TYPE_CHECKING:
    from bot.app import App


def doctor() -> None:
    """Try the token, the models and each feature; check the disk and the data. Exits 2 if anything needs mending."""
    if not with_app(_examine):
        raise typer.Exit(2)


async def _examine(app: App) -> bool:
    from bot.doctor import checks
    from memory import MnemogramError

    well = True
    async for subject, check in checks(app):
        try:
            finding = await check
            label, text = ("ok", finding) if isinstance(finding, str) else (finding.label, finding.text)
            print(f"{label:6}{subject}: {text}", flush=True)
        except MnemogramError as error:
            print(f"FAIL  {subject}: {error}", flush=True)
            well = False
    return well
