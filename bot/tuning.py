"""Sets the process up for a long run. Only the bot does this: a library must leave such things alone."""

import asyncio.selector_events
import ctypes
import gc
import os
import resource
import sqlite3
from contextlib import closing, suppress

OPEN_FILES = 8192
SQLITE_BYTES = 24 * 2**20  # past this, the open databases' page caches stop growing
M_ARENA_MAX = -8  # glibc's name for the next setting
ARENAS = 2  # heaps; it would keep one for each thread
# For each read of a socket, asyncio allocates 256 KB and shrinks that to what came. Small objects that live on then cut
# the heap into holes that are just too short for the next read, and it grows. On PostgreSQL every query is a read.
SOCKET_READ_BYTES = 32 * 1024


def tune() -> None:
    """Call it before numpy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and its threads spin while they wait
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    with closing(sqlite3.connect(":memory:")) as any_database:
        any_database.execute(f"PRAGMA soft_heap_limit = {SQLITE_BYTES}")
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, ARENAS)
    asyncio.selector_events._SelectorTransport.max_size = SOCKET_READ_BYTES  # type: ignore[attr-defined]  # no option
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, OPEN_FILES), hard))


def settle() -> None:
    """Once all is loaded: the libraries' objects stay for good, so collections can skip them."""
    gc.freeze()
    gc.collect()  # or the frozen still count as old, and a full collection waits for a quarter as many more
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)  # loading the embedder leaves 20 MB free
