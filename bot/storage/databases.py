"""Everything that is stored, in a data folder or on a PostgreSQL server."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bot.storage.control import AccessChanged, record_nothing, save_spare
from bot.storage.folder import CONTROL, MIGRATIONS, SHARED, SPARE_CONTROL, prepare_folder
from bot.storage.peers import NoPeers, Peers
from memory.db.backends import Backend, FolderBackend
from memory.db.database import Database
from memory.db.sqlite import SqliteDatabase, refuse_if_emptied

CONNECTIONS = 4  # to each of the shared databases


@dataclass(frozen=True, slots=True)
class Storage:
    control: Database
    inbox: Database
    backend: Backend
    peers: Peers
    access_changed: AccessChanged = record_nothing  # records the change, for restores


def folder_backend(folder: Path, *, copy_of: Path | None = None) -> FolderBackend:
    return FolderBackend(folder, copy_of=copy_of)


@asynccontextmanager
async def in_folder(folder: Path) -> AsyncIterator[Storage]:
    prepare_folder(folder)
    control = folder / CONTROL
    if (control.exists() and (folder / "users").exists()) or (folder / SPARE_CONTROL).exists():
        refuse_if_emptied(control)  # or everyone's access and reminders would be gone without a word
    backend = FolderBackend(folder)
    backend.complete_user_list()
    async with AsyncExitStack() as stack:
        shared = {}
        for name in SHARED:
            shared[name] = await SqliteDatabase.open(folder / f"{name}.db", MIGRATIONS / name)
            stack.push_async_callback(shared[name].close)
        yield Storage(shared["control"], shared["inbox"], backend, NoPeers(folder), partial(save_spare, folder))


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
