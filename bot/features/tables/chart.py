"""A chart of a table's groups."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from bot.chat.context import Chat
from bot.common.charts import Charts
from bot.errors import UsageError
from memory import InputError, Selection


async def send_chart(chat: Chat, selections: Sequence[Selection], name: str) -> str:
    """Draw the sums of the named column in each group, and return what the model should know of that."""
    if len(selections) > 1:
        raise UsageError(f"A chart is of one sheet: {'; '.join(each.table.title for each in selections)}")
    [selection] = selections
    numeric = [each for each in selection.table.numeric_columns if each is not selection.grouped_by]
    try:
        column = selection.table.column(name)
    except InputError:
        column = None
    if len(numeric) == 1 and not column:  # models send `true` too
        [column] = numeric
    if not selection.grouped_by or not column or column not in numeric:
        raise UsageError(f"For a chart give `by`, and as `chart` one of: {' | '.join(each.name for each in numeric)}")
    by_unit = defaultdict[str, dict[str, Decimal]](dict)
    for group, rows in selection.groups.items():
        for unit, found in selection.sums(column, rows).items():
            by_unit[unit][group] = found.total
    charts, undated = Charts(chat), False
    for unit, sums in by_unit.items():
        if not selection.period:
            charts.add_named_sums(unit, [(group or "—", total) for group, total in sums.items()])
            continue
        undated = undated or "" in sums
        if dated := {_first_day(group): total for group, total in sums.items() if group}:
            charts.add_period_sums(unit, dated, selection.period)
    outcome = await charts.send(f"{column.name} · {selection.table.title}")
    return f"{outcome} Rows with no date are not in it. Say so." if undated else outcome


def _first_day(period: str) -> date:
    return date.fromisoformat(f"{period}-01-01"[: len("YYYY-MM-DD")])
