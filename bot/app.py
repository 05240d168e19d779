"""Builds the services and the features: the one place that wires the parts."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from bot.accounts.access import Access
from bot.accounts.groups import Groups
from bot.accounts.tokens import Tokens
from bot.accounts.usage import HOUSE, Ledger, Purpose
from bot.alerts import Alerts
from bot.chat.services import Services, report_damage
from bot.features import load_features
from bot.llm.embeddings import HostedEmbedder
from bot.llm.fallback import Models
from bot.llm.providers import EMBEDDER_PREFIX
from bot.metrics import Metrics
from bot.notifier import Notifier
from bot.queue.inbox import Inbox
from bot.queue.jobs import Jobs, Worker
from bot.queue.lanes import Lanes
from bot.settings import Settings, reveal
from bot.storage.databases import Storage, in_folder, on_server
from bot.storage.flags import Flags
from bot.storage.relays import Relays
from bot.storage.scratch import start_clean
from memory import Clock, LocalEmbedder, Memories, Options, Template, load_template, system_clock


@dataclass(kw_only=True)
class App(Services):
    """The services, with what only the channels and the command line need."""

    embedder: LocalEmbedder | HostedEmbedder
    workers: tuple[Lanes | Worker, ...] = ()  # while the bot runs

    async def is_idle(self) -> bool:
        """Whether the running bot has served every message, and run every job that is due."""
        twice = [*self.workers, *self.workers]  # each makes work for the other
        return all([await each.is_idle() for each in twice])


@asynccontextmanager
async def open_app(
    settings: Settings, *, clock: Clock = system_clock, embedder: LocalEmbedder | None = None
) -> AsyncIterator[App]:
    """Open the databases and build the services. No model is loaded yet."""
    url = reveal(settings.database_url)
    async with on_server(url) if url else in_folder(settings.data_dir) as storage:
        start_clean(settings.data_dir)
        app = _build(settings, storage, clock, embedder)
        async with app.memories, AsyncExitStack() as stack:
            for feature in app.features.all:
                if feature.resource:
                    app.resources.append(await stack.enter_async_context(feature.resource(app)))
            yield app


def _build(settings: Settings, storage: Storage, clock: Clock, given_embedder: LocalEmbedder | None) -> App:
    control = storage.control
    metrics = Metrics()
    jobs = Jobs(control, clock)
    flags = Flags(control)
    tokens = Tokens(control, clock, storage.access_changed)
    groups = Groups(control, storage.access_changed)
    access = Access(control, tokens, groups, settings, storage.access_changed)
    ledger = Ledger(control, settings, clock, metrics)
    models = Models(settings)
    embedder = given_embedder or _embedder(settings, models, ledger)
    memories = Memories(
        storage.backend,
        options=_options(settings),
        embedder=embedder,
        clock=clock,
        on_damage=partial(report_damage, jobs),
    )
    notifier = Notifier(access, memories)
    return App(
        settings=settings,
        clock=clock,
        features=load_features(),
        memories=memories,
        models=models,
        jobs=jobs,
        notifier=notifier,
        alerts=Alerts(ledger, models, flags, notifier),
        ledger=ledger,
        access=access,
        groups=groups,
        tokens=tokens,
        relays=Relays(control),
        flags=flags,
        inbox=Inbox(storage.inbox, clock),
        metrics=metrics,
        storage=storage,
        embedder=embedder,
    )


def _embedder(settings: Settings, models: Models, ledger: Ledger) -> LocalEmbedder | HostedEmbedder:
    name = settings.embedding_model
    if not name.startswith(EMBEDDER_PREFIX):
        return LocalEmbedder(name)
    return HostedEmbedder(models.endpoint(name.removeprefix(EMBEDDER_PREFIX)), ledger.account(HOUSE, Purpose.MEMORY))


def _options(settings: Settings) -> Options:
    return Options(
        profile_tokens=settings.profile_tokens,
        recall_tokens=settings.recall_tokens,
        consolidate_every=settings.consolidate_every,
        events=settings.memory_events is not False,
        zone=settings.zone,
        index_in_background=True,
        working_set=settings.working_set,
        working_set_fifo=settings.working_set_fifo,
        anchors=settings.anchors,
        template=load_template(settings.profile_template) if settings.profile_template else Template(),
    )
