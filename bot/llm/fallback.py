"""The owner's models, and the one place that retries and falls back."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from bot.errors import SetupError
from bot.llm.client import Charge, Compose, Endpoint, Model
from bot.llm.failures import ABOUT_THE_REQUEST, PASSING, Failure, ModelError
from bot.llm.lazy_litellm import litellm
from bot.llm.local_servers import LOCAL_PREFIXES
from bot.llm.messages import Message, Reply, Request
from bot.llm.prices import Unpriced, is_listed_with_price
from bot.llm.providers import EMBEDDED_MODEL, EMBEDDER_PREFIX, OLLAMA_PREFIX, model_for_key
from bot.settings import Settings, reveal
from memory import ContentRefusedError, ModelRefusedError, ModelRequest, ModelUnavailableError, count_tokens

PAUSES = (0.5, 1, 2, 4, 8, 15)  # seconds between rounds of the models
PATIENCE = 60  # seconds after which no new round starts

log = logging.getLogger(__name__)


class Models:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.configured = settings.llm_model or model_for_key()
        name = self.configured or EMBEDDED_MODEL
        self._main = self._priced(Endpoint(_current_name(name), settings.llm_api_base, reveal(settings.llm_api_key)))
        self._models: dict[Endpoint, Model] = {}
        self.chat = self._model(self._main)
        self.memory = self._model(self._memory_endpoint(_current_name(settings.memory_model or name)))
        self.fallbacks = [self._model(self.endpoint(name)) for name in settings.fallback_models]
        others = (self._model(self.endpoint(name)) for name in settings.model_choices)
        self.choices = list(dict.fromkeys([self.chat, *others]))
        self._in_outage = False

    def endpoint(self, name: str) -> Endpoint:
        """Another model gets the main one's address and key only if it is the same provider's."""
        name = _current_name(name)
        main = self._main
        behind_one_address = main.base and _prefix(name) == _prefix(main.model)
        if behind_one_address or ((main.base or main.key) and self._is_main_providers(name)):
            return self._priced(replace(main, model=name))
        return self._priced(Endpoint(name))

    def all(self) -> list[Model]:
        return list(self._models.values())

    async def load(self) -> None:
        if not self.configured and (self.settings.llm_api_key or self.settings.llm_api_base):
            raise SetupError("LLM_API_KEY or LLM_API_BASE is set, but not LLM_MODEL. Set it, as provider/model.")
        for model in self.all():
            await asyncio.to_thread(model.prepare)
            await model.ask_server()

    def unpriced(self) -> list[Unpriced]:
        """All that costs money which cannot be counted. The models must be loaded."""
        settings = self.settings
        found = [
            Unpriced(model.name, "a million tokens read/written", "0.5/2")
            for model in self.all()
            if not (model.prices.known or model.abilities.states_cost)
        ]
        embedder = settings.embedding_model.removeprefix(EMBEDDER_PREFIX)
        if embedder != settings.embedding_model and self._lacks_price(embedder):
            found.append(Unpriced(embedder, "a million tokens", "0.02"))
        if (transcriber := settings.transcription_model) and self._lacks_price(transcriber):
            found.append(Unpriced(transcriber, "a minute", "0.006"))
        if (speaker := settings.speech_model) and self._lacks_price(speaker):
            found.append(Unpriced(speaker, "a million characters", "15"))
        searcher = settings.search_provider
        if searcher and not (searcher in settings.model_prices or is_listed_with_price(f"{searcher}/search")):
            found.append(Unpriced(searcher, "a search", "0.005"))
        return list(dict.fromkeys(found))

    def check_prices(self) -> None:
        """Raise `SetupError` if there is a budget, and spending that it could not count."""
        if not (self.settings.monthly_budget and (unpriced := self.unpriced())):
            return
        names = ", ".join(f"{each.name} (dollars for {each.unit})" for each in unpriced)
        example = " ".join(f"{each.name}={each.example}" for each in unpriced)
        raise SetupError(
            f"MONTHLY_BUDGET cannot count what has no known price: {names}. Run `mnemogram setup`, or set the price "
            f"as in MODEL_PRICES={example}, with 0 for what is free. LLM_PRICE gives all chat models one price."
        )

    def chosen(self, name: str | None) -> Model:
        return next((model for model in self.choices if model.name == name), self.chat)

    async def answer(
        self, first: Model, compose: Compose, reply: Reply, charge: Charge, on_text: Callable[[str], None] | None = None
    ) -> None:
        """Tries each model in order, and waits out a short outage. Once text has come, it is kept as it is."""
        deadline = time.monotonic() + PATIENCE
        models = list(dict.fromkeys([first, *self.fallbacks]))
        # In a known outage a quick Retry button serves people better than another wait.
        pauses = iter(PAUSES[:1] if self._in_outage else PAUSES)
        errors: dict[Model, ModelError] = {}
        while True:
            for model in models:
                try:
                    await model.ask(compose, reply, charge, on_text)
                except ModelError as error:
                    log.warning("A model call failed", exc_info=error)
                    if reply.text:
                        return
                    errors[model] = error
                else:
                    self._in_outage = False
                    return
            models = [model for model in models if errors[model].failure in PASSING]
            pause = max(next(pauses, PATIENCE), min((errors[model].retry_after for model in models), default=PATIENCE))
            slowest = self.settings.llm_timeout if errors[first].failure is Failure.TIMED_OUT else 0
            if time.monotonic() + pause + slowest > deadline:
                self._in_outage = bool(models)
                raise errors[first]
            await asyncio.sleep(pause)

    def _memory_endpoint(self, name: str) -> Endpoint:
        main, base = self._main, self.settings.memory_api_base or self._main.base
        shares_key = main.key and ((base and base == main.base) or self._is_main_providers(name))
        key = reveal(self.settings.memory_api_key) or (main.key if shares_key else None)
        return self._priced(Endpoint(name, base, key))

    def _priced(self, endpoint: Endpoint) -> Endpoint:
        return replace(endpoint, price=self.settings.model_prices.get(endpoint.model))

    def _lacks_price(self, name: str) -> bool:
        """For a transcriber or an embedder, which is free on the server of a local chat model."""
        endpoint = self.endpoint(name)
        local_bases = {model.endpoint.base for model in self.all() if model.hosting.is_local and model.endpoint.base}
        is_local = name.startswith(LOCAL_PREFIXES) or endpoint.base in local_bases
        return not (is_local or endpoint.price or is_listed_with_price(name))

    def _is_main_providers(self, name: str) -> bool:
        return name == self._main.model or _provider(name) == _provider(self._main.model)

    def _model(self, endpoint: Endpoint) -> Model:
        return self._models.setdefault(endpoint, Model(endpoint, self.settings))


def plainly(messages: Sequence[Message], max_tokens: int) -> Compose:
    """A background request that is the same for every model."""
    tokens = sum(count_tokens(message.text) for message in messages)
    return lambda _: Request(messages=tuple(messages), tokens=tokens, max_tokens=max_tokens, background=True)


@dataclass(frozen=True, slots=True)
class BackgroundModel:
    """A model as the memory wants it. It does not wait out an outage: the job that called it does."""

    model: Model
    charge: Charge

    @property
    def is_small(self) -> bool:
        return self.model.is_small

    async def complete(self, request: ModelRequest) -> str:
        compose = plainly([Message("system", request.system), Message("user", request.user)], request.max_tokens)
        reply = Reply()
        try:
            await self.model.ask(lambda able: replace(compose(able), schema=request.schema), reply, self.charge)
        except ModelError as error:
            if error.failure is Failure.REFUSED:
                raise ContentRefusedError(str(error)) from error
            kind = ModelRefusedError if error.failure in ABOUT_THE_REQUEST else ModelUnavailableError
            raise kind(str(error)) from error
        return reply.text


def _prefix(name: str) -> str:
    return name.partition("/")[0] if "/" in name else ""


def _provider(name: str) -> str:
    """Only a name without a prefix needs litellm, which is slow to import."""
    if prefix := _prefix(name):
        return prefix
    try:
        _, provider, *_ = litellm().get_llm_provider(name)
    except litellm().BadRequestError:  # that is reported when the model is loaded
        return name
    return str(provider)


def _current_name(name: str) -> str:
    """litellm's `ollama/` flattens the conversation into one prompt."""
    return OLLAMA_PREFIX + name.removeprefix("ollama/") if name.startswith("ollama/") else name
