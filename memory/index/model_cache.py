"""Gets an embedding model ready, or says why that cannot be done.

The default model is downloaded and compiled once, in a process of its own, so that the server keeps none of the
memory that this takes: `python -m memory.index.model_cache FOLDER`.
"""

import errno
import logging
import os
import shutil
import signal
import subprocess
import sys
from enum import IntEnum
from functools import partial
from pathlib import Path

from filelock import FileLock

from memory.errors import EmbedderError
from memory.hub import cache_path, load_from_hub
from memory.index.models import CompiledModel, Model, SentenceTransformerModel
from memory.options import DEFAULT_EMBEDDER

log = logging.getLogger(__name__)


class Failure(IntEnum):
    """Why a model is not ready. It is also the compiling process's exit status."""

    COMPILING = 1
    LOADING = 3
    DISK = 4
    MEMORY = 5
    LIBRARY = 6


ADVICE: dict[int, str] = {
    Failure.LOADING: "Set EMBEDDING_MODEL to a sentence-transformers model's hub name or folder, or leave it empty for "
    "the default. The first start needs to reach huggingface.co.",
    Failure.DISK: "Set HF_HOME to a writable folder with 1 GB free.",
    Failure.MEMORY: "Free some memory or add swap, or set EMBEDDING_MODEL to a hosted model (litellm:<model>).",
    Failure.LIBRARY: "Any model but the default needs the extra `local`. `make run` adds it. With pip, use "
    "`pip install '.[local]'`; in Docker, set IMAGE_TARGET=full and build again. Or leave EMBEDDING_MODEL empty.",
}
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


def load_model(name: str) -> Model:
    if name == DEFAULT_EMBEDDER:
        return _load_default()
    try:
        return load_from_hub(name, partial(SentenceTransformerModel, name))
    except Exception as error:  # a model's files can fail in any of four libraries
        raise _explained(name, *_diagnose(error, Failure.LOADING)) from error


def _load_default() -> CompiledModel:
    folder = cache_path(DEFAULT_EMBEDDER)
    try:
        if not folder.exists():
            compile_once(folder)
    except OSError as error:
        raise _explained(DEFAULT_EMBEDDER, *_diagnose(error, Failure.DISK)) from error
    except subprocess.CalledProcessError as error:
        raise _explained(DEFAULT_EMBEDDER, *_diagnose_process(error)) from None
    return CompiledModel(folder)


def compile_once(folder: Path) -> None:
    """Compile the default model. The folder appears whole or not at all, and of several processes one does the work."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return
        log.warning("Downloading and compiling the embedding model. This happens once, in a minute or so.")
        for abandoned in folder.parent.glob(f"{folder.name}.draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # The name is new each time, since the child of a killed process may still be writing to the last one.
        draft = Path(f"{folder}.draft-{os.urandom(4).hex()}")
        draft.mkdir()
        subprocess.run(
            [sys.executable, "-m", __name__, str(draft)],
            env={"HF_HUB_DISABLE_XET": "1", **os.environ},  # plain HTTP goes straight to the disk; Xet buffers
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=True,
        )
        draft.rename(folder)


def main(folder: Path) -> None:
    """The compiling process. On a failure, the last line of stderr is its reason."""
    from memory.index import default_model

    step = Failure.LOADING
    try:
        source = default_model.download()
        step = Failure.COMPILING
        default_model.compile_model(source, folder)
    except Exception as error:  # noqa: BLE001
        failure, reason = _diagnose(error, step)
        print(reason, file=sys.stderr)
        sys.exit(failure)


def _diagnose(error: BaseException, otherwise: Failure) -> tuple[Failure, str]:
    """The failure and its reason. Libraries report a full disk as a failed download, so the causes are read too."""
    cause: BaseException | None = error
    while cause:
        number = cause.errno if isinstance(cause, OSError) else None
        if isinstance(cause, MemoryError) or number == errno.ENOMEM:
            return Failure.MEMORY, _first_line(cause)
        if isinstance(cause, ImportError) and otherwise is Failure.LOADING:
            return Failure.LIBRARY, _first_line(cause)
        if number in DISK_ERRORS:
            return Failure.DISK, _first_line(cause)
        cause = cause.__cause__ or cause.__context__
    return otherwise, _first_line(error)


def _diagnose_process(process: subprocess.CalledProcessError) -> tuple[int, str]:
    if process.returncode == -signal.SIGKILL:
        return Failure.MEMORY, "the process that prepared it was killed, most likely for lack of memory"
    if process.returncode < 0:
        return Failure.COMPILING, f"the process that prepared it died: {signal.strsignal(-process.returncode)}"
    lines = process.stderr.strip().splitlines()
    return process.returncode, lines[-1] if lines else f"exit status {process.returncode}"


def _first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


def _explained(name: str, failure: int, reason: str) -> EmbedderError:
    return EmbedderError(f"Cannot load the embedding model {name!r}: {reason}\n{ADVICE.get(failure, '')}".strip())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
