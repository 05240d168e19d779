-- The typed rows of a table that a document's page shows, as JSON.
-- Tables that are stored already get theirs when they are first read: see memory/tables/upgrade.py.
ALTER TABLE turns ADD COLUMN sheet TEXT;
CREATE INDEX turns_with_sheets ON turns (memory_id, conversation, id) WHERE sheet IS NOT NULL;
