"""The one place for temporary copies of users' text: `DATA_DIR/tmp`. What a killed process leaves there is swept."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from memory import StorageError

NAME = "tmp"
_PARTIAL = ".partial"


@contextmanager
def scratch_folder(data_dir: Path) -> Iterator[Path]:
    """Yield a new folder, and delete it afterwards. Its lock tells other processes that it is in use."""
    folder = data_dir / NAME / uuid4().hex
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        try:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire()
            folder.mkdir()
        except OSError as error:
            raise StorageError(f"Cannot write to {folder.parent}: {error.strerror}. Check DATA_DIR.") from error
        yield folder
    finally:
        _remove(folder)
        lock.release()


def partial_file(scratch: Path, target: Path) -> Path:
    """Name a draft beside its target, which may be on another disk. It is deleted with the scratch folder."""
    partial = target.absolute().with_name(f".{uuid4().hex}{_PARTIAL}")
    (scratch / partial.name).symlink_to(partial)
    return partial


def sweep(data_dir: Path) -> None:
    """Delete the scratch folders that no process is using."""
    for name in {path.stem for path in (data_dir / NAME).glob("*")}:
        with suppress(OSError), FileLock(data_dir / NAME / f"{name}.lock", blocking=False):  # Timeout is an OSError
            _remove(data_dir / NAME / name)
    for left in data_dir.glob("tmp????????/control.db"):  # by the first release's `restore`
        shutil.rmtree(left.parent, ignore_errors=True)


def start_clean(data_dir: Path) -> None:
    """Sweep, and send SQLite's own temporary files here too, such as a rewrite's copy. Call it at the start."""
    sweep(data_dir)
    place = str((data_dir / NAME).absolute()).replace("'", "''")
    with suppress(OSError, sqlite3.OperationalError), closing(sqlite3.connect(":memory:")) as any_database:
        (data_dir / NAME).mkdir(mode=0o700, exist_ok=True)
        any_database.execute(f"PRAGMA temp_store_directory = '{place}'")


def _remove(folder: Path) -> None:
    for link in folder.glob(f"*{_PARTIAL}"):
        with suppress(OSError):
            link.readlink().unlink()
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folder.with_suffix(".lock").unlink()
