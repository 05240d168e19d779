"""The people in a vCard file. Photos and a program's own bookkeeping are left out."""

import json
import re
from datetime import date

import vobject
from vobject.base import Component, ContentLine, VObjectError

from bot.media.parsers.content_lines import blocks, text_of

_KEYS = {
    "TEL": "phone",
    "EMAIL": "email",
    "ADR": "address",
    "ORG": "organisation",
    "TITLE": "job_title",
    "ROLE": "role",
    "NICKNAME": "nickname",
    "URL": "website",
    "NOTE": "note",
    "BDAY": "birthday",
    "ANNIVERSARY": "anniversary",
    "X-ANNIVERSARY": "anniversary",
    "X-ABDATE": "date",
    "IMPP": "messenger",
    "X-SOCIALPROFILE": "profile",
    "RELATED": "related",
    "X-ABRELATEDNAMES": "related",
    "X-MAIDENNAME": "maiden_name",
}
_DATES = ("BDAY", "ANNIVERSARY", "X-ANNIVERSARY", "X-ABDATE")
_SAYS_NOTHING = {"pref", "voice", "internet", "other", "postal", "parcel", "intl", "dom"}
_DATE = re.compile(r"(?P<year>\d{4}|-)-?(?P<month>\d\d)-?(?P<day>\d\d)(T.*)?")
_NO_YEAR = ("-", "0000", "1604")  # Apple writes 1604
_LEAP_YEAR = 2000
# Android keeps these in lines of its own: "vnd.android.cursor.item/nickname;Annie;1;;;".
_ANDROID_NAMES = {"nickname": "NICKNAME", "relation": "RELATED", "contact_event": "X-ABDATE"}


def read(data: bytes) -> bytes:
    """The fields of `bot.media.contacts.ContactsReading`."""
    contacts, unreadable = [], 0
    for text in blocks(text_of(data), "VCARD"):
        try:
            contacts.append(_contact(vobject.readOne(text, allowQP=True)))
        except (VObjectError, ValueError, LookupError):
            unreadable += 1
    return json.dumps({"contacts": contacts, "unreadable": unreadable}).encode()


def _contact(card: Component) -> dict[str, object]:
    lines = list(card.lines())
    labels = {line.group: line.value for line in lines if line.name == "X-ABLABEL" and line.group}
    details = []
    for line in lines:
        name, value = line.name, _value(line)
        if name == "X-ANDROID-CUSTOM":
            kind, value, *_rest = f"{value};".split(";")
            name = _ANDROID_NAMES.get(kind.rpartition("/")[2], "")
        if name in _KEYS and value:
            key = "_".join(dict.fromkeys([_KEYS[name], *_labels(line, labels.get(line.group, ""))]))
            details.append({"key": key, "value": value} | (_date(value) if name in _DATES else {}))
    names = (_value(line) for wanted in ("FN", "N", "ORG", "EMAIL", "TEL") for line in lines if line.name == wanted)
    if not (name := next(filter(None, names), "")):
        raise ValueError("The card names nobody.")
    return {"name": name, "details": details}


def _value(line: ContentLine) -> str:
    if line.name == "N":
        name = line.value
        return _joined([name.prefix, name.given, name.additional, name.family, name.suffix], " ")
    if line.name == "ADR":
        at = line.value
        return _joined([at.box, at.extended, at.street, at.city, at.region, at.code, at.country], ", ")
    if isinstance(line.value, bytes):
        return ""
    return _joined([line.value], ", ").removeprefix("tel:").removeprefix("mailto:")


def _joined(parts: list[str | list[str]], separator: str) -> str:
    texts = (_joined(list(part), separator) if isinstance(part, list) else " ".join(part.split()) for part in parts)
    return separator.join(filter(None, texts))


def _labels(line: ContentLine, own_label: str) -> list[str]:
    """Such as "work". vCard 2.1 writes them bare, and an iPhone puts its own on another line."""
    written = " ".join([*line.params.get("TYPE", ()), *line.singletonparams, own_label]).lower()
    return [word for word in re.findall(r"[^\W_]+", written.replace("x-", "")) if word not in _SAYS_NOTHING]


def _date(value: str) -> dict[str, str]:
    """Empty for a date that is not written as the standard has it, which then stays text."""
    if not (found := _DATE.fullmatch(value)):
        return {}
    try:
        day = date(_LEAP_YEAR, int(found["month"]), int(found["day"]))
    except ValueError:
        return {}
    written = f"{day.day} {day:%B}" if found["year"] in _NO_YEAR else f"{found['year']}-{day:%m-%d}"
    return {"value": written, "yearly": f"{day:%m-%d}"}
