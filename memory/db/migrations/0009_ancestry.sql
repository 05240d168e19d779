-- A copy's ancestry, which was spelled in the names of counters. No text: these three tables outlive a wipe.

-- The value of each counter when this copy, or one that it descends from, was made or restored.
CREATE TABLE forks (
    memory_id TEXT NOT NULL,
    token TEXT NOT NULL,
    counter TEXT NOT NULL,
    value BIGINT NOT NULL,
    PRIMARY KEY (memory_id, token, counter)
);
INSERT INTO forks SELECT memory_id, substr(name, 6, 16), substr(name, 23), value FROM counters WHERE name LIKE 'fork.%';

-- Each time that everything was erased, or all of one member's.
CREATE TABLE wipes (
    memory_id TEXT NOT NULL,
    token TEXT NOT NULL,
    sender TEXT,
    PRIMARY KEY (memory_id, token)
);
INSERT INTO wipes SELECT memory_id, substr(name, 12, 16), nullif(substr(name, 29), '')
FROM counters WHERE name LIKE 'everything.%';

-- How far the erasures of other copies have been repeated in this one.
CREATE TABLE erasures_applied (
    memory_id TEXT NOT NULL,
    branch TEXT NOT NULL,
    epoch BIGINT NOT NULL,
    PRIMARY KEY (memory_id, branch)
);
INSERT INTO erasures_applied SELECT memory_id, substr(name, 9), value FROM counters WHERE name LIKE 'applied.%';

DELETE FROM counters WHERE name LIKE 'fork.%' OR name LIKE 'everything.%' OR name LIKE 'applied.%';

-- The ids that an event had before it was corrected, so that a restore does not take those for erased.
CREATE TABLE event_corrections (
    memory_id TEXT NOT NULL,
    corrected BIGINT NOT NULL,
    event BIGINT NOT NULL,
    PRIMARY KEY (memory_id, corrected),
    FOREIGN KEY (memory_id, event) REFERENCES events ON DELETE CASCADE
);
CREATE INDEX event_corrections_by_event ON event_corrections (memory_id, event);

-- If this is in the future, the clock was ahead when the reminder came.
ALTER TABLE reminders ADD COLUMN delivered_at DOUBLE PRECISION;

DROP INDEX IF EXISTS replies_by_conversation;
