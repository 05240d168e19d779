import asyncio
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import pytest
from hypothesis import settings
from joblib import cpu_count

from bot.tuning import tune
from tests import postgres
from tests.clock import MovableClock

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These are about what lies above storage, whose own tests run on both databases. For time, they run on SQLite alone.
NOT_ABOUT_STORAGE = (
    "tests/bot/channels/telegram/test_files.py",
    "tests/bot/channels/telegram/test_sending.py",
    "tests/bot/channels/telegram/test_unknown_content.py",
    "tests/bot/chat/test_answer_text.py",
    "tests/bot/chat/test_attachments.py",
    "tests/bot/chat/test_browsing.py",
    "tests/bot/chat/test_cost.py",
    "tests/bot/chat/test_failures.py",
    "tests/bot/chat/test_long_paste.py",
    "tests/bot/chat/test_long_results.py",
    "tests/bot/chat/test_messages.py",
    "tests/bot/chat/test_quotes.py",
    "tests/bot/chat/test_refused_content.py",
    "tests/bot/chat/test_remembering.py",
    "tests/bot/chat/test_tools.py",
    "tests/bot/chat/test_topics.py",
    "tests/bot/chat/test_undo.py",
    "tests/bot/features/test_changing_reminders.py",
    "tests/bot/features/test_charts.py",
    "tests/bot/features/test_clients.py",
    "tests/bot/features/test_follow_ups.py",
    "tests/bot/features/test_live_location.py",
    "tests/bot/features/test_mcp_tools.py",
    "tests/bot/features/test_memory_screens.py",
    "tests/bot/features/test_notes.py",
    "tests/bot/features/test_realtor.py",
    "tests/bot/features/test_repeats.py",
    "tests/bot/features/test_speech.py",
    "tests/bot/features/test_tables.py",
    "tests/bot/features/test_web_search.py",
    "tests/bot/llm/",
    "tests/bot/test_locales.py",
    "tests/memory/import_export/test_chatgpt.py",
    "tests/memory/import_export/test_claude.py",
    "tests/memory/import_export/test_recognition.py",
    "tests/memory/import_export/test_telegram.py",
)


def pytest_configure():
    tune()  # as the bot does, so that no threads spin
    gc.set_threshold(30_000)  # a worker holds every library, so each full collection is slow
    if os.environ.get("POSTGRES_REQUIRED") and not postgres.programs():
        raise pytest.UsageError("POSTGRES_REQUIRED is set, but pg_config names no server that has pgvector.")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Tests often wait, so two for each core. Each worker spends some twenty seconds on imports, so not many."""
    return min(2 * cpu_count(), 8)


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not (item.nodeid.startswith(NOT_ABOUT_STORAGE) and "postgresql" in item.name)]


def pytest_terminal_summary(terminalreporter):
    if not postgres.programs():
        terminalreporter.write_line(postgres.HOW_TO_INCLUDE, yellow=True)


@pytest.fixture
def clock():
    return MovableClock()


@pytest.fixture(scope="session")
def embedder():
    """The real model, which embeds a text once however many tests say it."""
    from memory import LocalEmbedder

    embedder = LocalEmbedder()
    model = embedder._load_once()
    model._embed = cache(model._embed)
    return embedder


@pytest.fixture(scope="session")
def cluster():
    if not postgres.programs():
        pytest.skip("no PostgreSQL")
    with postgres.Cluster(fsync="off") as running:
        yield running


@pytest.fixture(scope="session")
def migrated_database(cluster):
    """A template, since the migrations take longer than most tests."""
    from bot.storage.databases import on_server

    async def migrate():
        async with on_server(url):
            pass

    url = cluster.new_database()
    with ThreadPoolExecutor() as elsewhere:  # a test's event loop may be running here
        elsewhere.submit(asyncio.run, migrate()).result()
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture
def database_url(backend, request, tmp_path):
    """On PostgreSQL a new database, which stands in for `tmp_path / "data"`. On SQLite, None."""
    if backend == "sqlite":
        yield None
        return
    cluster = request.getfixturevalue("cluster")
    url = cluster.new_database(copy_of=request.getfixturevalue("migrated_database"))
    postgres.dumps[tmp_path / "data"] = partial(cluster.dump, url)
    yield url
    del postgres.dumps[tmp_path / "data"]
    cluster.drop(url)


@pytest.fixture
def place(database_url, tmp_path):
    return database_url or tmp_path / "data"
