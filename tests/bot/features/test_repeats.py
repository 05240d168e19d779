"""Repeats follow RFC 5545."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bot.features.reminders.repeats import rule_in_words
from memory import InputError, Reminder, rule_parts
from memory.recurrence import moved_rule, parse_rule, upcoming

FIRST = datetime.fromisoformat("2024-05-09T09:00")
BEFORE = datetime(2024, 5, 8, tzinfo=UTC)
WORKING = "BYDAY=MO,TU,WE,TH,FR"


def days(rule, zone=UTC):
    reminder = Reminder(text="x", first=FIRST, due=None, rule=rule)
    return " ".join(f"{each.astimezone(zone):%m-%d}" for each in upcoming(reminder, BEFORE, zone, 4))


@pytest.mark.parametrize(
    ("repeat", "expected", "words"),
    [
        (f"FREQ=MONTHLY;{WORKING};BYSETPOS=-1", "05-31 06-28 07-31 08-30", "every month on the last working day"),
        (f"FREQ=MONTHLY;{WORKING};BYSETPOS=3", "06-05 07-03 08-05 09-04", "every month on working day no. 3"),
        ("FREQ=MONTHLY;BYMONTHDAY=1,15", "05-15 06-01 06-15 07-01", "every month on day 1 and on day 15"),
        ("FREQ=MONTHLY;BYMONTHDAY=15,-1", "05-15 05-31 06-15 06-30", "every month on day 15 and on the last day"),
        ("FREQ=MONTHLY;BYMONTHDAY=-2", "05-30 06-29 07-30 08-30", "every month on day 2 from the end"),
        (
            "FREQ=WEEKLY;INTERVAL=2;BYDAY=SU,TH;WKST=SU",
            "05-09 05-19 05-23 06-02",
            "every 2 weeks on Thursday and Sunday",
        ),
        (
            "FREQ=WEEKLY;INTERVAL=2;BYDAY=SU,TH;WKST=MO",
            "05-09 05-12 05-23 05-26",
            "every 2 weeks on Thursday and Sunday",
        ),
        ("FREQ=MONTHLY;BYDAY=FR;BYSETPOS=2", "05-10 06-14 07-12 08-09", "every month on the second Friday"),
        ("FREQ=YEARLY;BYMONTH=5;BYDAY=2SU", "05-12 05-11 05-10 05-09", "every year on the second Sunday in May"),
        ("FREQ=YEARLY;BYMONTH=3,9;BYMONTHDAY=1", "09-01 03-01 09-01 03-01", "every year on 1 March and 1 September"),
        ("FREQ=DAILY;BYHOUR=8,20", "05-09 05-10 05-10 05-11", "every day at 8:00 and 20:00"),
        ("FREQ=DAILY;BYMONTH=6,7", "06-01 06-02 06-03 06-04", "every day in June and July"),
    ],
)
def test_a_rule_comes_on_its_days_and_is_worded_so(repeat, expected, words):
    rule = parse_rule(repeat, FIRST)
    assert days(rule) == expected
    assert rule_in_words(rule_parts(rule), FIRST).removesuffix(" at 9:00") == words


@pytest.mark.parametrize("until", ["20240510", "2024-05-10", "20240510T235959Z", "20240510T000001Z"])
def test_the_end_is_included(until):
    tokyo = ZoneInfo("Asia/Tokyo")
    assert days(parse_rule(f"FREQ=DAILY;UNTIL={until}", FIRST, tokyo), tokyo) == "05-09 05-10"


def test_an_end_date_that_a_release_stored_keeps_its_meaning_when_it_is_moved():
    stored = Reminder(text="x", first=FIRST, due=FIRST.replace(tzinfo=UTC), rule="FREQ=DAILY;UNTIL=20240511")
    assert days(stored.rule) == days(parse_rule(moved_rule(stored, FIRST, BEFORE, UTC), FIRST)) == "05-09 05-10"


def test_a_rule_of_several_days_keeps_them_when_it_is_moved():
    stored = Reminder(text="x", first=FIRST, due=FIRST.replace(tzinfo=UTC), rule="FREQ=MONTHLY;BYMONTHDAY=1,15")
    assert moved_rule(stored, FIRST.replace(day=20), BEFORE, UTC) == stored.rule


@pytest.mark.parametrize(
    "repeat",
    [
        "FREQ=HOURLY;BYMINUTE=0,30",
        "FREQ=HOURLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=MONTHLY;BYDAY=MO;BYSETPOS=9",
        "FREQ=MONTHLY;BYDAY=9MO",
        "FREQ=WEEKLY;BYDAY=2MO",
        "FREQ=DAILY;INTERVAL=0",
        "BYDAY=MO",
    ],
)
def test_a_rule_that_comes_too_often_or_never_is_refused(repeat):
    with pytest.raises(InputError):
        parse_rule(repeat, FIRST)
