"""Reads a column of dates. One cell cannot tell what `03/04/24` means, but its column often can."""

import re
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from functools import cache

from babel import Locale

from memory.sheet import Values

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = ORDERS = ("DMY", "MDY", "YMD")
SERIAL = "serial"  # a spreadsheet's count of days

_SERIAL_ZERO = date(1899, 12, 30)
_SERIAL_DAYS = range(20_000, 60_000)  # 1954 to 2064
_YEARS = range(1900, 2100)
_LAST_SHORT_YEAR = 49  # as in a spreadsheet, 50 is 1950
_PART = r"(\d{1,4}|[^\W\d_]{3,})"
_GAP = r"(?:st|nd|rd|th|er)?(?:[-/.,\s年月년월]+(?:de |of )?|(?<=\d)(?=[^\W\d_])|(?<=[^\W\d_])(?=\d))"
_TIME = r"(?:[T,\s]+(?P<time>\d\d?[:.]\d\d.{0,20}))?"
_DATE = re.compile(
    rf"(?:[^\W\d_]{{2,}}\.?,? )??{_PART}{_GAP}{_PART}{_GAP}(\d{{1,4}})(?: ?[^\W\d_])?\.?(?: ?\(\w\))?{_TIME}"
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")
# The languages in which a month's name is looked up. Loading all of Babel's would take seconds.
_LANGUAGES = "en de fr es pt it nl pl ru uk cs tr sv da nb fi ro hu id el bg hr sk sl sr lt lv et ca ms he ar hi th fa"


def read_dates(texts: Sequence[str]) -> list[Values]:
    """Return the column's dates in each order of day, month and year. Nothing if most cells are not shaped as dates."""
    filled = set(texts) - {""}
    shaped = {
        text: found.groups()[:3] for text in filled if (found := _COMPACT.fullmatch(text) or _DATE.fullmatch(text))
    }
    if 2 * sum(text in shaped for text in texts) < sum(map(bool, texts)):
        return []
    months = _months({part.casefold() for parts in shaped.values() for part in parts if not part.isdecimal()})
    readings = []
    for order in ORDERS:
        days = {text: _iso_date(parts, order, months) for text, parts in shaped.items()}
        readings.append(Values(order, tuple(days.get(text, "") for text in texts)))
    return readings


def from_serials(numbers: Sequence[str]) -> tuple[str, ...] | None:
    """Read plain numbers as a spreadsheet's days. None unless all of them can be."""
    days = {number: int(float(number)) for number in numbers if number}
    if not days or any(day not in _SERIAL_DAYS for day in days.values()):
        return None
    return tuple(str(_SERIAL_ZERO + timedelta(days[number])) if number else "" for number in numbers)


def time_in(text: str) -> str:
    """Return the time of day that follows a date, if one does."""
    found = _DATE.fullmatch(text)
    return (found["time"] or "") if found else ""


def date_order(locale: Locale) -> str:
    letters = re.findall("[dMy]", locale.date_formats["short"].pattern)
    return "".join(dict.fromkeys(letters)).upper()


def _iso_date(parts: Sequence[str], order: str, months: dict[str, int]) -> str:
    first, second, _third = parts
    if not first.isdecimal():
        order = MONTH_FIRST
    elif len(first) == len("2025"):
        order = YEAR_FIRST
    elif not second.isdecimal():
        order = DAY_FIRST
    day, month, year = (parts[order.index(letter)] for letter in "DMY")
    if len(year) == len("25") and year.isdecimal():
        year = f"20{year}" if int(year) <= _LAST_SHORT_YEAR else f"19{year}"
    try:
        read = date(int(year), months.get(month.casefold()) or int(month), int(day))
    except ValueError:
        return ""
    return str(read) if read.year in _YEARS else ""


def _months(words: Collection[str]) -> dict[str, int]:
    """Return the months that the words name, in the one language that knows most of them."""
    best: dict[str, int] = {}
    for language in _LANGUAGES.split():
        if len(best) == len(words):
            break
        known = {}
        for word in words:
            meant = {month for name, month in _month_names(language).items() if name.startswith(word)}
            if len(meant) == 1:
                known[word] = meant.pop()
        best = max(best, known, key=len)
    return best


@cache
def _month_names(language: str) -> dict[str, int]:
    names = Locale(language).months
    return {
        name.casefold(): month
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for month, name in names[context][width].items()
    }
