import asyncio
import signal

import aiohttp
import pytest
from starlette.requests import Request

from bot.channels.http import is_from_outside
from tests.fakes.server import free_port
from tests.postgres import on_sqlite


def request(headers, version="1.1", client="172.18.0.5"):
    pairs = [(name.lower().encode(), value.encode()) for name, value in ({"Host": "mnemogram:8080"} | headers).items()]
    addresses = {"client": (client, 50000), "server": ("172.18.0.2", 8080)}
    return Request({"type": "http", "path": "/metrics", "http_version": version, "headers": pairs, **addresses})


OUTSIDE = {
    "Caddy or Traefik": request({"X-Forwarded-For": "10.0.0.7"}),
    "the standard header": request({"Forwarded": "for=10.0.0.7"}),
    "nginx with X-Real-IP": request({"X-Real-IP": "10.0.0.7"}),
    "nginx with nothing but proxy_pass": request({"Host": "127.0.0.1:8080"}, version="1.0"),
    "a proxy that passes the host on": request({"Host": "other.example"}),
    "the webhook's host on another port": request({"Host": "bot.example:8443"}),
    "a published port": request({}, client="93.184.216.34"),
}


@pytest.mark.parametrize("way", OUTSIDE)
def test_a_request_from_outside_is_recognised(way):
    assert is_from_outside(OUTSIDE[way], "https://bot.example:8443/hook")


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "[::1]:8080", "first:8080", "bot.default.svc:9000"])
def test_a_scraper_on_the_private_network_is_not_from_outside(host):
    assert not is_from_outside(request({"Host": host}), "https://bot.example/hook")


@on_sqlite
async def test_through_a_proxy_health_is_served_and_metrics_are_not(stopped_bot):
    port = free_port()
    await stopped_bot.start(http_port=port, http_host="127.0.0.1")
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", headers={"X-Forwarded-For": "127.0.0.1"}) as http:
        assert (await http.get("/healthz")).status == 200
        assert (await http.get("/metrics")).status == 404


@on_sqlite
async def test_uvicorn_leaves_the_signals_to_the_bot(stopped_bot):
    handler, port = signal.getsignal(signal.SIGTERM), free_port()
    await stopped_bot.start(http_port=port, http_host="127.0.0.1")
    async with asyncio.timeout(30), aiohttp.ClientSession() as http:
        await http.get(f"http://127.0.0.1:{port}/healthz")
    assert signal.getsignal(signal.SIGTERM) is handler


@on_sqlite
async def test_an_nginx_that_leaves_no_sign_is_told_to_withhold_the_metrics(stopped_bot):
    port = free_port()
    await stopped_bot.start(http_port=port, http_host="127.0.0.1")
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        served_instead = (await http.get("/metrics")).headers["X-Accel-Redirect"]
        assert (await http.get(served_instead)).status == 404
