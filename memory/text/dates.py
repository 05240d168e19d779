"""Reads dates in text: the days that a question is about, and the relative dates in a value.

dateparser supplies each language's calendar words and reads the phrases. Its own search is not used: it takes
"we", "sat" and "2+2" for dates, misses «в марте», and costs more than the rest of a recall.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache
from itertools import groupby, islice
from typing import Any

import regex
from babel import Locale
from babel.dates import get_month_names, get_period_names
from dateutil.relativedelta import relativedelta

from memory.text.locales import WORLD_ENGLISH, week_start
from memory.text.words import languages, locale, stem

# dateparser's keys.
NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
    *("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
)
UNITS = ("day", "week", "month", "year")
# A question with more dates than this is a pasted table.
MAX_PERIODS = 3
MAX_PHRASE_WORDS = 6

_WORD = regex.compile(
    r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d+(?:st|nd|rd|th|-?го)?\b|[\p{L}\p{M}]+(?:-?\d+)?|[^\s,]"
)
_DATE_IN_DIGITS = regex.compile(r"\d+[-./]\d+[-./]\d+")
_YEAR = regex.compile(r"(?:19|20)\d\d")

_DAYS_AWAY = {"2 day ago": -2, "1 day ago": -1, "0 day ago": 0, "in 1 day": 1, "in 2 day": 2}  # dateparser's keys


@dataclass(frozen=True, slots=True)
class Period:
    since: datetime
    until: datetime  # not included

    def holds(self, timestamp: float) -> bool:
        return self.since.timestamp() <= timestamp < self.until.timestamp()


@dataclass(frozen=True, slots=True)
class _Calendar:
    """One language's calendar words, by stem, each with a spelling that dateparser knows."""

    language: str
    names: dict[str, str]  # months and weekdays, and "ago": each makes a date of the words around it
    fillers: dict[str, str]  # units and what joins the parts of a date
    phrases: dict[tuple[str, ...], str]  # "yesterday", "last week"
    numbers: regex.Pattern[str]  # spelt out


def periods(
    text: str, languages: Iterable[str], now: datetime, zone: tzinfo, own_locale: Locale = WORLD_ENGLISH
) -> list[Period]:
    """Whole days in the asker's time zone. A date without a year is its latest occurrence."""
    today = now.astimezone(zone).replace(tzinfo=None)
    words = _WORD.findall(text)
    found: dict[Period, None] = {}
    for calendar in map(_calendar, sorted(languages)):
        for phrase in islice(_phrases(words, calendar), MAX_PERIODS):
            if days := _read(phrase, calendar.language, today, own_locale):
                found[Period(*(datetime.combine(day, time.min, zone) for day in days))] = None
    return list(found)[:MAX_PERIODS]


def _phrases(words: Sequence[str], calendar: _Calendar) -> Iterator[str]:
    stems = [stem(word.lower(), calendar.language) for word in words]
    for length in range(MAX_PHRASE_WORDS, 0, -1):
        for start in range(len(stems) - length + 1):
            if phrase := calendar.phrases.get(tuple(stems[start : start + length])):
                stems[start : start + length] = [""] * length
                if not any(map(_YEAR.fullmatch, words)):  # "the last week of May 2023" does not count from today
                    yield phrase

    def spelling(at: int) -> str | None:
        word = words[at]
        if word == "may" and not any(near[0].isdigit() for near in words[max(at - 1, 0) : at + 2]):
            return None
        if word[0].isdigit():
            return word if _DATE_IN_DIGITS.fullmatch(word) else regex.sub(r"\D", "", word)
        if word == "May" and at == 0:
            return None
        name = calendar.names.get(stems[at])
        known = calendar.names.get(word.lower(), name) if name else calendar.fillers.get(stems[at])
        return known or (word if stems[at] and calendar.numbers.fullmatch(word.lower()) else None)

    for is_date, run in groupby(range(len(words)), key=lambda at: spelling(at) is not None):
        places = list(run)
        anchored = any(
            stems[at] in calendar.names or _YEAR.fullmatch(words[at]) or _DATE_IN_DIGITS.fullmatch(words[at])
            for at in places
        )
        if is_date and anchored:
            yield " ".join(filter(None, map(spelling, places[-MAX_PHRASE_WORDS:])))


def _read(phrase: str, language: str, today: datetime, own_locale: Locale) -> tuple[date, date] | None:
    """The first day, and the day after the last. Words at the start that make no date are passed over."""
    from dateparser.date import DateDataParser

    settings = {"RELATIVE_BASE": today.replace(hour=12, minute=0, second=0, microsecond=0), "PREFER_DATES_FROM": "past"}
    order = {"DATE_ORDER": "YMD"} if regex.search(r"\d{4}-", phrase) else {}
    parser = DateDataParser(languages=[locale(language)], settings=settings | order | {"TIMEZONE": "UTC"})
    parsed = parser.get_date_data(phrase)
    if parsed.date_obj is None or not 1900 < parsed.date_obj.year < 2200:
        rest = phrase.partition(" ")[2]
        return _read(rest, language, today, own_locale) if rest and not rest.isdigit() else None
    day: date = parsed.date_obj.date()
    match parsed.period:
        case "year":
            return day.replace(month=1, day=1), date(day.year + 1, 1, 1)
        case "month":
            return day.replace(day=1), day.replace(day=1) + relativedelta(months=1)
        case "week":
            first = week_start(day, own_locale)
            return first, first + timedelta(weeks=1)
        case _:
            return day, day + timedelta(days=1)


@cache
def _calendar(language: str) -> _Calendar:
    info = _dateparser_words(language)

    def by_stem(spellings: Iterable[str]) -> dict[str, str]:
        return {stem(word.lower(), language): word for word in spellings}

    months = {name.lower() for name in get_month_names("wide", locale=locale(language)).values()}

    def unabbreviated(spellings: Sequence[str]) -> list[str]:
        return [word for word in spellings if word.lower() in months or len(word) >= max(map(len, spellings)) - 1]

    names = [word for key in NAMES for word in unabbreviated(info[key])]
    return _Calendar(
        language=language,
        # Whole too, as a month and a weekday may share a stem: Romanian "martie" and "marți".
        names=by_stem([*names, *info.get("ago", ())]) | {word.lower(): word for word in names},
        fillers=by_stem(word for key in (*UNITS, "pertain") for word in info.get(key, ())),
        phrases={
            tuple(stem(word, language) for word in phrase.lower().split()): phrase
            for meaning, phrases in info["relative-type"].items()
            if meaning.endswith("ago") and meaning.split()[1] in UNITS
            for phrase in phrases
        },
        numbers=regex.compile(
            "|".join(
                pattern for rule in info.get("simplifications", ()) for pattern, to in rule.items() if str(to).isdigit()
            )
        ),
    )


def anchored(value: str, said: str, said_on: date) -> str:
    """A word such as "yesterday" becomes its date. With a capital, or all alone, it is taken for a title."""
    days = {word: away for code in sorted(languages(f"{value} {said}")) for word, away in _day_words(code).items()}
    if not days or value in days or re.search(r"\d{4}-\d\d", value):
        return value
    words = "|".join(map(re.escape, sorted(days, key=len, reverse=True)))
    return re.sub(rf"\b(?:{words})\b(?!['’])", lambda word: str(said_on + timedelta(days[word[0]])), value)


def time_in(value: str) -> datetime | None:
    """The local time of an appointment, where the value gives its date and then its hour."""
    found = re.search(r"(\d{4}-\d\d-\d\d)\D{1,8}(\d\d?):(\d\d)(?!\d| ?[ap]\.?m)", value, re.IGNORECASE)
    try:
        return datetime.fromisoformat(f"{found[1]}T{found[2]:0>2}:{found[3]}") if found else None
    except ValueError:
        return None


def undated(value: str) -> str:
    """Without the day that a profile appends to an older value."""
    return re.sub(r" \((?:said )?\d{4}-\d\d-\d\d\)$", "", value)


@cache
def _day_words(language: str) -> dict[str, int]:
    """Only those with one meaning: "mañana" is also the morning."""
    phrases = _dateparser_words(language)["relative-type"]
    hours = get_period_names("abbreviated", locale=locale(language)).values()
    return {word: away for key, away in _DAYS_AWAY.items() for word in phrases.get(key, ()) if word not in hours}


def _dateparser_words(language: str) -> dict[str, Any]:
    from dateparser.languages.loader import default_loader  # slow to import

    info: dict[str, Any] = default_loader.get_locale(locale(language)).info
    return info


def without_time(text: str, at: datetime) -> str:
    """Cut the day and hour that a plan ends with, and the short words before them, where `at` is shown beside it."""
    short_word = r"(?:\p{Ll}{1,2} )?"
    hour = rf"(?:T|,? {short_word})0?{at.hour}:{at:%M}(?::00)?"
    return regex.sub(rf",? {short_word}{at.date()}(?:{hour})?\.?$", "", text)
