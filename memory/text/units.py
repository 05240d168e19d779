"""Gives each unit one spelling: a currency its ISO code, and a measure its symbol. The names are Babel's."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from babel import Locale
from babel.core import get_global
from babel.numbers import get_currency_name, get_territory_currencies
from babel.units import format_unit

from memory.text.locales import likely_territory, local_currency
from memory.text.words import languages

PLURAL_SAMPLES = (1, 2, 5)  # between them they take each plural form of most languages
# What "dollars" or "francs" mean to a person whose own money is called otherwise.
MOST_TRADED = ("USD", "EUR", "JPY", "GBP", "CNY", "CHF", "INR", "KRW", "TRY", "RUB")


@dataclass(frozen=True, slots=True)
class Measure:
    cldr_name: str
    size: Decimal  # in a unit that all measures of its dimension share

    @property
    def dimension(self) -> str:
        return self.cldr_name.partition("-")[0]


MEASURES = {
    symbol: Measure(cldr_name, Decimal(size))
    for symbol, cldr_name, size in (
        ("km", "length-kilometer", "1000"),
        ("m", "length-meter", "1"),
        ("cm", "length-centimeter", "0.01"),
        ("mi", "length-mile", "1609.344"),
        ("kg", "mass-kilogram", "1000"),
        ("g", "mass-gram", "1"),
        ("mg", "mass-milligram", "0.001"),
        ("lb", "mass-pound", "453.59237"),
        ("l", "volume-liter", "1000"),
        ("ml", "volume-milliliter", "1"),
        ("h", "duration-hour", "60"),
        ("min", "duration-minute", "1"),
        ("kcal", "energy-kilocalorie", "1"),
        ("mmHg", "pressure-millimeter-ofhg", "1"),
    )
}


@lru_cache(1024)
def canonical_unit(unit: str | None, locale: Locale, *, reading: bool = False) -> str | None:
    """Return `EUR` for `€` or `euros`, and `km` for `километров`. Any other word stays, and a mere mark is no unit.

    Of a `reading`, "pounds" are a weight.
    """
    written = " ".join(unicodedata.normalize("NFKC", unit or "").split()).strip(".,;:!? ")
    if not written or written in _currencies():
        return written or None
    locales = [locale, Locale("en")]
    if not written.isascii():
        locales += [Locale(code) for code in sorted(languages(written))]
    name = _folded(written)
    measure = next((found for each in locales if (found := _measure_names(each).get(name))), None)
    if measure and (reading or measure != "lb"):
        return measure
    return _currency(name, locales) or measure or written


def is_currency(unit: str | None) -> bool:
    return unit in _currencies()


def convert(value: Decimal, unit: str | None, to: str | None) -> Decimal | None:
    """Convert between two measures of one dimension. None for any other pair: there are no exchange rates here."""
    source, target = MEASURES.get(unit or ""), MEASURES.get(to or "")
    if source and target and source.dimension == target.dimension:
        return value * source.size / target.size
    return None


def _currency(name: str, locales: list[Locale]) -> str | None:
    near = [code for each in locales for code in _home_currencies(each)]
    if name.upper() in (*near, *MOST_TRADED):  # not every code, since "cup" and "pen" are words
        return name.upper()
    names = [name]
    if len(name) == 1 and unicodedata.category(name) == "Sc":  # Babel lists ₽ only for Russian; Unicode names it
        names.append(unicodedata.name(name).removesuffix(" SIGN").lower())
    for each in names:
        codes = {code for locale in locales for code in _currency_names(locale).get(each, ())}
        if len(codes) == 1:
            return codes.pop()
        if likeliest := next((code for code in (*near, *MOST_TRADED) if code in codes), None):
            return likeliest
    if not name.isascii():  # an abbreviation, such as "руб" or "грн"
        letters = re.compile(r"\w*".join(map(re.escape, name)))
        for locale in locales:
            for code in _home_currencies(locale):
                if any(letters.match(word) for word in get_currency_name(code, locale=locale).casefold().split()):
                    return code
    return None


def _home_currencies(locale: Locale) -> list[str]:
    own = local_currency(locale)
    return [own] if own else get_territory_currencies(likely_territory(locale) or "")[:1]


@lru_cache(1)
def _currencies() -> frozenset[str]:
    """Those in use today: "marks" and "pesetas" are no longer money."""
    return frozenset(code for place in get_global("territory_currencies") for code in get_territory_currencies(place))


@lru_cache(16)
def _currency_names(locale: Locale) -> dict[str, set[str]]:
    """The currencies that each symbol, name and word of a name may stand for."""
    codes = defaultdict[str, set[str]](set)
    for code in _currencies():
        names = {get_currency_name(code, count, locale) for count in (None, *PLURAL_SAMPLES)}
        words = {word for name in names for word in name.split()}
        for name in (*names, *words, locale.currency_symbols.get(code, code)):
            if name != code:
                codes[_folded(name)].add(code)
    return dict(codes)


@lru_cache(16)
def _measure_names(locale: Locale) -> dict[str, str]:
    names = {}
    for symbol, measure in MEASURES.items():
        for count in PLURAL_SAMPLES:
            for spelt in (format_unit(count, measure.cldr_name, length, locale=locale) for length in ("long", "short")):
                name = _folded(spelt.replace(str(count), ""))
                names[name] = names[f"{name}s"] = symbol
    return names | {_folded(symbol): symbol for symbol in MEASURES}


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace(".", " ").split())
