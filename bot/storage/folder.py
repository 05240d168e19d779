"""The data folder, and the lock of the one bot that may run on it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bot.errors import SetupError

SHARED = ("control", "inbox")  # the databases that are no one user's
CONTROL, INBOX = "control.db", "inbox.db"
SPARE_CONTROL = "erasures/control.db"  # beside the other records that a restore must not take back
MIGRATIONS = Path(__file__).parent / "migrations"  # a folder for each shared database
_RESTORED = ".restoring"


def prepare_folder(folder: Path) -> None:
    """Makes the folder if need be, checks that it can be written to, and finishes a restore that was cut short."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (FileExistsError, NotADirectoryError):
        raise SetupError(f"DATA_DIR: {folder.absolute()} is a file. Name a folder.") from None
    except PermissionError:
        raise SetupError(
            f"DATA_DIR: cannot write to {folder.absolute()}. Make it ours: "
            f"sudo mkdir -p {folder.absolute()} && sudo chown -R {os.getuid()}:{os.getgid()} {folder.absolute()}"
        ) from None
    except OSError as error:
        raise SetupError(f"DATA_DIR: {folder.absolute()}: {error.strerror}. Name a writable folder.") from None
    _finish_restore(folder)


def put_in_place(copy: Path, folder: Path) -> None:
    """Replaces the shared databases, and the memories that the copy holds.

    After the one rename, a kill changes nothing: the next start finishes the move.
    """
    copy.rename(folder / _RESTORED)
    _finish_restore(folder)


def _finish_restore(folder: Path) -> None:
    if not (copy := folder / _RESTORED).exists():
        return
    with FileLock(folder / "restore.lock"):
        (folder / "users").mkdir(mode=0o700, exist_ok=True)
        for memory in sorted(copy.glob("users/*")):
            shutil.rmtree(folder / "users" / memory.name, ignore_errors=True)
            memory.rename(folder / "users" / memory.name)
        for name in (CONTROL, INBOX):
            if (copy / name).exists():
                for old in folder.glob(f"{name}-*"):
                    old.unlink()
                (copy / name).replace(folder / name)
        shutil.rmtree(copy, ignore_errors=True)


@contextmanager
def running_alone(folder: Path) -> Iterator[bool]:
    """Holds the folder's lock, unless a bot does. Yields whether it got it."""
    lock = FileLock(folder / "run.lock", blocking=False)
    with suppress(Timeout):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()
