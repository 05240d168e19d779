-- The merge pass rewords facts that still hold, which must not be shown as changes.
ALTER TABLE entries ADD COLUMN reworded BOOLEAN NOT NULL DEFAULT FALSE;

-- A change rests on new words. What rests on the very turns of the entry that it supersedes is a rewording.
UPDATE entries SET reworded = TRUE
WHERE author = 'consolidation' AND NOT refutes AND sources != '[]' AND EXISTS (
    SELECT 1 FROM entries earlier
    WHERE earlier.memory_id = entries.memory_id AND earlier.id = entries.supersedes
      AND earlier.sources = entries.sources AND earlier.said_at = entries.said_at
);
