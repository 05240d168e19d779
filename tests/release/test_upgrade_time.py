"""An upgrade's work grows in proportion to the data. It is counted in SQLite's steps, not timed."""

import sqlite3
from contextlib import closing

from memory.db.backends import MIGRATIONS
from memory.db.database import statements_after


def steps_to_upgrade(sections):
    """From the first release's schema, for a memory that holds one long document."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript((MIGRATIONS / "0001_memory.sql").read_text())
        database.execute("INSERT INTO conversations VALUES ('42', 1, 'documents', FALSE, 0, FALSE, 'Book', 'a', NULL)")
        database.executemany(
            """INSERT INTO turns (memory_id, id, conversation, sitting, at, role, kind, state, tokens, cut, text)
               VALUES ('42', :id, 1, 1, 0, 'user', 'document', 'done', 2, FALSE, 'A section')""",
            [{"id": number} for number in range(1, sections + 1)],
        )
        steps = []
        database.set_progress_handler(lambda: steps.append(1), 100)
        for statement in statements_after(1, MIGRATIONS):
            database.execute(statement)
        return len(steps)


def test_four_times_the_sections_take_about_four_times_the_work():
    assert steps_to_upgrade(2000) < 5 * steps_to_upgrade(500)
