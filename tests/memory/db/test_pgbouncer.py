"""Through a real PgBouncer, if one is installed."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from yarl import URL

from bot.storage.databases import on_server
from memory import Memories, StorageError
from tests.fakes.server import free_port
from tests.postgres import on_postgres

PROGRAM = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

pytestmark = [on_postgres, pytest.mark.skipif(not PROGRAM, reason="no PgBouncer")]


@pytest.fixture
def migrated_database():
    """These tests start from an empty database."""


@contextmanager
def pgbouncer(database_url, mode):
    server, port = URL(database_url), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user={server.user} password={server.password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\n"
        )
        settings.chmod(0o644)
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([PROGRAM, settings], user=user, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("process up" in line for line in process.stderr)
                socket.create_connection(("127.0.0.1", port)).close()
                yield str(server.with_port(port))
            finally:
                process.kill()


async def test_a_memory_works_in_session_mode(database_url, embedder):
    with pgbouncer(database_url, "session") as url:
        async with Memories(url, embedder=embedder) as memories, memories.open("ana") as memory:
            await memory.remember("My cat is called Bublik")
            assert "Bublik" in (await memory.profile()).json
            assert await memory.store.db.value("SELECT current_setting('lock_timeout')") == "30s"


async def test_replicas_exclude_each_other_in_session_mode(database_url):
    with pgbouncer(database_url, "session") as url:
        async with (
            on_server(url) as first,
            on_server(url) as second,
            first.peers.hold_lease(lambda lane: None),
            second.peers.hold_lease(lambda lane: None),
            first.peers.lock_lane("42") as first_has_it,
            second.peers.lock_lane("42") as second_has_it,
        ):
            assert first_has_it
            assert not second_has_it


async def test_transaction_mode_is_refused_with_the_cure(database_url, embedder):
    with pgbouncer(database_url, "transaction") as url, pytest.raises(StorageError, match="pool_mode to session"):
        async with Memories(url, embedder=embedder) as memories, memories.open("ana"):
            pass
