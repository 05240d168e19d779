"""Histories and messages from the public sets of docs/figures.md. Generated talk has too few words to load an index."""

from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from random import Random

from benchmarks.recall_sets import SETS, read

SITTING_TURNS = 20
BETWEEN_SITTINGS = timedelta(hours=8)
BETWEEN_TURNS = timedelta(minutes=1)


class RealTalk:
    """The sets' sittings are shuffled, so that a short history is the same mixture as a long one."""

    def __init__(self, data: Path) -> None:
        turns = SETS["locomo"](data).turns + read(data / "weeks.json")["turns"] + read(data / "quarters.json")["turns"]
        sittings = [turns[start : start + SITTING_TURNS] for start in range(0, len(turns), SITTING_TURNS)]
        Random(0).shuffle(sittings)
        self._turns = [{"role": turn.get("role", "user"), "text": turn["text"]} for turn in chain(*sittings)]

    def history(self, turns: int) -> list[dict[str, str]]:
        """Return the first so many turns as lines to import. They end yesterday."""
        start = datetime.now(UTC) - timedelta(days=1) - turns // SITTING_TURNS * BETWEEN_SITTINGS
        lines = []
        for number, turn in enumerate(self._turns[:turns]):
            sitting, place = divmod(number, SITTING_TURNS)
            at = start + sitting * BETWEEN_SITTINGS + place * BETWEEN_TURNS
            lines.append(turn | {"at": at.isoformat()})
        return lines

    def messages(self, count: int, *, after: int) -> list[str]:
        """Return users' messages that a history of `after` turns does not reach."""
        unused = [turn["text"] for turn in self._turns[after:] if turn["role"] == "user"]
        return Random(1).sample(unused, count)
