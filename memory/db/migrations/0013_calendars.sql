-- Calendars from files and feeds. Repeats are worked out when one is read, so a day's events are found by an index.
CREATE TABLE calendars (
    memory_id TEXT NOT NULL,
    id BIGINT NOT NULL,
    name TEXT NOT NULL,
    read_at DOUBLE PRECISION NOT NULL,
    address TEXT,
    known_until TEXT,
    failing BOOLEAN NOT NULL,
    sender TEXT,
    origin TEXT,
    PRIMARY KEY (memory_id, id)
);

-- An erased event keeps its row, with only its digest, so that a refresh does not bring it back.
CREATE TABLE calendar_events (
    memory_id TEXT NOT NULL,
    id BIGINT NOT NULL,
    calendar BIGINT NOT NULL,
    title TEXT NOT NULL,
    location TEXT NOT NULL,
    details TEXT NOT NULL,
    text_digest TEXT NOT NULL,
    times_digest TEXT NOT NULL,
    erased BOOLEAN NOT NULL,
    PRIMARY KEY (memory_id, id),
    FOREIGN KEY (memory_id, calendar) REFERENCES calendars ON DELETE CASCADE
);
CREATE INDEX calendar_events_by_calendar ON calendar_events (memory_id, calendar);

-- A time with no zone is stored as if it were UTC.
CREATE TABLE calendar_times (
    memory_id TEXT NOT NULL,
    event BIGINT NOT NULL,
    starts DOUBLE PRECISION NOT NULL,
    ends DOUBLE PRECISION NOT NULL,
    has_zone BOOLEAN NOT NULL,
    all_day BOOLEAN NOT NULL,
    is_long BOOLEAN NOT NULL,
    series TEXT NOT NULL,
    instance TEXT NOT NULL,
    FOREIGN KEY (memory_id, event) REFERENCES calendar_events ON DELETE CASCADE
);
CREATE INDEX calendar_times_by_start ON calendar_times (memory_id, is_long, starts);
CREATE INDEX calendar_times_by_event ON calendar_times (memory_id, event);

-- When a forward's author wrote it.
ALTER TABLE turns ADD COLUMN written_at DOUBLE PRECISION;
