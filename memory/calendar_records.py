"""What is stored of a calendar."""

from dataclasses import dataclass
from datetime import date, datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Calendar:
    """A file that a person sent, or a feed that they subscribed to."""

    name: str
    read_at: datetime
    address: str | None = None  # of a feed. Whoever has it can read the calendar, so it is a secret
    known_until: date | None = None  # the day up to which repeats were worked out, if any go on after it
    failing: bool = False  # the person has been told that it cannot be refreshed
    sender: str | None = None  # who added it, in a memory that several people share
    origin: str | None = None  # of the message that it came with
    id: int = 0

    def is_same_as(self, other: "Calendar") -> bool:
        if self.address or other.address:
            return self.address == other.address
        return (self.name, self.read_at) == (other.name, other.read_at)


@dataclass(frozen=True, slots=True, kw_only=True)
class Occurrence:
    """One time at which an event takes place. Times with no zone are on the person's own clock, wherever they are."""

    starts: datetime
    ends: datetime  # not included
    all_day: bool = False
    series: str = ""  # stands for its UID, by which a later file moves or cancels it
    instance: str = ""  # which of the series it is


@dataclass(frozen=True, slots=True, kw_only=True)
class CalendarEvent:
    """A text in a calendar, with all the times that bear it. Anyone may have written it."""

    title: str
    location: str = ""
    details: str = ""
    times: tuple[Occurrence, ...] = ()
    calendar: int = 0
    id: int = 0

    @property
    def text(self) -> str:
        return "\n".join(filter(None, [self.title, self.location, self.details]))


@dataclass(frozen=True, slots=True)
class WholeCalendar:
    calendar: Calendar
    events: tuple[CalendarEvent, ...]
