"""Reads numbers and amounts, however people and banks write them.

Most spellings have one meaning: `1.200,50`, `1 200.50`, `12,5`. Only one mark before exactly three digits has two,
as in `1,200`. That goes by the decimal mark of the person's locale, unless the caller knows better.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from babel import Locale
from babel.numbers import get_decimal_symbol

from memory.text.units import canonical_unit, is_currency

LONGEST_AMOUNT = 64  # characters

_SPELLINGS = str.maketrans({**dict.fromkeys("−–—‒‐‑", "-"), "’": "'", "ʼ": "'", "٫": ".", "٬": "'"})
_FIGURE = r"(?:\d{1,3}(?:[ ']\d{3}(?!\d))+|\d+)(?:[.,]\d+)*"
_IN_TEXT = re.compile(_FIGURE.replace(" '", " '’\u00a0\u202f"))
_UNIT = r"[^\W\d_]{0,4}[^\w\s.,()+\-'\"#:;?!*<>=~]|[^\W\d_]+(?:[./ ][^\W\d_]+)?[23]?\.?"
_AMOUNT = re.compile(
    rf"(?P<minus>[-+]?) ?(?P<before>(?:{_UNIT})??) ?(?P<inner>[-+]?) ?"
    rf"(?P<figure>{_FIGURE}|[.,]\d+)(?P<exponent>[eE][-+]?\d\d?)?(?:[.,]-|\.)?(?P<trailing>-?)"
    rf" ?(?P<after>{_UNIT}|°[CF])? ?(?P<last>-?)"
)
_BRACKETED = re.compile(r"([^\d()]*)\((.*\d.*)\)([^\d()]*)")  # an accountant's minus
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:[.,]\d{3})+|(?:,\d\d)+,\d{3})")  # the second is India's: 1,20,000
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True, slots=True)
class Amount:
    value: Decimal
    unit: str | None = None  # as `canonical_unit` gives it

    def __str__(self) -> str:
        """In plain digits, as `1200.5 EUR`."""
        return f"{self.value.normalize() + 0:f} {self.unit or ''}".strip()


@dataclass(frozen=True, slots=True)
class NumberInText:
    value: Decimal  # without its sign
    start: int
    stop: int


def read_amount(text: str, locale: Locale, decimal_mark: str | None = None) -> Amount | None:
    """Read a text that is one number, perhaps with a sign and a unit: `-1.200,50 €`, `($61.20)`, `5 km`, `1.2E3`.

    A word before the number must be a currency, so that `room 12` is no amount.
    """
    if len(text) > LONGEST_AMOUNT:
        return None
    text = _plain(text)
    if bracketed := _BRACKETED.fullmatch(text):
        inner = read_amount("".join(bracketed.groups()), locale, decimal_mark)
        return Amount(-abs(inner.value), inner.unit) if inner else None
    if not (parts := _AMOUNT.fullmatch(text)):
        return None
    if (value := _value(parts["figure"], decimal_mark or get_decimal_symbol(locale))) is None:
        return None
    before, after = (canonical_unit(parts[side], locale) for side in ("before", "after"))
    if before and not is_currency(before):
        return None
    if parts["exponent"]:
        value = value.scaleb(int(parts["exponent"][1:]))
    is_negative = "-" in parts.group("minus", "inner", "trailing", "last")
    return Amount(-value if is_negative else value, after or before)


def numbers_in(text: str, locale: Locale, decimal_mark: str | None = None) -> list[NumberInText]:
    """Find the numbers in running text. What is no number, such as `1.2.3`, is passed over."""
    mark = decimal_mark or get_decimal_symbol(locale)
    return [
        NumberInText(value, *found.span())
        for found in _IN_TEXT.finditer(text)
        if len(found[0]) <= LONGEST_AMOUNT and (value := _value(_plain(found[0]), mark)) is not None
    ]


def is_ambiguous(text: str) -> bool:
    """Whether the text holds a number whose value depends on the decimal mark."""
    return any(_AMBIGUOUS.fullmatch(figure) for figure in _IN_TEXT.findall(text))


def find_decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark of texts from one source, such as a column's cells. None if they do not show it."""
    marks = set[str]()
    for text in texts:
        for figure in _IN_TEXT.findall(text):
            last_mark = re.sub(r"[^.,]", "", figure)[-1:]
            if last_mark and not _AMBIGUOUS.fullmatch(figure) and _value(_plain(figure), last_mark) is not None:
                other_mark = "," if last_mark == "." else "."
                marks.add(other_mark if _groups_only(figure) else last_mark)
    return marks.pop() if len(marks) == 1 else None


def _value(figure: str, decimal_mark: str) -> Decimal | None:
    is_decimal = _AMBIGUOUS.fullmatch(figure) and decimal_mark in figure
    if _groups_only(figure) and not is_decimal:
        return Decimal(re.sub(r"[.,]", "", figure))
    digits = re.sub(r"[ ']", "", figure)
    if not (parts := re.fullmatch(r"(.*)([.,])(\d+)", digits)):
        return Decimal(digits)
    whole, mark, fraction = parts.groups()
    if not re.fullmatch(r"\d*", whole) and (mark in whole or not _groups_only(whole)):
        return None
    return Decimal(f"{re.sub(r'[.,]', '', whole)}.{fraction}")


def _groups_only(figure: str) -> bool:
    return bool(_GROUPED.fullmatch(figure)) and not ("." in figure and "," in figure)


def _plain(text: str) -> str:
    """With one spelling of spaces, minuses and digits, and without the marks that set a direction of writing."""
    text = unicodedata.normalize("NFKC", text).translate(_SPELLINGS)
    if not text.isascii():
        text = "".join(str(unicodedata.decimal(each, each)) for each in text if unicodedata.category(each) != "Cf")
    return " ".join(text.split())
