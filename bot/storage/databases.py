"""Everything that is stored, in a data folder or on a PostgreSQL server."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.queue.peers import NoPeers, Peers
from bot.storage.folder import SHARED, prepare_folder
from memory.db.backends import Backend, FolderBackend
from memory.db.database import Database
from memory.db.sqlite import SqliteDatabase, refuse_if_emptied

MIGRATIONS = Path(__file__).parent / "migrations"
CONNECTIONS = 4  # to each of them


@dataclass(frozen=True, slots=True)
class Storage:
    control: Database
    inbox: Database
    backend: Backend
    peers: Peers


def folder_backend(folder: Path, *, copy_of: Path | None = None) -> FolderBackend:
    return FolderBackend(folder, copy_of=copy_of)


@asynccontextmanager
async def in_folder(folder: Path) -> AsyncIterator[Storage]:
    prepare_folder(folder)
    if (control := folder / "control.db").exists() and (folder / "users").exists():
        refuse_if_emptied(control)  # or everyone's access and reminders would be gone without a word
    async with AsyncExitStack() as stack:
        shared = {}
        for name in SHARED:
            shared[name] = await SqliteDatabase.open(folder / f"{name}.db", MIGRATIONS / name)
            stack.push_async_callback(shared[name].close)
        yield Storage(shared["control"], shared["inbox"], FolderBackend(folder), NoPeers(folder))


@asynccontextmanager
async def on_server(url: str) -> AsyncIterator[Storage]:
    from bot.storage.replicas import Replicas
    from memory.db.postgres.database import PostgresBackend, PostgresDatabase

    backend = PostgresBackend(url)
    try:
        await backend.pool()  # so that a newer schema is found now
        control, inbox = [
            PostgresDatabase(backend.server, await backend.server.pool(name, MIGRATIONS / name, CONNECTIONS), name)
            for name in SHARED
        ]
        yield Storage(control, inbox, backend, Replicas(backend.server))
    finally:
        backend.close()
