"""Lets a model that has no API here answer through a folder, and keeps its replies for a replay.

A benchmark writes NAME.request, and reads NAME.reply. This command shows the requests that wait:

    python benchmarks/exchange.py FOLDER [--share 2/4] [--most 10]

A reply is the model's text, or its tool calls as {"tool_calls": [{"name": "…", "arguments": {…}}]}.
"""

import argparse
import asyncio
import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path

POLL_SECONDS = 0.5
PATIENCE_SECONDS = 500
FINISHED = "finished"


@dataclass(frozen=True, slots=True)
class Exchange:
    folder: Path

    def ask(self, shared: str, own: str) -> Path:
        """Post a request, and return where its reply will be. `shared` is the opening that many requests have."""
        self.folder.mkdir(parents=True, exist_ok=True)
        reply = self.folder / f"{_digest(shared + own)}.reply"
        if not reply.exists():
            (self.folder / FINISHED).unlink(missing_ok=True)
            draft = reply.with_suffix(".draft")
            draft.write_text(json.dumps({"shared": shared, "own": own}, ensure_ascii=False), encoding="utf-8")
            draft.replace(reply.with_suffix(".request"))
        return reply

    def finish(self) -> None:
        """Tell whoever answers that no more requests will come."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / FINISHED).touch()


def read_reply(path: Path) -> str | None:
    """None until it is written, which a file that has only just appeared may not be."""
    if path.exists() and time.time() - path.stat().st_mtime > POLL_SECONDS:
        return path.read_text(encoding="utf-8").strip()
    return None


async def wait_for_reply(path: Path) -> str:
    while (reply := read_reply(path)) is None:  # noqa: ASYNC110
        await asyncio.sleep(POLL_SECONDS)
    return reply


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _waiting(folder: Path, share: int, shares: int) -> list[Path]:
    unanswered = (path for path in sorted(folder.glob("*.request")) if not path.with_suffix(".reply").exists())
    return [path for path in unanswered if int(path.stem, 16) % shares == share - 1]


def _show(path: Path, seen_file: Path) -> None:
    request = json.loads(path.read_text(encoding="utf-8"))
    opening, seen = _digest(request["shared"]), seen_file.read_text().split() if seen_file.exists() else []
    if opening not in seen:
        print(f"===== OPENING {opening} =====\n{request['shared']}\n")
        seen_file.write_text(" ".join([*seen, opening]))
    print(f"===== REQUEST: opening {opening}, then this. Reply in {path.with_suffix('.reply')}\n{request['own']}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", default="1/1", help="which part of the requests, where several answer at once")
    parser.add_argument("--most", type=int, default=5, help="requests shown at once")
    parser.add_argument("--afresh", action="store_true", help="show the openings again")
    options = parser.parse_args()
    share, shares = map(int, options.share.split("/"))
    seen_file = options.folder / f"seen-{share}-of-{shares}"
    if options.afresh:
        seen_file.unlink(missing_ok=True)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (waiting := _waiting(options.folder, share, shares)):
        if (options.folder / FINISHED).exists():
            print("FINISHED: there are no more requests.")
            return
        if time.monotonic() > deadline:
            print("No request yet. Run this again.")
            return
        time.sleep(POLL_SECONDS)
    for path in waiting[: options.most]:
        _show(path, seen_file)


if __name__ == "__main__":
    main()
