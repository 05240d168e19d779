"""One model at one endpoint. Requests are adapted to what it accepts."""

import asyncio
import logging
import os
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any, Literal

from bot.errors import MissingExtraError, SetupError
from bot.llm.abilities import SHRINK, Change, known_abilities, sample_of, stated_limit, without_feature
from bot.llm.failures import ABOUT_THE_ACCOUNT, Failure, ModelError, explain
from bot.llm.lazy_litellm import listing, litellm
from bot.llm.local_servers import hosting_by_name, hosting_by_server
from bot.llm.messages import Abilities, Reply, Request, Usage
from bot.llm.prices import Prices
from bot.llm.providers import EMBEDDED_PREFIX, OLLAMA_PREFIX
from bot.llm.request import arguments_for, without_stale_reasoning
from bot.llm.response import ResponseReader, keep_think_tags
from bot.settings import Settings
from memory import count_tokens

REFUSAL_SECONDS = 24 * 3600  # plans and models change, and finding out again costs no tokens
MORE_ROOM = 4  # times the room that a reply ran out of
LEAST_ROOM = 500  # for a reply; a prompt that leaves less is too long

Charge = Callable[[Usage], Awaitable[None]]
Compose = Callable[[Abilities], Request]
OnText = Callable[[str], None] | None

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Endpoint:
    model: str
    base: str | None = None
    key: str | None = field(default=None, repr=False)
    price: tuple[float, ...] | None = field(default=None, repr=False)  # from MODEL_PRICES

    def arguments(self) -> dict[str, Any]:
        # OpenAI's client insists on a key even for a local server that takes none.
        keyless = self.base and self.model.startswith("openai/") and not os.environ.get("OPENAI_API_KEY")
        key = self.key or ("none" if keyless else None)
        return {"model": self.model, "api_base": self.base, "api_key": key, "max_retries": 0}


@dataclass(frozen=True, slots=True)
class _GivenUp:
    """A feature that was given up, and the rejected request that still had it."""

    change: Change
    request: Request
    abilities: Abilities


class Model:
    def __init__(self, endpoint: Endpoint, settings: Settings) -> None:
        self.name = endpoint.model
        self.endpoint = endpoint
        self.outcome: Failure | Literal["answered"] | None = None  # of the last call that tells of the account
        self._settings = settings
        self._embedded = self.name.startswith(EMBEDDED_PREFIX)
        self._ollama = self.name.startswith(OLLAMA_PREFIX)
        self._learned: dict[str, tuple[Any, float]] = {}  # a field of `Abilities`: its value, and until when
        self.hosting = hosting_by_name(self.name)
        self._server_answered = False

    def prepare(self) -> None:
        """Imports litellm and checks the name. It blocks."""
        library = litellm()
        if self._embedded:
            if not all(map(find_spec, ("torch", "transformers", "llguidance"))):
                raise MissingExtraError(f"The embedded model {self.name}", "local")
            from bot.llm.local.provider import register

            return register()
        if self._ollama:  # or litellm would ask Ollama about the model, blocking the event loop
            about = {"litellm_provider": "ollama_chat", "mode": "chat", "supports_function_calling": True}
            library.model_cost[self.name] = about | {"input_cost_per_token": 0, "output_cost_per_token": 0}
        try:
            library.get_llm_provider(self.name)
        except library.BadRequestError:
            raise SetupError(
                f"The model name {self.name} does not say whose it is. Write it as provider/model; "
                f"for a server that speaks OpenAI's format, as openai/{self.name} with LLM_API_BASE."
            ) from None

    async def ask_server(self) -> None:
        """Find out, once, whether the model is a local one and of what size."""
        if self._server_answered or (listing(self.name) and not self._ollama):  # a listed one is a provider's
            return
        if hosting := await hosting_by_server(self.name, self.endpoint.base, self.endpoint.key):
            self.hosting, self._server_answered = hosting, True

    @property
    def prices(self) -> Prices:
        if price := self.endpoint.price:
            return Prices(self.name, (price[0], price[-1]))
        return Prices(self.name, (0, 0) if self.hosting.is_local else self._settings.llm_price)

    @property
    def is_small(self) -> bool:
        """Whether consolidation should ask it for facts alone. MEMORY_EVENTS=true overrules its size."""
        return (self._embedded or self.hosting.is_small) and not self._settings.memory_events

    @property
    def abilities(self) -> Abilities:
        return replace(self._known, **self.learned)

    @property
    def learned(self) -> Change:
        return {name: value for name, (value, until) in self._learned.items() if until > time.monotonic()}

    async def ask(self, compose: Compose, reply: Reply, charge: Charge, on_text: OnText = None) -> None:
        """Fills the reply, streaming if there is `on_text`. One that ran out of room is asked again with more."""
        await self.ask_server()
        request, abilities = await self._adapt(compose, reply, charge, on_text)
        room = request.max_tokens or 0
        more = min(room * MORE_ROOM, self._most_room(request, abilities))
        # An answer that is simply long is kept as it is: its reader has seen it, and ANSWER_TOKENS is the owner's word.
        crowded_out = not reply.text or (reply.thought and count_tokens(reply.text) < room / 2)
        if reply.out_of_room and more > room and (request.background or crowded_out):
            cut = reply.text
            try:
                await self._send(replace(request, max_tokens=more), abilities, reply, charge, on_text)
            except ModelError:
                if not cut:
                    raise
            reply.text = reply.text or cut
            if request.background and reply.complete:
                self._learn({"spare": abilities.spare + more - room})
        if not reply.text and not reply.calls:
            raise ModelError(self.name, Failure.EMPTY)

    async def _adapt(
        self, compose: Compose, reply: Reply, charge: Charge, on_text: OnText
    ) -> tuple[Request, Abilities]:
        """Send the request, changed for as long as its rejection suggests how. Returns what was accepted."""
        abilities, shrunk, sample_passed = self.abilities, False, False
        given_up: list[_GivenUp] = []
        while True:
            request = self._with_room(compose(abilities), abilities)
            try:
                await self._send(request, abilities, reply, charge, on_text)
                break
            except ModelError as error:
                if reply.text:
                    raise
                if change := stated_limit(error, abilities):
                    self._learn(change)
                elif error.failure is Failure.TOO_LONG and not (shrunk or request.background):
                    change, shrunk = {"window": int(request.tokens * SHRINK)}, True
                elif change := without_feature(error, request, abilities):
                    given_up.append(_GivenUp(change, request, abilities))
                elif not error.may_be_about_content:
                    raise
                elif sample_passed:  # the same request passes with other words, and fails twice with these
                    self.outcome = "answered"
                    raise ModelError(self.name, Failure.REFUSED, error.status, quote=error.quote) from None
                elif sample_passed := not await self._error_of(sample_of(request), abilities, charge):
                    continue
                else:
                    raise
                log.info("Asking again, with a change to %s", " and ".join(change), exc_info=error)
                abilities = replace(abilities, **change)
        for each in given_up:
            if await self._is_unsupported(each, abilities, charge):
                self._learn(each.change)
        return request, abilities

    async def _is_unsupported(self, given_up: _GivenUp, accepted: Abilities, charge: Charge) -> bool:
        """Try the feature again in a sample. All else stays given up, so that only it can be the cause."""
        abilities = replace(accepted, **{name: getattr(given_up.abilities, name) for name in given_up.change})
        sample = sample_of(given_up.request)
        sample = replace(
            sample, tools=sample.tools if abilities.tools else (), search=sample.search and abilities.search
        )
        error = await self._error_of(sample, abilities, charge)
        return bool(error and without_feature(error, sample, abilities))

    async def _error_of(self, sample: Request, abilities: Abilities, charge: Charge) -> ModelError | None:
        try:
            await self._send(sample, abilities, Reply(), charge, None)
        except ModelError as error:
            return error
        return None

    def _learn(self, change: Change) -> None:
        log.warning("From now on %s is asked with %s", self.name, ", ".join(f"{k}={v}" for k, v in change.items()))
        self._learned |= {name: (value, time.monotonic() + REFUSAL_SECONDS) for name, value in change.items()}

    def _with_room(self, request: Request, abilities: Abilities) -> Request:
        wanted = request.max_tokens + abilities.spare if request.max_tokens else abilities.answer
        return replace(request, max_tokens=min(wanted, self._most_room(request, abilities)))

    def _most_room(self, request: Request, abilities: Abilities) -> int:
        if self._embedded:  # its window is a matter of speed, and not a limit
            return abilities.longest_reply if request.background else abilities.answer
        return min(abilities.longest_reply, max(LEAST_ROOM, abilities.window + abilities.answer - request.tokens))

    async def _send(
        self, request: Request, abilities: Abilities, reply: Reply, charge: Charge, on_text: OnText
    ) -> None:
        """One request. Whatever the provider produced is charged."""
        reply.text, reply.calls, reply.complete, reply.out_of_room = "", [], False, False
        if abilities.binds_reasoning:
            request = without_stale_reasoning(self.name, request)
        reader, stream = ResponseReader(self.name, request, abilities, reply), None
        timeout = None if self._embedded else self._settings.llm_timeout
        arguments = self.endpoint.arguments() | arguments_for(self.name, request, abilities)
        streams = bool(on_text) or self._needs_stream(request)
        if streams:
            arguments |= {"stream": True, "stream_options": {"include_usage": True}}
        try:
            async with asyncio.timeout(timeout):
                response = await litellm().acompletion(**arguments, timeout=timeout or 24 * 3600, drop_params=True)
            if streams:
                stream = response
                if self._ollama:
                    keep_think_tags(stream)
                await reader.follow(stream, on_text)
            else:
                reader.take(response)
        except asyncio.CancelledError:
            reader.raw += " "  # the prompt is paid for even if nothing came back yet
            raise
        except Exception as error:  # noqa: BLE001  # litellm's exceptions have no common base
            private = [*_private_texts(request), reader.raw, reader.reasoning.text]
            explained = explain(self.name, error, self.endpoint.key, private)
            if explained.failure is Failure.TIMED_OUT and not streams:
                reader.raw += " "  # the same, since it may have been writing all along
            if explained.failure in ABOUT_THE_ACCOUNT:
                self.outcome = explained.failure
            raise explained from None
        finally:
            if stream is not None:
                await stream.aclose()
            if reader.usage or reader.raw or reader.reasoning.text or reply.calls:
                await charge(self._usage(request, reader))
        self.outcome = "answered"
        reader.finish()
        if reader.began_in_thought and not abilities.opens_thought:
            self._learn({"opens_thought": True})
        if reader.finish_reason == "content_filter" and not (reply.text or reply.calls):
            raise ModelError(self.name, Failure.REFUSED)

    def _needs_stream(self, request: Request) -> bool:
        if self._embedded:  # only a stream can be stopped
            return not request.background
        # Only a stream tells of a provider's own searches. And a local server may write for longer than LLM_TIMEOUT.
        return request.search or (request.background and self.hosting.is_local)

    def _usage(self, request: Request, reader: ResponseReader) -> Usage:
        if (usage := reader.usage) and usage.prompt_tokens:
            tokens, cost = usage.total_tokens, self.prices.of(usage.prompt_tokens, usage.completion_tokens, usage)
        else:
            arguments = "".join(call.arguments for call in reader.reply.calls)
            written = count_tokens(reader.reasoning.text + reader.raw + arguments)
            tokens, cost = request.tokens + written, self.prices.of(request.tokens, written)
        stated = reader.stated_cost
        return Usage(tokens, cost + self.prices.of_searches(reader.searches) if stated is None else stated)

    @cached_property
    def _known(self) -> Abilities:
        return known_abilities(self.name, self.endpoint.base, self._settings)


def _private_texts(request: Request) -> Iterator[str]:
    """Of a system message, only the fenced parts are the user's."""
    for message in request.messages:
        fenced = (text for _, text in re.findall(r"<(\w+)>\n(.*?)\n</\1>", message.text, re.DOTALL))
        yield from fenced if message.role == "system" else (message.text,)
        for call in message.calls:
            yield from (call.arguments, call.reasoning.text if call.reasoning else "")
