"""The background pass that gives subjects and sensitivity to what was stored without them. It changes no wording."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from memory.consolidation.patch import Label, MemoryModel
from memory.consolidation.prompt import labelling_request
from memory.db.store import Store
from memory.db.tables.state import KEPT
from memory.discretion import Statement
from memory.pages.names import names_by_page, page_meant
from memory.pages.pages import Pages
from memory.profile import INSTRUCTIONS, is_list
from memory.records import Entry
from memory.refusals import Refusals, texts_of
from memory.visibility import visibility

AT_ONCE = 50  # statements, so that a request and its reply fit a window of 8,192 tokens
RETRY_AFTER = timedelta(days=1)
_FAILED_AT = f"{KEPT}labelling_failed_at"


async def label_some(store: Store, pages: Pages, model: MemoryModel, now: datetime) -> bool:
    """Make one call at most, and return whether more statements wait. An unusable reply pauses the pass for a day."""
    failed_at = await store.state.get(_FAILED_AT)
    if model.is_small or (failed_at and now - datetime.fromisoformat(failed_at) < RETRY_AFTER):
        return False
    epoch = await store.epoch()
    waiting = await _waiting(store)
    if not (statements := waiting[:AT_ONCE]):
        return False
    visible = await visibility(store)
    known = names_by_page(visible.filter(await store.logbook.current()))
    patch = await model.ask(labelling_request(statements, known))
    if patch.refused:
        await Refusals(store).note(await model.find_refused(texts_of(statements), []), epoch=epoch)
    async with store.transaction(epoch=epoch):
        if not patch.whole or patch.labels is None:
            await store.state.set(_FAILED_AT, now.isoformat())
            return False
        labels = {label.n: label for label in patch.labels}
        for number, statement in enumerate(statements, 1):
            await _apply(labels.get(number, Label(n=number)), statement, store, pages)
    return len(waiting) > AT_ONCE


async def _waiting(store: Store) -> list[Statement]:
    """Current facts first, then those that ended, then events. What a model may not read is left as it is."""
    latest = {entry.place: entry for entry in await store.logbook.unlabelled() if entry.value}
    entries = sorted(latest.values(), key=lambda entry: not entry.current)
    statements: list[Statement] = [*entries, *await store.events.unlabelled()]
    if not statements:
        return []
    visible = await visibility(store)
    return [each for each in visible.filter(statements) if not (each.secret or visible.refused.has(each))]


async def _apply(label: Label, statement: Statement, store: Store, pages: Pages) -> None:
    """It only adds labels, so what the user or a later consolidation has set meanwhile stays."""
    table = store.logbook if isinstance(statement, Entry) else store.events
    stored: Sequence[Statement] = await table.get([statement.id])
    if not stored or not stored[0].unlabelled:
        return
    statement, ids = stored[0], [statement.id]
    flags = {"sensitive": label.sensitive}
    subject = page_meant(label.subject, await store.logbook.current()) if label.subject else None
    if isinstance(statement, Entry):
        ids = [version.id for version in await store.logbook.history(*statement.place)]
        flags = {
            "sensitive": label.sensitive and statement.topic != INSTRUCTIONS,
            "safety": label.safety or statement.is_allergy,
        }
        if label.yearly and not statement.yearly:
            await table.update([statement.id], yearly=label.yearly)
        if statement.topic == INSTRUCTIONS or is_list(statement.topic):
            subject = None
    await table.update(ids, unlabelled=False, **{name: True for name, is_set in flags.items() if is_set})
    if subject and not statement.subject:
        await pages.split([statement], subject)
