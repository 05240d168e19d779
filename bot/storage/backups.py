"""A backup is a zip of every database, encrypted with age if there is a passphrase. Index files are rebuilt."""

import re
import shutil
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from bot.errors import SetupError
from bot.storage import age
from bot.storage.folder import CONTROL, INBOX, MIGRATIONS, SHARED
from bot.storage.scratch import partial_file, scratch_folder
from memory import DamagedError, Progress, StorageError, system_clock
from memory.db import backends
from memory.db.backends import DATABASE_NAME, ID_NAME, copy_memory, folder_name, memory_ids_in, move_durably
from memory.db.sqlite import check_file, copy_file

CLOCK_TOLERANCE = timedelta(minutes=5)  # a backup that is dated further ahead was made by a wrong clock

_MEMBER = re.compile(rf"({'|'.join(SHARED)})\.db|users/[\w~-]+/({ID_NAME}|{re.escape(DATABASE_NAME)})")
_DATED = re.compile(r"mnemogram-(?P<at>\d{8}-\d{6})(?P<nightly>-nightly)?\.zip(\.age)?")
_DATE_FORMAT = "%Y%m%d-%H%M%S"


@dataclass(frozen=True, slots=True)
class Missing:
    """A database that could not be copied."""

    member: str  # its path in the zip
    cause: str
    damaged_memory: str | None  # whose it is, if the cause is damage to a memory


@dataclass(frozen=True)
class Backups:
    """Writes and reads the backups of one data folder."""

    data_dir: Path
    passphrase: str | None

    def new_path(self, folder: Path, now: datetime, *, nightly: bool = False) -> Path:
        """A dated name in the folder. If a backup has that second already, it takes the next."""
        while any(folder.glob(f"mnemogram-{now.astimezone(UTC):{_DATE_FORMAT}}*")):
            now += timedelta(seconds=1)
        kind = "-nightly" if nightly else ""
        extension = ".zip.age" if self.passphrase else ".zip"
        return folder / f"mnemogram-{now.astimezone(UTC):{_DATE_FORMAT}}{kind}{extension}"

    def write(self, target: Path, progress: Progress) -> list[Missing]:
        """Writes a backup and reads it back. Returns what it lacks, for one user's damage must not stop it."""
        if target.exists():
            raise SetupError(f"{target} exists already. Name a new file.")
        # The inbox goes first: a message that is answered meanwhile is then in both, and its replay finds its reply.
        owners = {INBOX: None, **{memory_member(name): name for name in memory_ids_in(self.data_dir)}, CONTROL: None}
        missing = []
        with scratch_folder(self.data_dir) as scratch, self._writing(target, scratch) as archive:
            copy = scratch / "copy.db"
            for done, (member, memory_id) in enumerate(owners.items(), 1):
                if memory_id:  # even if its database cannot be copied, so that a restore knows whom it lacks
                    archive.writestr(_id_beside(member), memory_id)
                try:
                    (copy_memory if memory_id else copy_file)(self.data_dir / member, copy)
                except StorageError as error:
                    missing.append(Missing(member, str(error), memory_id if isinstance(error, DamagedError) else None))
                else:
                    archive.write(copy, member)
                copy.unlink(missing_ok=True)
                progress(done, len(owners))
        return missing

    def rotate(self, folder: Path, keep: int, missing: Collection[Missing], now: datetime) -> None:
        """Deletes nightly backups past the last `keep`, except for the last copy of what the newest one lacks."""
        wanted = {each.member for each in missing}
        for newer, path in enumerate(dated_in(folder, now, nightly_only=True)):
            try:
                held = self.members(path) if wanted else set()
            except SetupError:  # as under an earlier passphrase. It may hold that last copy
                continue
            last_copies = held & wanted
            wanted -= held
            if newer < keep:
                continue
            staying = last_copies | (held & set(map(_id_beside, last_copies)))
            if not staying:
                with _explained(path):
                    path.unlink()
            elif staying != held:  # the others' words must not stay longer than they were told
                self._reduce(path, staying)

    def members(self, backup: Path) -> set[str]:
        with self._reading(backup) as archive:
            return set(archive.namelist())

    def memory_ids(self, backup: Path) -> set[str]:
        """The memories whose databases the backup holds."""
        with self._reading(backup) as archive:
            ids = [_id_beside(name) for name in archive.namelist() if name.endswith(f"/{DATABASE_NAME}")]
            return {archive.read(name).decode() for name in {*ids} & {*archive.namelist()}}

    def unpack(self, backup: Path, copy: Path, memory_id: str | None = None) -> None:
        """Unpacks all of it or one memory, as in a data folder. Raises `SetupError` unless that is there and sound."""
        with self._reading(backup) as archive:
            names = archive.namelist()
            if not names or not all(map(_MEMBER.fullmatch, names)):
                raise SetupError(f"{backup} is not a Mnemogram backup. Name a file that `mnemogram backup` wrote.")
            if memory_id:
                member = memory_member(memory_id)
                if member not in names:
                    raise SetupError(
                        f"{backup} does not hold the user {memory_id!r}. Try an older backup, or name their folder."
                    )
                names = [name for name in names if name in (member, _id_beside(member))]
            elif CONTROL not in names:
                raise SetupError(
                    f"{backup} lacks {CONTROL}, so it can restore only single users. Add --user, or try another."
                )
            archive.extractall(copy, names)
        for path in (copy / name for name in names if name.endswith(".db")):
            try:
                check_file(path, backends.MIGRATIONS if path.name == DATABASE_NAME else MIGRATIONS / path.stem)
            except DamagedError:
                raise _unusable(backup, f"{path.relative_to(copy)} fails its check") from None
            except StorageError as error:
                raise SetupError(f"{backup}: {error}") from None

    def _reduce(self, backup: Path, members: Collection[str]) -> None:
        """Rewrites the backup with only these members."""
        with (
            scratch_folder(self.data_dir) as scratch,
            self._writing(backup, scratch) as new,
            self._reading(backup) as old,
        ):
            for name in sorted(members):
                with old.open(name) as source, new.open(name, "w", force_zip64=True) as target:
                    shutil.copyfileobj(source, target)

    @contextmanager
    def _writing(self, target: Path, scratch: Path) -> Iterator[ZipFile]:
        with _explained(target):
            if (folder := target.parent).is_file():
                raise SetupError(f"{folder} is a file, not a folder. Move it away, or name another folder.")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            partial = partial_file(scratch, target)
            with (
                partial.open("wb") as file,
                age.encrypting(file, self.passphrase) if self.passphrase else nullcontext(file) as stream,
                ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
            ):
                yield archive
            with self._reading(partial) as archive:
                if archive.testzip():
                    raise SetupError(f"{target} did not read back as it was written. Check its disk.")
            move_durably(partial, target)

    @contextmanager
    def _reading(self, backup: Path) -> Iterator[ZipFile]:
        with _explained(backup), backup.open("rb") as file:
            if (encrypted := is_encrypted(backup)) and not self.passphrase:
                raise SetupError(f"{backup} is encrypted. Set BACKUP_PASSPHRASE.")
            with ZipFile(age.decrypting(file, self.passphrase or "") if encrypted else file) as archive:
                yield archive


def holds_data(folder: Path) -> bool:
    return any(folder.glob("users/*")) or (folder / CONTROL).exists()


def is_encrypted(backup: Path) -> bool:
    with _explained(backup), backup.open("rb") as file:
        return file.read(len(age.VERSION)) == age.VERSION


def memory_member(memory_id: str) -> str:
    """The path of a memory's database, in a backup and in a data folder."""
    return f"users/{folder_name(memory_id)}/{DATABASE_NAME}"


def dated_in(folder: Path, now: datetime | None = None, *, nightly_only: bool = False) -> list[Path]:
    """The backups in a folder, newest first. One that is dated in the future may be of any age, so it comes last."""
    latest_possible = f"{((now or system_clock()) + CLOCK_TOLERANCE).astimezone(UTC):{_DATE_FORMAT}}"
    past: list[Path] = []
    future: list[Path] = []
    for path in sorted(folder.glob("mnemogram-*"), reverse=True):
        name = _DATED.fullmatch(path.name)
        if name and (name["nightly"] or not nightly_only):
            (future if name["at"] > latest_possible else past).append(path)
    return past + future


def _id_beside(member: str) -> str:
    return f"{member.removesuffix(DATABASE_NAME)}{ID_NAME}"


def _unusable(backup: Path, cause: object) -> SetupError:
    return SetupError(f"{backup} is damaged, or is not a backup ({cause}). Nothing was changed. Try another.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except age.WrongPassphraseError:
        raise SetupError(f"{path} has another passphrase. Set BACKUP_PASSPHRASE to the one it was made with.") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, age.AgeError) as error:
        raise _unusable(path, error) from None
    except OSError as error:
        raise SetupError(f"{path}: {error.strerror}. Check the path, its permissions and the free space.") from None
