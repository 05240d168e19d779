-- Whom or what a statement is about, and how freely it may be brought up.
ALTER TABLE entries ADD COLUMN subject TEXT;
ALTER TABLE entries ADD COLUMN sensitive BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE entries ADD COLUMN safety BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE entries ADD COLUMN when_relevant BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE entries ADD COLUMN yearly TEXT;
ALTER TABLE events ADD COLUMN subject TEXT;
ALTER TABLE events ADD COLUMN sensitive BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX events_sensitive ON events (memory_id, id) WHERE sensitive;

-- What is stored already waits for the background pass that labels it.
ALTER TABLE entries ADD COLUMN unlabelled BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE events ADD COLUMN unlabelled BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE entries SET unlabelled = TRUE;
UPDATE events SET unlabelled = TRUE;
