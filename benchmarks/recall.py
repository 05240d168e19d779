"""Scores evidence recall from outside, through the `import` and `recall --batch` commands.

    python -m benchmarks.recall locomo beam xquad-ru --data FOLDER --tokens 2000 1000

The score is the mean share of a question's gold passages that the recalled block shows. A block over its budget
scores 0.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.recall_sets import SETS, Corpus, evidence_recall
from memory.text.tokens import count_tokens


def write_lines(path: Path, rows: Iterable[dict[str, str]]) -> str:
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return str(path)


def score(corpus: Corpus, command: list[str], budgets: list[int]) -> list[dict[str, Any]]:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)

        def run(*arguments: str) -> str:
            environment = {**os.environ, "DATA_DIR": str(root / "data")}
            return subprocess.run(
                [*command, *arguments], cwd=root, env=environment, stdout=subprocess.PIPE, text=True, check=True
            ).stdout

        last = {turn["user"]: turn["at"] for turn in corpus.turns}
        asked = ({"user": q.user, "query": q.query, "at": q.at or last[q.user]} for q in corpus.questions)
        questions = write_lines(root / "questions.jsonl", asked)
        started = time.monotonic()
        run("import", write_lines(root / "turns.jsonl", corpus.turns))
        import_seconds = time.monotonic() - started
        for budget in budgets:
            lines = run("recall", "--batch", questions, "--tokens", str(budget)).split("\n")
            answers = [json.loads(line) for line in lines if line]
            by_kind, over = defaultdict(list), 0
            for question, answer in zip(corpus.questions, answers, strict=True):
                fits = count_tokens(answer["text"]) <= budget
                over += not fits
                by_kind[question.kind].append(fits * evidence_recall(answer["text"], question))
            results.append(
                {
                    "tokens": budget,
                    "recall": round(statistics.fmean(s for shares in by_kind.values() for s in shares), 3),
                    "questions": len(answers),
                    "over_budget": over,
                    "median_ms": round(statistics.median(a["ms"] for a in answers), 1),
                    "turns": len(corpus.turns),
                    "import_s": round(import_seconds, 1),
                    "by_kind": {kind: round(statistics.fmean(s), 3) for kind, s in sorted(by_kind.items())},
                }
            )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", choices=SETS)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the sets")
    parser.add_argument(
        "--command",
        default=str(Path(sys.executable).with_name("mnemogram")),
        help="on PATH or absolute; it runs in a scratch folder",
    )
    parser.add_argument("--tokens", type=int, nargs="+", default=[2000])
    arguments = parser.parse_args()
    for name in arguments.sets:
        for result in score(SETS[name](arguments.data), shlex.split(arguments.command), arguments.tokens):
            print(json.dumps({"set": name, **result}), flush=True)


if __name__ == "__main__":
    main()
