"""The parsers of iCalendar and vCard files, called directly."""

import json

import pytest

from bot.media import limits
from bot.media.causes import Cause, UnreadableError
from bot.media.parsers import calendars, contacts
from tests.fakes.calendars import ANDROID_CARD, IPHONE_CARD, event, ics

WEEKLY = ("DTSTART;TZID=Europe/Berlin:20240322T090000", "DURATION:PT1H", "RRULE:FREQ=WEEKLY;COUNT=4")


def read(data):
    return json.loads(calendars.read(data, "2023-05-01", "2026-05-01"))


def starts(*parts):
    return sorted((time["starts"], each["title"]) for each in read(ics(*parts))["events"] for time in each["times"])


def details(text):
    [card] = json.loads(contacts.read(text.encode()))["contacts"]
    return {"name": card["name"]} | {each["key"]: each["value"] for each in card["details"]}


def test_a_repeat_keeps_its_wall_time_and_its_exceptions():
    moved = ("RECURRENCE-ID;TZID=Europe/Berlin:20240412T090000", "DTSTART;TZID=Europe/Berlin:20240413T100000")
    found = starts(
        event("Yoga", *WEEKLY, "EXDATE;TZID=Europe/Berlin:20240329T090000"), event("Late", *moved, uid="Yoga")
    )
    assert found == [
        ("2024-03-22T08:00:00+00:00", "Yoga"),
        ("2024-04-05T07:00:00+00:00", "Yoga"),
        ("2024-04-13T08:00:00+00:00", "Late"),
    ]


@pytest.mark.parametrize(
    ("lines", "start"),
    [
        (["DTSTART;TZID=W. Europe Standard Time:20240509T100000"], "2024-05-09T08:00:00+00:00"),
        (["DTSTART:20240509T100000"], "2024-05-09T10:00:00"),
        (["DTSTART;VALUE=DATE:20240509"], "2024-05-09T00:00:00"),
        (["DTSTART:20350509T100000Z"], "2035-05-09T10:00:00+00:00"),
    ],
)
def test_a_start_is_read_in_its_zone(lines, start):
    assert starts(event("x", *lines)) == [(start, "x")]


@pytest.mark.parametrize(
    "lines",
    [
        ["DTSTART;TZID=Nowhere/Land:20240509T100000"],
        ["DTSTART:soon"],
        [],
        ["DTSTART:20240509T100000Z", "RRULE:FREQ=SECONDLY"],
        ["DTSTART:20240509T100000Z", "RRULE:FREQ=SOMETIMES"],
    ],
)
def test_an_event_that_cannot_be_placed_is_counted_and_the_rest_are_read(lines):
    reading = read(ics(event("bad", *lines), event("good", "DTSTART:20240509T100000Z")))
    assert (reading["unreadable"], [each["title"] for each in reading["events"]]) == (1, ["good"])


def test_events_that_share_a_uid_by_mistake_are_all_read():
    assert len(starts(event("a", "DTSTART:20240509T100000Z", uid="1"), event("b", "DTSTART:20240510", uid="1"))) == 2


def test_a_cancelled_event_is_left_out():
    assert starts(event("x", "DTSTART:20240509T100000Z", "STATUS:CANCELLED")) == []


def test_a_line_may_be_folded_inside_a_character():
    data = ics(event("Zahnärztin für Zoë", "DTSTART:20240509")).replace(b"Y:Zahn\xc3", b"Y:Zahn\xc3\r\n ")
    assert read(data)["events"][0]["title"] == "Zahnärztin für Zoë"


def test_too_many_repeats_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "CALENDAR_TIMES", 3)
    with pytest.raises(UnreadableError) as refusal:
        starts(event("Yoga", *WEEKLY))
    assert refusal.value.cause is Cause.TOO_MANY_EVENTS


def test_androids_card_is_decoded():
    assert details(ANDROID_CARD) == {
        "name": "Zoë Müller",
        "phone_cell": "+49 151 2345678",
        "phone_work": "+49 431 555010",
        "nickname": "Zozo",
        "birthday": "20 May",
    }


def test_an_iphones_card_is_read_without_its_photo():
    assert details(IPHONE_CARD) == {
        "name": "Anna Weber",
        "organisation": "Städtisches Krankenhaus",
        "email_school": "anna@example.org",
        "phone_work": "+49 431 555020",
        "address_home": "Holtenauer Straße 5, Kiel, 24103, Germany",
        "note": "Door code, then left Second floor",
        "birthday": "14 May",
    }


def test_a_broken_card_is_counted_and_the_rest_are_read():
    reading = json.loads(contacts.read((ANDROID_CARD + "BEGIN:VCARD\r\nFN:Cut\r\n" + IPHONE_CARD).encode()))
    assert (reading["unreadable"], len(reading["contacts"])) == (1, 2)


def test_spaces_at_the_ends_of_lines_change_nothing():
    assert details(ANDROID_CARD.replace("\r\n", "  \r\n")) == details(ANDROID_CARD)
