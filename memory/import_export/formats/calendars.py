"""The calendars in Mnemogram's own JSON export."""

from datetime import date

from memory.calendar_records import Calendar, CalendarEvent, Occurrence, WholeCalendar
from memory.import_export.history import FileModel, IsoTime, Text, Timestamp


class OccurrenceFields(FileModel):
    starts: IsoTime
    ends: IsoTime
    all_day: bool = False
    series: Text = ""
    instance: Text = ""


class CalendarEventFields(FileModel):
    title: Text
    location: Text = ""
    details: Text = ""
    times: tuple[OccurrenceFields, ...] = ()

    def event(self) -> CalendarEvent:
        times = tuple(Occurrence(**dict(time)) for time in self.times)
        return CalendarEvent(title=self.title, location=self.location, details=self.details, times=times)


class CalendarFields(FileModel):
    name: Text
    read_at: Timestamp
    address: Text | None = None
    known_until: date | None = None
    events: tuple[CalendarEventFields, ...] = ()

    def whole(self) -> WholeCalendar:
        calendar = Calendar(name=self.name, read_at=self.read_at, address=self.address, known_until=self.known_until)
        return WholeCalendar(calendar, tuple(fields.event() for fields in self.events))
