"""The files of an export, read where they lie. Only a zip inside a zip is copied, to a file with no name."""

import io
import os
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import IO

from memory.errors import InputError
from memory.import_export.history import storable
from memory.text.decoding import encoding_of

HEAD_BYTES = 256 * 1024
MOST_UNPACKED = 2 * 1024**3  # bytes of JSON and of inner zips, in a zip with all that it holds
MOST_NESTING = 3  # zips, one inside the other
MOST_ZIPS = 100
MOST_RECORD = 64 * 1024**2  # characters in one conversation or line, which is all that is held at once
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".html", ".md", ".zip")
_UNPACK = "Unpack it, and import the folder."
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, UnicodeError, NotImplementedError)


class DamagedError(InputError):
    """A file is cut off or corrupt."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is cut off or damaged. Download or export it again; nothing was stored.")


@dataclass(frozen=True)
class Source:
    path: PurePosixPath  # within the export
    size: int
    open_bytes: Callable[[], IO[bytes]]
    zips: tuple[PurePosixPath, ...] = ()  # those that it lies in, outermost first

    @property
    def name(self) -> str:
        return storable(self.path.name)

    @property
    def is_zip(self) -> bool:
        return self.path.suffix.lower() == ".zip" and self.size > 0

    @cached_property
    def head(self) -> str:
        with self.open() as file:
            return file.read(HEAD_BYTES)

    @contextmanager
    def open(self, errors: str = "replace") -> Iterator[IO[str]]:
        with _explained(self.name), self.open_bytes() as file:
            head = file.read(HEAD_BYTES)
            file.seek(0)
            with io.TextIOWrapper(file, encoding_of(head), errors) as text:
                yield text


class Unpacker:
    """Opens an export's zips, within the limits. `stack` closes them, and `scratch` is where copies go."""

    def __init__(self, stack: ExitStack, scratch: Path | None) -> None:
        self._stack = stack
        self._scratch = scratch
        self._unpacked = Counter[PurePosixPath]()  # bytes, by the outermost zip
        self._opened = 0

    def sources(self, path: Path) -> list[Source]:
        """The file itself, or the files of a zip or a folder that may be an export's."""
        with _explained(storable(str(path))):
            if path.is_dir():
                return [_on_disk(file, path) for file in files_under(path) if file.suffix.lower() in _SUFFIXES]
            if path.exists() and not path.is_file():
                raise InputError(f"{path} is a pipe or a device, and an import reads twice. Save it to a file first.")
            file = self._stack.enter_context(path.open("rb"))
            if file.read(4) in (b"PK\3\4", b"PK\5\6"):
                return self._members(file, storable(path.name), (PurePosixPath(),))
            return [_on_disk(path, path.parent)]

    def inside(self, packed: Source) -> list[Source]:
        """The files of a zip that is one of the sources."""
        self._opened += 1
        if len(packed.zips) >= MOST_NESTING:
            raise InputError(f"{packed.name} lies inside {MOST_NESTING} other zips. {_UNPACK}")
        if self._opened > MOST_ZIPS:
            raise InputError(f"{packed.name} is one of over {MOST_ZIPS} zips. Import the export's own zip or folder.")
        with _explained(packed.name):
            file = self._stack.enter_context(packed.open_bytes())
            if packed.zips:  # a zip is read by jumps, and each jump back in a packed file starts it again
                self._count(packed.size, packed.zips[0], packed.name)
                copy = self._stack.enter_context(tempfile.TemporaryFile(dir=self._scratch))  # noqa: SIM115
                shutil.copyfileobj(file, copy)
                file = copy
            return self._members(file, packed.name, (*packed.zips, packed.path))

    def _members(self, file: IO[bytes], name: str, zips: tuple[PurePosixPath, ...]) -> list[Source]:
        archive = self._stack.enter_context(zipfile.ZipFile(file))
        members = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(_SUFFIXES) and not Path(member.filename).name.startswith(".")
        ]
        if any(member.flag_bits & 1 for member in members):
            raise InputError(f"{name} has a password. {_UNPACK}")
        # zipfile reads no more than a member declares, but only deflate is unpacked a piece at a time.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise InputError(f"{name} is packed by an unusual method. {_UNPACK}")
        read_whole = (member for member in members if not member.filename.lower().endswith((".html", ".zip")))
        self._count(sum(member.file_size for member in read_whole), zips[0], name)
        return [
            Source(
                zips[-1] / member.filename.replace("\\", "/").lstrip("/"),
                member.file_size,
                partial(archive.open, member),
                zips,
            )
            for member in sorted(members, key=lambda member: member.filename)
        ]

    def _count(self, size: int, outermost: PurePosixPath, name: str) -> None:
        self._unpacked[outermost] += size
        if self._unpacked[outermost] > MOST_UNPACKED:
            raise InputError(f"With {name}, the zip unpacks to over {MOST_UNPACKED // 1024**3} GB. {_UNPACK}")


def files_under(folder: Path) -> list[Path]:
    """Without hidden ones, or links that lead out of the folder."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {storable(error.filename)}: {error.strerror}. Check its path and owner.")

    root, files = folder.resolve(), []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(file for file in files if file.is_file() and file.resolve().is_relative_to(root))


def _on_disk(file: Path, folder: Path) -> Source:
    return Source(PurePosixPath(file.relative_to(folder).as_posix()), file.stat().st_size, lambda: file.open("rb"))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DamagedError(name) from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Check its path and owner.") from error
