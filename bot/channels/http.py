"""The one HTTP port: health, metrics, and whichever routes are turned on."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from ipaddress import ip_address

import uvicorn
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from yarl import URL

from bot.app import App
from bot.chat.services import DAMAGE
from bot.errors import SetupError
from memory import StorageError

PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "cf-connecting-ip", "true-client-ip")  # as prefixes
# nginx can pass a request on with no sign of itself. It obeys this header, and serves that path in place of our body.
NOT_THROUGH_NGINX = {"X-Accel-Redirect": "/not-found"}


class _Server(uvicorn.Server):
    """uvicorn, without its signal handlers: the bot has its own, which let answers finish."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


async def serve_http(app: App, port: int, is_healthy: Callable[[], Awaitable[bool]], routes: Sequence[Route]) -> None:
    """Serve `/healthz`, `/metrics` and `routes` until cancelled."""

    async def health(_request: Request) -> Response:
        return PlainTextResponse("ok") if await is_healthy() else PlainTextResponse("stalled", 503)

    async def metrics(request: Request) -> Response:
        if is_from_outside(request, app.settings.webhook_url):
            return PlainTextResponse("Not Found", 404)
        with suppress(StorageError):  # the counters are still of use while the database is down
            app.metrics.inbox.labels("waiting").set(await app.inbox.count(set_aside=False))
            app.metrics.inbox.labels("set_aside").set(await app.inbox.count(set_aside=True))
            app.metrics.damaged.set(len(await app.jobs.holders(DAMAGE)))
        return Response(
            generate_latest(app.metrics.registry), headers=NOT_THROUGH_NGINX, media_type=CONTENT_TYPE_LATEST
        )

    listener = _listen(app.settings.http_host, port)
    site = Starlette(routes=[Route("/healthz", health), Route("/metrics", metrics), *routes])
    config = uvicorn.Config(site, lifespan="off", log_config=None, access_log=False, timeout_graceful_shutdown=1)
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        await serving


def is_from_outside(request: Request, public_url: str | None) -> bool:
    """Whether a request came through a proxy or from the internet, and so must not see what the bot spends."""
    if any(name.startswith(PROXY_HEADERS) for name in request.headers):
        return True
    # A proxy that adds no such header may still speak HTTP/1.0, or pass on the name that was asked for.
    if request.scope["http_version"] == "1.0":
        return True
    asked = request.url
    if asked.port is None and request.scope["server"][1] != 80:  # one who comes directly must name our port
        return True
    if public_url and asked.hostname == URL(public_url).raw_host:
        return True
    return request.client is None or ip_address(request.client.host).is_global


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise SetupError(f"Cannot listen on {host}:{port}: {error.strerror}. Change HTTP_PORT or HTTP_HOST.") from None
