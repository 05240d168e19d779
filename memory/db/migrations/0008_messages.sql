-- Which records came of which message in the chat. No text.
CREATE TABLE message_links (
    memory_id TEXT NOT NULL,
    message TEXT NOT NULL,
    edit TEXT,
    edited_at DOUBLE PRECISION,
    turn BIGINT,
    entry BIGINT,
    reminder BIGINT,
    import_id BIGINT,
    start INTEGER,
    stop INTEGER,
    files TEXT,
    FOREIGN KEY (memory_id, turn) REFERENCES turns ON DELETE CASCADE,
    FOREIGN KEY (memory_id, entry) REFERENCES entries ON DELETE CASCADE,
    FOREIGN KEY (memory_id, reminder) REFERENCES reminders ON DELETE CASCADE
);
CREATE INDEX message_links_by_message ON message_links (memory_id, message);
CREATE INDEX message_links_by_turn ON message_links (memory_id, turn);
CREATE INDEX message_links_by_entry ON message_links (memory_id, entry);
CREATE INDEX message_links_by_reminder ON message_links (memory_id, reminder);

ALTER TABLE turns ADD COLUMN replies_to TEXT;

-- Until now, the origin of a model's answer was "reply:" and the origin of what it answered.
ALTER TABLE turns ADD COLUMN answers TEXT;
UPDATE turns SET answers = substr(origin, 7) WHERE role = 'assistant' AND origin LIKE 'reply:%';
CREATE INDEX turns_by_answers ON turns (memory_id, answers) WHERE answers IS NOT NULL;
UPDATE applied SET origin = substr(origin, 7) WHERE origin LIKE 'reply:briefing:%';

-- A message's later turns had "#1", "#2" and so on after its origin.
CREATE TABLE old_turns AS
SELECT memory_id, id, origin,
    CASE WHEN origin LIKE '%#%' THEN rtrim(rtrim(origin, '0123456789'), '#') ELSE origin END AS version
FROM turns WHERE role = 'user' AND origin LIKE 'telegram:%';
CREATE INDEX old_turns_by_version ON old_turns (memory_id, version);

-- Named values told where the parts of an album or a paste, and messages with files, went.
CREATE TABLE old_places AS
SELECT memory_id, substr(name, 14) AS version, json_extract(value, '$.turn') AS first_turn,
    CAST(json_extract(value, '$.start') AS INTEGER) AS start, CAST(json_extract(value, '$.end') AS INTEGER) AS stop,
    json_extract(value, '$.files') AS files
FROM state WHERE name LIKE 'kept.message.%';
CREATE INDEX old_places_by_turn ON old_places (memory_id, first_turn);
DELETE FROM state WHERE name LIKE 'kept.message.%';

-- An edit had "@" and a number after the origin of the message that it corrected.
INSERT INTO message_links (memory_id, message, edit, turn, start, stop, files)
SELECT memory_id,
    CASE WHEN version LIKE '%@%' THEN rtrim(rtrim(version, '0123456789'), '@') ELSE version END,
    CASE WHEN version LIKE '%@%' THEN version END,
    id, start, stop, files
FROM (
    SELECT t.memory_id, t.id, coalesce(p.version, t.version) AS version, p.files,
        CASE WHEN t.origin = t.version THEN p.start END AS start, CASE WHEN t.origin = t.version THEN p.stop END AS stop
    FROM old_turns t LEFT JOIN old_places p ON p.memory_id = t.memory_id AND p.first_turn = t.version
) AS parts;

DROP TABLE old_turns;
DROP TABLE old_places;

-- An open question named a command by its slash, and all else by a word.
UPDATE state SET value = replace(replace(value, '"subject":"/', '"command":"'), '"subject":', '"handler":')
WHERE name LIKE 'pending.question.%';
UPDATE state SET value = replace(replace(value, '"entry":' || 'null,', ''), '"entry":', '"record":')
WHERE name LIKE 'pending.question.%';
