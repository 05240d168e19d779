"""Interface text. The language is that of the person being served."""

import gettext
import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date, datetime, tzinfo
from functools import cache
from pathlib import Path

from babel import dates, numbers
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po

LANGUAGES = {"en": "English", "ru": "Русский", "uk": "Українська", "pl": "Polski", "vi": "Tiếng Việt"}

_language = ContextVar("language", default="en")


@contextmanager
def use_language(code: str | None) -> Iterator[None]:
    """Translate into this language inside the block. The code may be a tag such as `pt-BR`.

    A language with no catalogue gets English.
    """
    language = (code or "").partition("-")[0].lower()
    token = _language.set(language if language in LANGUAGES else "en")
    try:
        yield
    finally:
        _language.reset(token)


def language() -> str:
    return _language.get()


def _(message: str) -> str:
    return _catalogue(language()).gettext(message)


def ngettext(one: str, many: str, count: int) -> str:
    return _catalogue(language()).ngettext(one, many, count)


def N_(message: str) -> str:  # noqa: N802
    """Marks a message that is translated later, where it is shown."""
    return message


def day(moment: datetime, zone: tzinfo) -> str:
    return calendar_day(moment.astimezone(zone).date())


def calendar_day(on: date) -> str:
    return dates.format_date(on, "d MMM y", locale=language())


def month_name(on: date) -> str:
    return dates.format_date(on, "LLLL y", locale=language())


def day_and_time(moment: datetime, zone: tzinfo) -> str:
    return dates.format_datetime(moment.astimezone(zone).replace(tzinfo=None), "EEE d MMM y, HH:mm", locale=language())


def number(value: int) -> str:
    return numbers.format_decimal(value, locale=language())


@cache
def _catalogue(code: str) -> gettext.NullTranslations:
    """Compiled on first use, so that there is no build step."""
    source = Path(__file__).with_name(f"{code}.po")
    if not source.exists():
        return gettext.NullTranslations()
    compiled = io.BytesIO()
    write_mo(compiled, read_po(io.BytesIO(source.read_bytes())))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))
