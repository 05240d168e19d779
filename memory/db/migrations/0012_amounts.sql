-- A measurement, which is never summed.
ALTER TABLE events ADD COLUMN reading BOOLEAN NOT NULL DEFAULT FALSE;
-- How often the same words came again on its day, and were taken for the same event.
ALTER TABLE events ADD COLUMN retold INTEGER NOT NULL DEFAULT 0;

-- Units and stems need Python, so an event with no origin is completed when its memory is next opened.
ALTER TABLE events ADD COLUMN origin TEXT;
CREATE INDEX events_to_upgrade ON events (memory_id, id) WHERE origin IS NULL;

-- A term is a word's stem, "#" and a tag, or "@" and the id of a source.
CREATE TABLE event_terms (
    memory_id TEXT NOT NULL,
    term TEXT NOT NULL,
    day TEXT NOT NULL,
    event BIGINT NOT NULL,
    PRIMARY KEY (memory_id, term, day, event),
    FOREIGN KEY (memory_id, event) REFERENCES events ON DELETE CASCADE
);
CREATE INDEX event_terms_by_event ON event_terms (memory_id, event);
