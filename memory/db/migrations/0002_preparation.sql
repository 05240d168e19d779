-- Runs before 0002_relations.sql, which looks for the reply before each turn. Without this index it reads a long
-- document once for each of its sections. A later migration drops the index.
CREATE INDEX replies_by_conversation ON turns (memory_id, conversation, id) WHERE role = 'assistant';
