"""Every setting, with its default and its description. `python -m scripts.reference` copies them into the docs."""

import re
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from memory import DEFAULT_EMBEDDER, Options, decode

_MEMORY = Options()
PRICE = r"\d*\.?\d+(/\d*\.?\d+)?"  # in MODEL_PRICES

PG_DUMP = (
    'Back it up from cron with: pg_dump --format=custom --file=mnemogram.dump "$DATABASE_URL", '
    "and restore it with pg_restore"
)


def find_token(text: str) -> str:
    """People paste BotFather's whole message."""
    if found := re.findall(r"\d+:[\w-]+", text, re.ASCII):
        return str(max(found, key=len))
    raise ValueError("this is not a bot token, which looks like 123456:ABC-DEF. Get one from @BotFather")


def _split(separators: str) -> BeforeValidator:
    def split(value: object) -> object:
        if isinstance(value, str):
            return [item.strip() for item in re.split(separators, value) if item.strip()]
        return value

    return BeforeValidator(split)


def _url(*schemes: str) -> AfterValidator:
    def check(value: str | SecretStr) -> str | SecretStr:
        parts = urlsplit(value if isinstance(value, str) else value.get_secret_value())
        if parts.scheme not in schemes or (parts.scheme.startswith(("http", "socks")) and not parts.hostname):
            raise ValueError(f"give an address that starts with {' or '.join(f'{s}://' for s in schemes)}")
        return value.rstrip("/") if isinstance(value, str) else value

    return AfterValidator(check)


def _person(value: str) -> str:
    if not re.fullmatch(r"\*|@?\w+", value, re.ASCII):
        raise ValueError("give numeric ids or usernames, split by commas, or * for everyone")
    return value.removeprefix("@").lower()


def _prices(value: object) -> object:
    if not isinstance(value, str):
        return value
    prices = {}
    for item in filter(None, re.split(r"[,\s]+", value)):
        name, _, price = item.rpartition("=")
        if not (name and re.fullmatch(PRICE, price)):
            raise ValueError("give NAME=PRICE or NAME=READ/WRITTEN in dollars, such as openai/my-model=0.5/2")
        prices[name] = tuple(map(float, price.split("/")))
    return prices


def _text_or_file(value: str) -> str:
    path = Path(value).expanduser()
    if len(value.encode()) < 255 and path.is_file():
        return decode(path.read_bytes()).replace("\r\n", "\n").strip()
    if re.fullmatch(r"[./~]\S+|\S+\.(txt|md)", value):
        raise ValueError(f"there is no file {value}. Give a file's path, or the text itself")
    return value


def _zone_name(value: str) -> str:
    if name := {name.lower(): name for name in available_timezones()}.get(value.lower()):
        return name
    raise ValueError("give a name from the tz database, such as Europe/Lisbon")


Names = Annotated[tuple[str, ...], NoDecode, _split(r"[,\s]+")]
People = Annotated[tuple[Annotated[str, AfterValidator(_person)], ...], NoDecode, _split(r"[,\s]+")]
Address = Annotated[str, _url("https", "http")]
Text = Annotated[str, AfterValidator(_text_or_file)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_ignore_empty=True, extra="ignore", hide_input_in_errors=True, frozen=True, use_attribute_docstrings=True
    )

    telegram_bot_token: Annotated[SecretStr, BeforeValidator(find_token)] | None = None
    """From @BotFather. Its whole message will do."""
    telegram_api_url: Address | None = None
    """A self-hosted Bot API server."""
    telegram_proxy: Annotated[SecretStr, _url("socks5", "socks5h", "socks4", "http")] | None = None
    """`socks5://…` or `http://…`. Without it, `HTTPS_PROXY` is used."""
    telegram_pacing: bool = True
    """Keeps to Telegram's sending rates. A 429 is obeyed either way."""

    allowed_users: People = ()
    """Ids or usernames; `*` is everyone. A username binds to the id that first writes with it."""
    admin_users: People = ()
    """Ids or usernames. With both lists empty, the start prints a one-time link that makes you the admin."""
    messages_per_minute: NonNegativeInt = 30
    """Answers, files and links, for each user or group. 0 is no limit."""
    daily_tokens: NonNegativeInt = 2_000_000
    """For each user or group, background work included. 0 is no limit."""
    monthly_budget: NonNegativeFloat = 0
    """US dollars for the whole bot. Every paid model then needs a price. 0 is no limit."""

    llm_model: str | None = None
    """The chat model, as litellm names it: `provider/model`. Without it, the provider's key picks one."""
    llm_api_base: Address | None = None
    """The address of the chat and memory models."""
    llm_api_key: SecretStr | None = None
    """Their key. The provider's own variable, such as `OPENAI_API_KEY`, works too."""
    memory_model: str | None = None
    """Learns facts and writes summaries, in place of `LLM_MODEL`."""
    memory_api_base: Address | None = None
    """A separate address for `MEMORY_MODEL`."""
    memory_api_key: SecretStr | None = None
    """A separate key for `MEMORY_MODEL`."""
    fallback_models: Names = ()
    """Tried in order when the chat model fails."""
    model_choices: Names = ()
    """What `/model` offers besides `LLM_MODEL`."""
    transcription_model: str | None = None
    """Turns on voice notes: `openai/gpt-transcribe`, or `local/openai/whisper-small` with the `whisper` extra."""
    speech_model: str | None = None
    """Turns on spoken answers: `openai/gpt-4o-mini-tts`, or another of litellm's speech models."""
    speech_voice: str | None = None
    """One of that model's voices, in place of `alloy`, or Gemini's `Kore`."""
    llm_timeout: PositiveFloat = 120
    """Seconds without a byte from the provider."""
    llm_window: Annotated[int, Field(ge=1000)] | None = None
    """The chat models' window in tokens. Unset: litellm's figure, else 32,000 or twice `CONTEXT_TOKENS`. Ollama is sent
    it as `num_ctx`, by default `CONTEXT_TOKENS` plus twice `ANSWER_TOKENS`."""
    llm_tools: bool | None = None
    """Whether the chat models get tools. Unset: litellm decides, or they are tried."""
    llm_vision: bool | None = None
    """Whether the chat models see pictures. Unset: only those that litellm knows to."""
    llm_price: Annotated[tuple[NonNegativeFloat, NonNegativeFloat] | None, NoDecode, _split(r"[,\s]+")] = None
    """The chat models' dollars for a million tokens read and written, in place of litellm's: `0.5, 2`."""
    model_prices: Annotated[dict[str, tuple[float, ...]], NoDecode, BeforeValidator(_prices)] = {}
    """Prices by name, ahead of `LLM_PRICE`: `openai/my-model=0.5/2, openai/my-whisper=0.006`. They are dollars for a
    million tokens (read/written), a minute transcribed, a million characters spoken, or a search."""
    answer_tokens: PositiveInt = 4000
    """The longest answer, reasoning included. At most a quarter of the window."""

    system_prompt: Text = "You are a helpful personal assistant."
    """The persona: text, or a file's path. A user's own instructions are added after it."""
    greeting: Text | None = None
    """The first lines of `/start`: text, or a file's path. Who can read what always follows."""
    profile_template: Path | None = None
    """A TOML file of what to learn about each user, and what never to record."""
    knowledge_dir: Path | None = None
    """A folder of your documents and tables, for all users."""
    mcp_servers: Path | None = None
    """A JSON file that names your MCP servers."""
    owner_can_read: bool = False
    """Lets admins read profiles with `/clients`. `/start` tells users."""
    hand_off: bool = False
    """Lets the model call an admin, and an admin write first. `/start` tells users."""
    read_links: bool = True
    """Reads the pages that people link to."""
    link_hosts: Names = ()
    """Private hosts that links may lead to: exact names or IP addresses. Every user can read all their ports."""
    web_search: bool = False
    """The model provider's own search, unless `SEARCH_PROVIDER` is set. Gemini 2 also needs `LLM_TOOLS=false`."""
    search_provider: Annotated[str, AfterValidator(str.lower)] | None = None
    """Web search for any model with tools: `searxng`, `tavily`, `brave` or another of litellm's providers."""
    search_api_base: Address | None = None
    """Its address, which `searxng` needs."""
    search_api_key: SecretStr | None = None
    """Its key."""

    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None
    """For people who have set none, and for the limits' days and months. Unset: UTC."""
    consolidate_every: PositiveInt = _MEMORY.consolidate_every
    """A user's messages between the background calls that learn from them."""
    memory_events: bool | None = None
    """Whether events, such as expenses, are learned too. Unset: yes, except by a small model."""
    context_tokens: Annotated[int, Field(ge=500)] = 8000
    """The cap on a chat request, tool schemas included, in cl100k_base tokens."""
    profile_tokens: NonNegativeInt = _MEMORY.profile_tokens
    """The part of that cap for the facts that go into every request."""
    recall_tokens: NonNegativeInt = _MEMORY.recall_tokens
    """The part of that cap for what a search of the history finds."""
    embedding_model: str = DEFAULT_EMBEDDER
    """A hub name or a folder, with the `local` extra, or `litellm:<model>` for a hosted one. After a change, each
    memory is indexed again at its next use."""
    working_set: bool = True
    """Recall favours the turns that matter now."""
    working_set_fifo: bool = False
    """A full tier of the working set drops its oldest turn, rather than its least useful."""
    anchors: Annotated[tuple[str, ...], NoDecode, _split(r"[,;\n]")] = ()
    """Subjects that recall favours, split by commas or semicolons."""
    retention_days: NonNegativeInt = 0
    """Older messages, events and documents are erased daily. Facts stay. 0 keeps everything."""

    data_dir: Path = Path("data")
    """All that is stored about people. Models are cached in `HF_HOME`."""
    database_url: Annotated[SecretStr, _url("postgresql", "postgres")] | None = None
    """`postgresql://user:password@host/database`, in place of SQLite."""
    backup_dir: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    """A folder for a backup every night. Not with `DATABASE_URL`."""
    backup_keep: PositiveInt = 7
    """How many nightly backups stay."""
    backup_passphrase: SecretStr | None = None
    """Encrypts every backup."""
    webhook_url: Address | None = None
    """Takes updates at this address, in place of polling."""
    webhook_secret: SecretStr | None = None
    """What Telegram must send with them. Unset: derived from the token."""
    http_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """Serves `/healthz` and `/metrics`. With a webhook it defaults to 8080."""
    http_host: str = "0.0.0.0"
    """The address that it listens on."""
    mcp_http: bool = False
    """Serves MCP at `/mcp` on that port."""
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"
    """`DEBUG`, `INFO`, `WARNING` or `ERROR`. None logs message text."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.webhook_secret and not re.fullmatch(r"[\w-]{1,256}", self.webhook_secret.get_secret_value(), re.ASCII):
            raise ValueError("WEBHOOK_SECRET: Telegram allows only A-Z, a-z, 0-9, _ and -, up to 256 of them")
        if self.backup_dir and self.database_url:
            raise ValueError(f"BACKUP_DIR: it cannot be used with DATABASE_URL. {PG_DUMP}")
        if self.mcp_http and not self.port:
            raise ValueError("MCP_HTTP: set HTTP_PORT too")
        if self.knowledge_dir and not self.knowledge_dir.is_dir():
            raise ValueError(f"KNOWLEDGE_DIR: {self.knowledge_dir} is not a folder")
        return self

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else UTC

    @property
    def port(self) -> int | None:
        return self.http_port or (8080 if self.webhook_url else None)


def reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
