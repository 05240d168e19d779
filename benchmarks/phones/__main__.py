"""The real bot between the fakes, driven from a shell. Whoever drives it plays the people, and the bot's models too.

    python -m benchmarks.phones serve FOLDER [--replicas 2] [NAME=VALUE ...] &    # the bot's settings may follow
    python -m benchmarks.phones do FOLDER < steps                                 # a step a line; `help` lists them

Every step that ran is added to FOLDER/steps.txt, so `do` can replay a whole run on a new folder.
"""

import argparse
import asyncio
import socket
import sys
import time
from pathlib import Path

SOCKET = "control.sock"
START_SECONDS = 300


def do(folder: Path) -> None:
    """Send the steps to the running bot, and print what happened. It waits for one that is starting."""
    deadline = time.monotonic() + START_SECONDS
    while not (folder / SOCKET).exists():
        if time.monotonic() > deadline:
            raise SystemExit(f"No bot is running on {folder}.")
        time.sleep(0.2)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(folder / SOCKET))
        connection.sendall(sys.stdin.buffer.read())
        connection.shutdown(socket.SHUT_WR)
        for line in connection.makefile(encoding="utf-8"):
            print(line, end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["serve", "do"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("settings", nargs="*", metavar="NAME=VALUE")
    parser.add_argument("--replicas", type=int, default=0, help="so many on PostgreSQL, in place of one on SQLite")
    arguments = parser.parse_intermixed_args()
    folder = arguments.folder.resolve()
    if arguments.action == "do":
        return do(folder)
    from benchmarks.phones.steps import serve  # late, since `do` must start quickly

    settings = {name.lower(): value for name, _, value in (each.partition("=") for each in arguments.settings)}
    asyncio.run(serve(folder, folder / SOCKET, arguments.replicas, settings))
    (folder / SOCKET).unlink(missing_ok=True)


if __name__ == "__main__":
    main()
