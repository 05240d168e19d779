-- The group that a person has linked to their private chat. An ended link keeps its row, so that a restore knows of it.
CREATE TABLE group_links (
    person BIGINT PRIMARY KEY,
    memory_id TEXT NOT NULL,
    active BOOLEAN NOT NULL,
    origin TEXT NOT NULL, -- of the /share that last changed it
    since DOUBLE PRECISION NOT NULL,
    members INTEGER -- the group's size, where Telegram does not tell who is in it
);
