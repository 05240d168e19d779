"""An event's amount: its canonical unit, whether it is a reading, and how a correction changes it."""

import re
from dataclasses import replace
from datetime import date
from decimal import Decimal

from babel import Locale

from memory.errors import InputError
from memory.events.tally import pair_in, quantity
from memory.records import Event
from memory.text.matching import wording
from memory.text.numbers import Amount, numbers_in, read_amount
from memory.text.units import MEASURES, canonical_unit, is_currency

LARGEST_AMOUNT = 10**15  # the database holds fifteen digits exactly

# For events of which no model said whether they are readings. Tags are English in every memory.
READING_UNITS = {"mmhg", "bpm", "°c", "°f", "mmol/l", "mg/dl", "%"}
READING_TAGS = {
    *("weight", "body weight", "weigh-in", "height", "waist", "blood pressure", "pulse", "heart rate", "temperature"),
    *("glucose", "blood sugar", "measurement", "meter reading", "odometer"),
}


def with_canonical_unit(event: Event, locale: Locale, *, reading: bool | None) -> Event:
    """Return the event as it is stored. With `reading` unknown, its unit and tags decide."""
    if reading is None:
        tags = {tag.casefold().replace("_", " ") for tag in event.tags}
        reading = bool(tags & READING_TAGS) or (event.unit or "").casefold() in READING_UNITS
        reading = reading and not is_currency(canonical_unit(event.unit, locale, reading=True))
    amount = event.amount
    if amount is None and reading and (pair := pair_in(event.text)):
        amount = pair[0]
    unit = canonical_unit(event.unit, locale, reading=reading) if amount is not None else None
    return replace(event, amount=amount, unit=unit, reading=reading and amount is not None)


def upgraded(event: Event, locale: Locale) -> Event:
    """Return an event that an earlier release stored or exported, as it would be stored today."""
    return event if event.origin else replace(with_canonical_unit(event, locale, reading=None), amount=event.amount)


def corrected(event: Event, correction: str, locale: Locale) -> Event:
    """Apply what a person typed: a day, an amount or a new text. A text names its amount, so each follows the other."""
    if correction == event.text:
        return event
    if re.fullmatch(r"\d{4}-\d\d-\d\d", correction):
        try:
            return replace(event, on=date.fromisoformat(correction))
        except ValueError:
            raise InputError(f"There is no such day as {correction}.") from None
    if (given := read_amount(correction, locale)) and _is_unit_for(given, event):
        unit = "lb" if event.unit == "lb" and given.unit == "GBP" else given.unit
        return with_amount(event, _signed(given.value, correction, event), locale, unit)
    return _with_text(event, correction, locale)


def _signed(value: Decimal, typed: str, event: Event) -> Decimal:
    """Give the value its sign. A refund stays one unless a plus is typed, but a reading may cross zero."""
    is_refund = not event.reading and (event.amount or 0) < 0
    return -abs(value) if is_refund and "+" not in typed else value


def _with_text(event: Event, correction: str, locale: Locale) -> Event:
    """Apply a correction that is more than one amount: a pair of figures, "40, not 14", or a new text."""
    said = _values_in(correction, locale)
    new = said - _values_in(event.text, locale) - {abs(event.amount or 0)}
    has_words = bool(wording(correction).words)
    if event.reading and (pair := pair_in(correction)):
        text = correction if has_words else re.sub(r"\d+ ?/ ?\d+", correction, event.text, count=1)
        return replace(event, text=text, amount=pair[0])
    if event.amount is not None and len(new) == 1 and event.text not in correction:
        value = next(iter(new)).copy_sign(event.amount)
        if abs(event.amount) not in said and has_words:
            return replace(with_amount(event, value, locale), text=correction)
        if abs(event.amount) in said and not has_words:  # "40, not 14"
            return with_amount(event, value, locale)
    keeps_amount = event.amount is None or not new or event.text in correction
    if keeps_amount and (has_words or not any(map(str.isdigit, correction))):
        return replace(event, text=correction)
    raise InputError("It is not clear which amount is meant. Give the amount alone, or a day as YYYY-MM-DD.")


def with_amount(event: Event, value: Decimal, locale: Locale, unit: str | None = None) -> Event:
    """Return the event with another amount, in its text too."""
    if abs(value) >= LARGEST_AMOUNT:
        raise InputError("That amount is too large.")
    text = event.text
    for mark in (".", ","):  # a model may write a number otherwise than the person's locale does
        places = [each for each in numbers_in(event.text, locale, mark) if each.value == abs(event.amount or 0)]
        if places:
            text = text[: places[0].start] + quantity(abs(value)) + text[places[0].stop :]
            break
    if unit and event.unit:
        text = re.sub(rf"(?<=\d ){re.escape(event.unit)}\b", lambda _old: unit, text)
    return replace(event, text=text, amount=value, unit=unit or event.unit)


def _is_unit_for(given: Amount, event: Event) -> bool:
    """Whether what follows the number is a unit. Otherwise the whole is a text, as "2 coffees" is."""
    return given.unit in (None, event.unit) or given.unit in MEASURES or is_currency(given.unit)


def _values_in(text: str, locale: Locale) -> set[Decimal]:
    return {number.value for number in numbers_in(text, locale)}
