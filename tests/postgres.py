"""A throwaway PostgreSQL server on loopback, from the installation that `pg_config` names."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from uuid import uuid4

import pytest

from tests.fakes.server import free_port

PASSWORD = "hunter2-of-the-tests"
HOW_TO_INCLUDE = (
    "PostgreSQL with pgvector was not found, so its tests were left out. To include them:\n"
    "  micromamba create -y -p /tmp/postgres -c conda-forge postgresql pgvector\n"
    "  PATH=/tmp/postgres/bin:$PATH make test"
)

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("backend", ["postgresql"], indirect=True)

dumps = {}  # for each folder that a database stands in for, a function that gives the database's rows


@cache
def programs():
    """Their folder, or None unless the server and pgvector are both installed."""
    if not shutil.which("pg_config"):
        return None
    folders = subprocess.run(["pg_config", "--bindir", "--sharedir"], capture_output=True, text=True).stdout
    binaries, shared, *_ = map(Path, [*folders.splitlines(), "", ""])
    return binaries if (binaries / "initdb").exists() and (shared / "extension/vector.control").exists() else None


class Cluster:
    def __init__(self, **settings):
        if not programs():
            raise SystemExit("PostgreSQL with pgvector is needed: put its pg_config on the PATH.")
        self._settings = {"port": free_port(), "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        self._settings |= settings
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))

    def __enter__(self):
        (self._folder / "password").write_text(PASSWORD)
        for path in (self._folder, self._folder / "password") if self._user else ():
            shutil.chown(path, self._user)
        # A language's collation, as on most servers, which orders text otherwise than SQLite does.
        locale = ("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en")
        self._run("initdb", "data", "--no-sync", "-U", "postgres", "--auth=password", "--pwfile=password", *locale)
        with (self._folder / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self._settings.items())
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        self._run("pg_ctl", "start", "-D", "data", "-l", "server.log")

    def crash(self):
        """With no checkpoint, so the next start replays the log."""
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def url(self, database="postgres", user="postgres"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self._settings['port']}/{database}"

    def new_database(self, copy_of=None):
        name, template = f"test_{uuid4().hex}", copy_of.rpartition("/")[2] if copy_of else "template1"
        self.sql(self.url(), f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def drop(self, url):
        self.sql(self.url(), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def sql(self, url, script):
        return self._run("psql", url, "--no-align", "--tuples-only", "-c", script).decode().strip()

    def dump(self, url):
        return self._run("pg_dump", url, "--data-only")

    async def restart(self):
        await asyncio.to_thread(self.crash)
        await asyncio.to_thread(self.start)

    def _run(self, program, *arguments):
        # Only the server needs the other user. Changing it costs a full fork of this large process.
        user = self._user if program in ("initdb", "pg_ctl") else None
        done = subprocess.run([programs() / program, *arguments], cwd=self._folder, user=user, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout
