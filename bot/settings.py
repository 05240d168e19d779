"""Every setting, with its default. docs/configuration.md explains them."""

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
    model_config = SettingsConfigDict(env_ignore_empty=True, extra="ignore", hide_input_in_errors=True, frozen=True)

    telegram_bot_token: Annotated[SecretStr, BeforeValidator(find_token)] | None = None
    telegram_api_url: Address | None = None
    telegram_proxy: Annotated[SecretStr, _url("socks5", "socks5h", "socks4", "http")] | None = None
    telegram_pacing: bool = True

    allowed_users: People = ()
    admin_users: People = ()
    messages_per_minute: NonNegativeInt = 30
    daily_tokens: NonNegativeInt = 2_000_000
    monthly_budget: NonNegativeFloat = 0

    llm_model: str | None = None
    llm_api_base: Address | None = None
    llm_api_key: SecretStr | None = None
    memory_model: str | None = None
    memory_api_base: Address | None = None
    memory_api_key: SecretStr | None = None
    fallback_models: Names = ()
    model_choices: Names = ()
    transcription_model: str | None = None
    speech_model: str | None = None
    speech_voice: str | None = None
    llm_timeout: PositiveFloat = 120
    llm_window: Annotated[int, Field(ge=1000)] | None = None
    llm_tools: bool | None = None
    llm_vision: bool | None = None
    llm_price: Annotated[tuple[NonNegativeFloat, NonNegativeFloat] | None, NoDecode, _split(r"[,\s]+")] = None
    model_prices: Annotated[dict[str, tuple[float, ...]], NoDecode, BeforeValidator(_prices)] = {}
    answer_tokens: PositiveInt = 4000

    system_prompt: Text = "You are a helpful personal assistant."
    greeting: Text | None = None
    profile_template: Path | None = None
    knowledge_dir: Path | None = None
    mcp_servers: Path | None = None
    owner_can_read: bool = False
    hand_off: bool = False
    read_links: bool = True
    link_hosts: Names = ()
    web_search: bool = False
    search_provider: Annotated[str, AfterValidator(str.lower)] | None = None
    search_api_base: Address | None = None
    search_api_key: SecretStr | None = None

    timezone: Annotated[str, AfterValidator(_zone_name)] | None = None
    consolidate_every: PositiveInt = _MEMORY.consolidate_every
    memory_events: bool | None = None
    context_tokens: Annotated[int, Field(ge=500)] = 8000
    profile_tokens: NonNegativeInt = _MEMORY.profile_tokens
    recall_tokens: NonNegativeInt = _MEMORY.recall_tokens
    embedding_model: str = DEFAULT_EMBEDDER
    working_set: bool = True
    working_set_fifo: bool = False
    anchors: Annotated[tuple[str, ...], NoDecode, _split(r"[,;\n]")] = ()
    retention_days: NonNegativeInt = 0

    data_dir: Path = Path("data")
    database_url: Annotated[SecretStr, _url("postgresql", "postgres")] | None = None
    backup_dir: Annotated[Path, AfterValidator(Path.expanduser)] | None = None
    backup_keep: PositiveInt = 7
    backup_passphrase: SecretStr | None = None
    webhook_url: Address | None = None
    webhook_secret: SecretStr | None = None
    http_port: Annotated[int, Field(ge=1, le=65535)] | None = None
    http_host: str = "0.0.0.0"
    mcp_http: bool = False
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)] = "INFO"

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
