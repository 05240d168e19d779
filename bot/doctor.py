"""The checks that `doctor` runs. Each returns what it found, or raises an error with the cause and the cure."""

import shutil
import wave
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass
from io import BytesIO
from typing import Literal

from bot.accounts.usage import HOUSE, Purpose
from bot.app import App
from bot.chat.services import CONSOLIDATE
from bot.common.learning import STALLED_FAILURES
from bot.errors import SetupError
from bot.features import load_features
from bot.features.mcp_tools.servers import Servers
from bot.llm.abilities import RED_SQUARE
from bot.llm.client import Charge, Model
from bot.llm.fallback import BackgroundModel
from bot.llm.messages import Abilities, Message, Reply, Request, ToolSpec
from bot.llm.providers import EMBEDDED_PREFIX
from bot.llm.search import search as search_web
from bot.llm.speech import speak
from bot.llm.transcription import transcribe
from bot.media.speech import transcribe_locally
from bot.startup import check_search_provider, probe, setting_warnings
from bot.storage.backups import dated_in
from bot.storage.scratch import scratch_folder
from memory import Memories, Role, State, Turn, count_tokens

MIN_FREE_BYTES = 200 * 2**20
STALE_BACKUP_SECONDS = 2 * 24 * 3600
SOUND_RATE = 16_000


@dataclass(frozen=True, slots=True)
class Remark:
    """A finding that is no fault: a feature is off, or something deserves a warning."""

    label: Literal["off", "warn"]
    text: str


Finding = str | Remark


async def checks(app: App) -> AsyncIterator[tuple[str, Awaitable[Finding]]]:
    """Yield each check with its subject. Await one before the next: a model that does not answer is not asked again."""
    yield "Telegram", _check_token(app)
    models = app.models
    charge = app.ledger.account(HOUSE, Purpose.CHAT)
    answering: set[Model] = set()
    if models.configured:
        for model in models.all():
            yield f"model {model.name}", _check_model(app, model, charge, answering)
    yield "embedder", _check_embedder(app)
    if models.memory in answering:
        yield "learning", _check_learning(app)
    if models.chat in answering:
        yield "tools", _check_tools(models.chat, charge)
        yield "photos", _check_photos(models.chat, charge)
        yield "search", _check_search(app, charge)
    yield "voice", _check_voice(app, charge)
    if speaker := app.settings.speech_model:
        yield "speech", _check_speech(app, speaker, charge)
    servers = app.resource(Servers)
    for name in servers.names:
        yield f"MCP server {name}", _check_mcp_server(servers, name)
    if answering:
        yield "settings", _check_settings(app)
    yield "disk", _check_disk(app)
    yield "backups", _check_backups(app)
    yield "inbox", _check_inbox(app)
    for memory_id in await app.memories.ids():
        yield f"user {memory_id}", _check_memory(app, memory_id)


async def _check_token(app: App) -> str:
    if not app.settings.telegram_bot_token:
        return "no TELEGRAM_BOT_TOKEN is set, so every command but `run` works"
    from bot.channels.telegram.client import identify, make_bot

    bot = make_bot(app.settings)
    async with bot.session:
        me = await identify(bot, wait=False)
    if not app.models.configured:
        raise SetupError(f"@{me.username} has no model. Set a provider's key or LLM_MODEL.")
    if me.can_read_all_group_messages:
        return f"@{me.username}"
    return (
        f"@{me.username}; its privacy mode is on, so in a group where it is no admin it misses mentions. To change "
        "that, use /setprivacy in @BotFather, then remove the bot from each group and add it again"
    )


async def _check_model(app: App, model: Model, charge: Charge, answering: set[Model]) -> str:
    await app.models.load()
    await probe(model, charge)
    answering.add(model)
    if model is app.models.chat:
        app.models.check_prices()
    if model.prices.known or model.abilities.states_cost:
        return "answers"
    return "answers; its price is unknown, so set LLM_PRICE to count its cost"


async def _check_learning(app: App) -> Finding:
    """Run a real consolidation, in a memory that is thrown away."""
    model = app.models.memory
    said = Turn(role=Role.USER, text="I live in Lisbon, and I am allergic to peanuts.", at=app.clock())
    with scratch_folder(app.settings.data_dir) as folder:
        memories = Memories(folder, options=app.memories.options, embedder=app.embedder, clock=app.clock)
        async with memories, memories.open("doctor") as memory:
            await memory.add([said])
            learner = BackgroundModel(model, app.ledger.account(HOUSE, Purpose.MEMORY))
            report = await memory.consolidate(learner, sitting_over=True)
    if report.skipped:
        raise SetupError(f"{model.name} gave no usable reply, so nothing would be learned. Set another MEMORY_MODEL.")
    if not report.learned:
        return Remark("warn", f"{model.name} replied in form, but drew no fact from the sample. It may be too weak")
    if not model.abilities.schema:
        return f"{model.name} drew facts from a sample; it refuses the schema, and is asked without"
    return f"{model.name} drew facts from a sample"


async def _check_tools(model: Model, charge: Charge) -> Finding:
    """Run one round with the real tools' schemas, streamed as in chat."""
    specs = tuple(tool.spec() for tool in load_features().tools.values())
    tools_were_sent = False  # in the last request; after a refusal the model is asked again without them
    messages = [Message("user", f"What is my cat called? Look it up with {specs[0].name}.")]

    def compose(abilities: Abilities) -> Request:
        nonlocal tools_were_sent
        tools_were_sent = abilities.tools
        return _request(*messages, tools=specs) if abilities.tools else _request(Message("user", "Say OK."))

    first = Reply()
    if model.abilities.tools:
        await model.ask(compose, first, charge, lambda _: None)
    if not tools_were_sent:
        return Remark("off", f"{model.name} takes no tools, so it cannot set reminders or search the memory itself")
    if not first.calls:
        return Remark("warn", f"{model.name} takes tools, but called none when it was asked to")
    messages.append(Message("assistant", "", calls=tuple(first.calls)))
    messages += [Message("tool", "The cat is called Bublik.", answers=call.id) for call in first.calls]
    await model.ask(compose, Reply(), charge, lambda _: None)
    if not tools_were_sent:
        return Remark("warn", f"{model.name} refuses a tool's result, so each answer gets only one round of tools")
    return f"{model.name} called a tool and took its result"


async def _check_photos(model: Model, charge: Charge) -> Finding:
    picture_was_sent = False  # in the last request; after a refusal the model is asked again without it

    def compose(abilities: Abilities) -> Request:
        nonlocal picture_was_sent
        picture_was_sent = abilities.vision
        pictures = (RED_SQUARE,) if abilities.vision else ()
        return _request(Message("user", "Name this colour in English.", pictures))

    reply = Reply()
    if model.abilities.vision:
        await model.ask(compose, reply, charge)
    if not picture_was_sent:
        return Remark("off", f"{model.name} cannot see pictures. If it can, set LLM_VISION=true")
    if "red" not in reply.text.lower():
        return Remark("warn", f"{model.name} takes pictures, but did not name a red square's colour")
    return f"{model.name} saw a picture"


async def _check_search(app: App, charge: Charge) -> Finding:
    model, reply = app.models.chat, Reply()
    if provider := app.settings.search_provider:
        check_search_provider(app.settings)
        if not await search_web("weather", app.settings, charge):
            return Remark("warn", f"{provider} answers, but found nothing. Its engines may be blocked")
        if not model.abilities.tools:
            return Remark("warn", f"{provider} works, but {model.name} takes no tools, so it cannot search")
        return f"{provider} found pages"
    if not app.settings.web_search:
        return Remark("off", "neither SEARCH_PROVIDER nor WEB_SEARCH is set")
    task = Message("user", "Search the web for one of today's headlines, and cite its page.")
    if model.abilities.search:
        await model.ask(lambda abilities: _request(task, search=abilities.search), reply, charge, lambda _: None)
    if not model.abilities.search:
        return Remark("off", f"{model.name} has no search of its own")
    if not reply.sources:
        return Remark("warn", f"{model.name} was asked to search, and cited no page")
    return f"{model.name} searched and cited a page"


async def _check_voice(app: App, charge: Charge) -> Finding:
    if not (name := app.settings.transcription_model):
        return Remark("off", "TRANSCRIPTION_MODEL is not set")
    silence = _second_of_silence()
    if name.startswith(EMBEDDED_PREFIX):
        await transcribe_locally(silence, name.removeprefix(EMBEDDED_PREFIX))
    else:
        await transcribe(app.models.endpoint(name), "test.wav", silence, app.settings.llm_timeout, charge)
    return f"{name} took a recording"


async def _check_speech(app: App, name: str, charge: Charge) -> str:
    await speak(app.models.endpoint(name), app.settings.speech_voice, "Hello.", app.settings.llm_timeout, charge)
    return f"{name} spoke"


async def _check_mcp_server(servers: Servers, name: str) -> Finding:
    tools = await servers.tools_or_cause(name)
    return ", ".join(tools) if tools else Remark("warn", "it runs, but has no tools")


def _second_of_silence() -> bytes:
    """A WAV file."""
    file = BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setnchannels(1)
        sound.setsampwidth(2)
        sound.setframerate(SOUND_RATE)
        sound.writeframes(bytes(2 * SOUND_RATE))
    return file.getvalue()


async def _check_settings(app: App) -> Finding:
    warnings = list(setting_warnings(app))
    if warnings:
        return Remark("warn", ". ".join(warnings))
    budget = app.settings.monthly_budget
    return f"MONTHLY_BUDGET is ${budget:,.2f}" if budget else "MONTHLY_BUDGET is not set, so spending has no cap"


def _request(*messages: Message, tools: tuple[ToolSpec, ...] = (), search: bool = False) -> Request:
    texts = [str(tool) for tool in tools] + [message.text for message in messages]
    tokens = count_tokens("".join(texts))
    return Request(messages=messages, tokens=tokens, tools=tools, search=search)


async def _check_embedder(app: App) -> str:
    vector = await app.embedder.embed_query("a test")
    return f"{app.embedder.name}, {len(vector)} dimensions"


async def _check_disk(app: App) -> str:
    if app.settings.database_url:
        size = await app.storage.control.value("SELECT pg_database_size(current_database())")
        return f"{size / 2**20:,.0f} MB in PostgreSQL"
    free = shutil.disk_usage(app.settings.data_dir).free
    finding = f"{free / 2**20:,.0f} MB free for {app.settings.data_dir}"
    if free < MIN_FREE_BYTES:
        raise SetupError(f"only {finding}. Free some: an erasure needs room for a copy of the user's database.")
    return finding


async def _check_backups(app: App) -> Finding:
    if not (folder := app.settings.backup_dir):
        return Remark("off", "use pg_dump" if app.settings.database_url else "BACKUP_DIR is not set")
    if not (made := dated_in(folder, nightly_only=True)):
        return Remark("warn", f"there is none in {folder} yet. A running bot makes them")
    if app.clock().timestamp() - made[0].stat().st_mtime > STALE_BACKUP_SECONDS:
        return Remark("warn", f"the newest, {made[0]}, is more than two days old. Is the bot running? See its log")
    return f"{len(made)} nightly in {folder}; the newest is {made[0].name}"


async def _check_inbox(app: App) -> str:
    for database in (app.storage.control, app.storage.inbox):
        await database.check()
    if aside := await app.inbox.count(set_aside=True):
        raise SetupError(f"{aside} updates were set aside. The log has the cause; a restart tries them once more.")
    return f"{await app.inbox.count(set_aside=False)} updates are waiting"


async def _check_memory(app: App, memory_id: str) -> str:
    async with app.memories.open(memory_id) as memory:
        await memory.check()
        total = await memory.conversations.count(None)
        pending = await memory.conversations.count(State.PENDING)
        skipped = await memory.conversations.count(State.SKIPPED)
        imported = await memory.conversations.count(State.IMPORTED)
    cure = f"run: mnemogram consolidate --user {memory_id}"
    if memory_id in await app.jobs.holders(CONSOLIDATE, STALLED_FAILURES):
        raise SetupError(f"consolidation keeps failing, and {pending} turns wait. Mend the memory model, then {cure}")
    if skipped:
        raise SetupError(
            f"the memory model gave no usable reply for {skipped} turns. Try a stronger MEMORY_MODEL; {cure}"
        )
    finding = f"{total:,} turns, {pending:,} pending"
    if imported:
        finding += f", {imported:,} imported; to learn from those, {cure}"
    return finding
