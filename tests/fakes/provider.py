"""A model provider for the real litellm to talk to, in any of the formats of wires.py.

async with FakeProvider() as provider:  # the model is "openai/chat", and its API base is provider.url
    provider.responders["chat"] = lambda request: f"You said {request.last}"
    provider.script(answers.NO_CREDIT, Reply("Hel", CUT), model="chat")

It accepts every request, unless it is given one of personalities.py: FakeProvider(personality=PERSONALITIES["groq"]).
"""

import asyncio
import inspect
import re
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable

from aiohttp import web

from tests.fakes import wires
from tests.fakes.answers import BAD_KEY, Answer, Cut, Hold, Http, Reply, Stall
from tests.fakes.personalities import Personality, gemini_error
from tests.fakes.server import LoopbackServer
from tests.fakes.wires import Request

Responder = Callable[[Request], Answer | Awaitable[Answer]]


class FakeProvider(LoopbackServer):
    """A request gets the next answer scripted for its model, else one for any model, else its responder's."""

    def __init__(self, key: str | None = None, personality: Personality | None = None) -> None:
        super().__init__(
            web.post("/{base:.*}chat/completions", self._serve),
            web.post("/{base:.*}responses", self._serve),
            web.post("/v1/messages", self._serve),
            web.post("/{base:.*}:{method:.*enerateContent}", self._serve),
            web.post("/{base:.*}:batchEmbedContents", self._embed_as_gemini),
            web.post("/api/chat", self._serve),
            web.get("/{base:.*}models", self._list_models),
            web.get("/api/tags", self._list_models),
            web.post("/{base:.*}audio/transcriptions", self._transcribe),
            web.post("/{base:.*}audio/speech", self._speak),
            web.post("/{base:.*}embeddings", self._embed),
        )
        self.personality = personality
        self.thought_tokens = 100  # that a personality spends whenever it thinks
        self.transcript = ""
        self.speech: bytes | None = b"OggS speech"  # None is an outage
        self.spoken: list[dict] = []
        self.listing: dict = {}  # its answer when asked which models it has
        self.embed: Callable[[list[str]], Awaitable[list[list[float]] | Http]] | None = None  # None is an outage
        self.key = key  # None accepts any
        self.requests: list[Request] = []
        self.responders: dict[str, Responder] = defaultdict(lambda: lambda request: "OK.")
        self._scripts: dict[str | None, deque[Answer]] = defaultdict(deque)

    def script(self, *answers: Answer, model: str | None = None) -> None:
        self._scripts[model].extend(answers)

    def requests_to(self, model: str) -> list[Request]:
        return [request for request in self.requests if request.model == model]

    async def _serve(self, http: web.Request) -> web.StreamResponse:
        keys = (http.headers.get(name) for name in ("Authorization", "x-api-key", "x-goog-api-key"))
        key = next(filter(None, keys), "").removeprefix("Bearer ")
        request = Request(await http.json(), key, http.path, self._wire(http.path), list(self.requests))
        self.requests.append(request)
        self.changed()
        try:
            match await self._choose(request):
                case Http(status, str(page), headers):
                    return web.Response(status=status, text=page, content_type="text/html", headers=headers)
                case Http(status, body, headers):
                    return web.json_response(body, status=status, headers=headers)
                case answer:
                    reply = Reply(*re.findall(r"\s*\S+|\s+", answer)) if isinstance(answer, str) else answer
                    if self.personality:
                        reply = self.personality.colour(reply, request, self.thought_tokens)
                    return await _play(reply, request, http)
        except (asyncio.CancelledError, ConnectionError):
            request.hung_up = True
            raise asyncio.CancelledError from None  # aiohttp logs any other exception
        finally:
            self.changed()

    def _wire(self, path: str) -> type[wires.Wire]:
        by_ending = {
            "/api/chat": wires.Ollama,
            "/messages": wires.Anthropic,
            "Content": wires.Gemini,
            "/responses": wires.OpenAIResponses,
        }
        usual = self.personality.chat_wire if self.personality else wires.OpenAIChat
        return next((wire for ending, wire in by_ending.items() if path.endswith(ending)), usual)

    async def _list_models(self, _http: web.Request) -> web.Response:
        return web.json_response(self.listing)

    async def _transcribe(self, http: web.Request) -> web.Response:
        await http.read()
        return web.json_response({"text": self.transcript})

    async def _speak(self, http: web.Request) -> web.Response:
        self.spoken.append(await http.json())
        return web.Response(body=self.speech, content_type="audio/ogg") if self.speech else web.Response(status=503)

    async def _embed(self, http: web.Request) -> web.Response:
        if not self.embed:
            return web.Response(status=503)
        vectors = await self.embed((await http.json())["input"])
        if isinstance(vectors, Http):
            return web.json_response(vectors.body, status=vectors.status)
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return web.json_response(
            {"object": "list", "model": "e", "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}
        )

    async def _embed_as_gemini(self, http: web.Request) -> web.Response:
        texts = [each["content"]["parts"][0]["text"] for each in (await http.json())["requests"]]
        if len(texts) > 100:  # Source: the error's own text.
            refusal = gemini_error(
                400, "* BatchEmbedContentsRequest.requests: at most 100 requests can be in one batch"
            )
            return web.json_response(refusal.body, status=refusal.status)
        return web.json_response({"embeddings": [{"values": vector} for vector in await self.embed(texts)]})

    async def _choose(self, request: Request) -> Answer:
        if self.key not in (None, request.key):
            return self.personality.refusals["bad key"] if self.personality else BAD_KEY
        if self.personality and (refusal := self.personality.refusal_of(request)):
            request.refused = True
            return refusal
        if script := self._scripts[request.model] or self._scripts[None]:
            return script.popleft()
        answer = self.responders[request.model](request)
        return await answer if inspect.isawaitable(answer) else answer


async def _play(reply: Reply, request: Request, http: web.Request) -> web.StreamResponse:
    wire = request.wire(request, reply)
    opening = wire.opening()
    response = web.StreamResponse(
        headers={"Content-Type": wire.stream_type if request.streamed else "application/json"}
    )
    for step in reply.steps:
        match step:
            case Hold():
                step.reached.set()
                await step.released.wait()
            case Stall():
                await asyncio.Future()
            case Cut():
                http.transport.close()
                return response
            case _ if request.streamed:
                await response.prepare(http)
                await response.write((opening + wire.chunk(step)).encode())
                opening = ""
    await response.prepare(http)
    await response.write_eof((opening + wire.ending() if request.streamed else wire.whole()).encode())
    return response
