"""Asks for a token, a model, a time zone and backups, checks them, and writes `.env`. Run again, it keeps the rest."""

import os
import re
import secrets
import signal

import typer
from pydantic import SecretStr

from bot import environment
from bot.cli.shell import say
from bot.errors import MissingExtraError, SetupError
from bot.llm.client import Endpoint, Model
from bot.llm.failures import ModelError
from bot.llm.fallback import Models
from bot.llm.messages import Usage
from bot.llm.prices import Unpriced
from bot.llm.providers import EMBEDDED_MODEL, OLLAMA_PREFIX, PROVIDERS, Provider, model_for_key
from bot.locales.time_zones import find_zone
from bot.settings import PRICE, Settings, find_token
from bot.startup import probe

OLLAMA = "A model in Ollama"
OTHER_SERVER = "Another server with OpenAI's API"
OTHER_MODELS = ["The embedded model: a slow English demo, 4 GB", OLLAMA, OTHER_SERVER]


async def set_up(settings: Settings, *, again: bool = False) -> dict[str, str]:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's own would wait for the prompt to end
    say("Mnemogram needs a Telegram bot and a language model. What you paste is not shown.\n")
    values = await _ask_token(settings)
    configured = settings.llm_model or model_for_key()
    if again or not configured:
        values |= await _ask_model(settings, configured)
    provider = _provider_of(values.get("LLM_MODEL") or configured)
    # Behind LLM_API_BASE, `openai/` may be any server, unless the key that was just given is OpenAI's.
    direct = provider and (provider.variable in values or not settings.llm_api_base)
    if provider and direct and provider.transcriber and not settings.transcription_model:
        values["TRANSCRIPTION_MODEL"] = provider.transcriber
        say(f"Voice messages will be transcribed by {provider.transcriber}.")
    changed = ("LLM_MODEL", "LLM_API_BASE", "LLM_API_KEY", "TRANSCRIPTION_MODEL")
    update = {name.lower(): values[name] or None for name in changed if name in values}
    values |= await _ask_prices(settings.model_copy(update=update))
    values["TIMEZONE"] = _ask_zone(settings)
    values |= _offer_backups(settings)
    saved = environment.read()
    environment.save(values)
    say(f"Saved to {environment.ENV_FILE}. .env.example lists the other settings.\n")
    for name in values:
        if os.environ.get(name) not in (None, "", saved.get(name), values[name]):
            say(f"{name} is also set in the environment, which wins over the file. Change or remove it there.")
    return values


async def complete_prices(settings: Settings) -> dict[str, str]:
    """Ask only for the prices that the budget lacks, and save them."""
    interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    if values := await _ask_prices(settings):
        environment.save(values)
    signal.signal(signal.SIGINT, interrupt)
    return values


async def _ask_prices(settings: Settings) -> dict[str, str]:
    if not settings.monthly_budget:
        return {}
    models = Models(settings)
    try:
        await models.load()
    except MissingExtraError:
        return {}  # the start asks, once the extra is installed
    if not (unpriced := models.unpriced()):
        return {}
    prices = {name: "/".join(f"{part:f}" for part in price) for name, price in settings.model_prices.items()}
    for each in unpriced:
        say(f"MONTHLY_BUDGET needs the price of {each.name}, which is not known.")
        prices[each.name] = _ask_price(each)
    return {"MODEL_PRICES": ",".join(f"{name}={price}" for name, price in prices.items())}


def _ask_price(unpriced: Unpriced) -> str:
    while True:
        typed = typer.prompt(f"Dollars for {unpriced.unit}, such as {unpriced.example} (0 if it is free)", err=True)
        price = re.sub(r"\s*/\s*|,?\s+", "/", typed.replace("$", "").strip())
        if re.fullmatch(PRICE, price):
            return price
        say(f"Write it as {unpriced.example}.")


async def _ask_token(settings: Settings) -> dict[str, str]:
    from bot.channels.telegram.client import identify, make_bot

    skipping = "keep the present one" if settings.telegram_bot_token else "chat here instead"
    while pasted := _secret(f"Bot token from @BotFather (Enter to {skipping})"):
        try:
            token = find_token(pasted)
            bot = make_bot(settings.model_copy(update={"telegram_bot_token": SecretStr(token)}))
            async with bot.session:
                say(f"That is @{(await identify(bot, wait=False)).username}.")
        except (ValueError, SetupError) as error:
            say(f"That did not work: {error}")
        else:
            return {"TELEGRAM_BOT_TOKEN": token}
    return {}


async def _ask_model(settings: Settings, present: str | None) -> dict[str, str]:
    if present and typer.confirm(f"Keep {present} and its key?", default=True, err=True):
        return {}
    while True:
        provider = None
        if key := _secret("A provider's API key (Enter if you have none)").strip("'\""):
            provider = next((each for each in PROVIDERS if key.startswith(each.key_prefixes)), None)
            provider = provider or PROVIDERS[_choose("Whose key is it?", [each.name for each in PROVIDERS])]
            model = provider.model
            if present and present != model and _provider_of(present) is provider:
                keeps = _choose("Which model?", [f"{present}, as now", model]) == 0
                model = present if keeps else model
        elif (choice := OTHER_MODELS[_choose("Without a provider's key:", OTHER_MODELS)]) == OTHER_SERVER:
            if values := await _ask_server(settings):
                return values
            continue
        elif choice == OLLAMA:
            model = OLLAMA_PREFIX + typer.prompt("Its name, as in `ollama list`", err=True).strip()
        else:
            model = EMBEDDED_MODEL
        values = {"LLM_MODEL": model} | ({provider.variable: key} if provider else {})
        # The old model's key and address must not follow it to another provider.
        values |= {"LLM_API_KEY": ""} if settings.llm_api_key else {}
        moved = present and present.partition("/")[0] != model.partition("/")[0]
        values |= {"LLM_API_BASE": ""} if moved and settings.llm_api_base else {}
        base = None if moved else settings.llm_api_base
        if model == EMBEDDED_MODEL or await _works(Model(Endpoint(model, base, key or None), settings)):
            return values


async def _ask_server(settings: Settings) -> dict[str, str]:
    """Ask for an OpenAI-compatible server. Return its settings, or nothing if it does not answer."""
    base = typer.prompt("Its address, such as http://localhost:8080/v1", err=True).strip()
    model = "openai/" + typer.prompt("The model's name there", err=True).strip()
    key = _secret("Its key (Enter if it needs none)")
    if await _works(Model(Endpoint(model, base, key or None), settings)):
        return {"LLM_MODEL": model, "LLM_API_BASE": base, "LLM_API_KEY": key}
    return {}


async def _works(model: Model) -> bool:
    async def unbilled(_usage: Usage) -> None:
        return None

    say(f"Trying {model.name}…")
    try:
        model.prepare()
        await probe(model, unbilled)
    except (ModelError, SetupError) as error:
        say(f"That did not work. {error}")
        return False
    return True


def _provider_of(model: str | None) -> Provider | None:
    prefix = (model or "").partition("/")[0]
    return next((each for each in PROVIDERS if each.model.partition("/")[0] == prefix), None)


def _ask_zone(settings: Settings) -> str:
    question = "Your time zone, as a city or a name such as Europe/Lisbon"
    while not (zone := find_zone(typer.prompt(question, default=settings.timezone or "UTC", err=True))):
        say("That is not one that I know. Try the nearest big city, or an offset such as UTC+2.")
    return zone


def _offer_backups(settings: Settings) -> dict[str, str]:
    if settings.backup_dir or settings.database_url:
        return {}
    if not typer.confirm("Make an encrypted backup every night, in the folder `backups`?", default=True, err=True):
        return {}
    say("To survive the loss of this disk, copy that folder elsewhere, or point BACKUP_DIR at another disk.")
    if settings.backup_passphrase:
        return {"BACKUP_DIR": "backups"}
    passphrase = "-".join(secrets.token_hex(3) for _ in range(5))
    say(f"Keep this passphrase away from this machine. No backup opens without it:\n\n    {passphrase}\n")
    return {"BACKUP_DIR": "backups", "BACKUP_PASSPHRASE": passphrase}


def _secret(question: str) -> str:
    return str(typer.prompt(question, default="", show_default=False, hide_input=True, err=True)).strip()


def _choose(question: str, options: list[str]) -> int:
    say("\n".join([question, *(f"  {number}. {option}" for number, option in enumerate(options, 1))]))
    while not 1 <= (chosen := int(typer.prompt("Number", type=int, err=True))) <= len(options):
        say(f"Choose from 1 to {len(options)}.")
    return chosen - 1
