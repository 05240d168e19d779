"""Which details of a contact card are new to a page."""

import pytest

from memory import Contact
from memory.pages.contacts import ContactDetail


async def keys_added(memory, *details):
    return [entry.key for entry in await memory.contacts.add([Contact("Anna", details)])]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ContactDetail("email", "anna.weber@x.de"), ContactDetail("email", "annaweber@x.de")),
        (ContactDetail("birthday", "20 May", "05-20"), ContactDetail("anniversary", "2015-05-20", "05-20")),
        (ContactDetail("organisation", "Weber"), ContactDetail("maiden_name", "Weber")),
    ],
)
async def test_details_that_only_look_alike_are_both_kept(ana, first, second):
    assert len(await keys_added(ana, first, second)) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ContactDetail("phone_cell", "+49 170 123-456"), ContactDetail("phone", "+49170123456")),
        (ContactDetail("email_work", "Anna@x.de"), ContactDetail("email", "anna@x.de")),
        (ContactDetail("date_of_birth", "20 May", "05-20"), ContactDetail("birthday", "1990-05-20", "05-20")),
    ],
)
async def test_one_detail_written_in_two_ways_is_kept_once(ana, first, second):
    assert await keys_added(ana, first, second) == [first.key]
