"""Every address here is that of a server which the test itself runs on loopback."""

import asyncio
import gzip
import socket

import pytest
from aiohttp import web

from bot.media import limits
from bot.media.causes import Cause
from bot.media.errors import MediaError
from bot.media.links import read_link
from memory.documents import Page
from tests import samples

ALLOWED = ["127.0.0.1"]
LISTING = """<!doctype html><title>Flat in Bonfim</title><script>track()</script>
<nav><a href="/">Home</a> <a href="/mortgages">Mortgages</a></nav>
<div><header><h1>Two rooms</h1><span class="price">€ 189,000</span></header>
<div class="description"><p>A bright flat with a green <code>kitchen</code>, five minutes from the metro.
The building was
renovated in 2019 and has a lift. Both bedrooms face the quiet courtyard, and the living room opens onto a balcony.</p>
<p>The price includes a parking space in the garage and a storage room in the cellar. Viewings are possible on
weekdays after five and on Saturday mornings.</p>
<table><tr><th>Room</th><th>Area</th></tr><tr><td>Kitchen</td><td>9</td></tr></table></div></div>
<form><input type="password"></form><footer>Cookie policy</footer>"""


@pytest.fixture
async def serve():
    """Starts a server, on every address that the host has, and gives its link and the requests that it gets."""
    runners = []

    async def start(answer, host="127.0.0.1"):
        requests = []

        async def handle(request):
            requests.append(request)
            reply = answer(request)
            return await reply if asyncio.iscoroutine(reply) else reply

        runners.append(runner := web.ServerRunner(web.Server(handle, handler_cancellation=True)))
        await runner.setup()
        port = 0
        found = await asyncio.get_running_loop().getaddrinfo(host, 0, flags=socket.AI_ADDRCONFIG)
        for address in {info[4][0] for info in found}:
            await web.TCPSite(runner, address, port).start()
            port = runner.addresses[0][1]
        return f"http://{host}:{port}", requests

    yield start
    for runner in runners:
        await runner.cleanup()


def html(text):
    return lambda request: web.Response(text=text, content_type="text/html")


def redirect(target, **headers):
    return web.Response(status=302, headers={"Location": target, **headers})


async def cause_of(link, allowed=ALLOWED):
    with pytest.raises(MediaError) as refusal:
        await read_link(link, allowed)
    return refusal.value.cause


async def test_a_listing_is_read_with_its_price_and_without_its_menus(serve):
    site, requests = await serve(html(LISTING + "<img src='/photo.jpg'><iframe src='/advert'></iframe>"))
    document = await read_link(f"{site}/flat?id=7#photos", ALLOWED)
    text = "\n".join(page.text for page in document.pages)
    assert (document.title, document.source) == ("Flat in Bonfim", f"{site}/flat?id=7")
    assert [text.count(part) for part in ("green kitchen", "€ 189,000", "Room: Kitchen; Area: 9")] == [1, 1, 1]
    assert not any(part in text for part in ("Mortgages", "Cookie", "track"))
    assert len(requests) == 1


async def test_a_page_is_the_same_document_until_its_text_changes(serve):
    versions = iter([LISTING, LISTING.replace("track()", "track(2)"), LISTING.replace("189", "179")])
    site, _ = await serve(lambda request: html(next(versions))(request))
    first, again, cheaper = [(await read_link(site, ALLOWED)).origin for _ in range(3)]
    assert first == again != cheaper


async def test_a_short_page_in_an_old_encoding_is_read(serve):
    words = "Сдаётся светлая квартира у метро, можно с кошкой."
    body = f"<title>Квартира</title><p>{words}</p><script>count()</script>".encode("cp1251")
    site, _ = await serve(lambda request: web.Response(body=body, content_type="text/html", charset="windows-1251"))
    document = await read_link(site, ALLOWED)
    assert (document.title, document.pages) == ("Квартира", (Page(words),))


async def test_a_pdf_behind_a_redirect_is_read_whatever_the_server_calls_it(serve):
    def answer(request):
        if request.path == "/short":
            return redirect("/files/lease.pdf")
        return web.Response(body=samples.pdf("Cover", "The rent is 900."), content_type="text/html")

    site, _ = await serve(answer)
    document = await read_link(f"{site}/short", ALLOWED)
    assert (document.title, document.source) == ("lease.pdf", f"{site}/short")
    assert document.pages[1] == Page("The rent is 900.", "p. 2")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_private_address_gets_no_request(serve, host):
    site, requests = await serve(html(LISTING), host)
    assert await cause_of(site, allowed=[]) is Cause.NOT_PUBLIC
    assert not requests


async def test_an_allowed_host_cannot_redirect_to_a_private_address(serve):
    private, private_requests = await serve(html(LISTING))
    site, requests = await serve(lambda request: redirect(private), "localhost")
    assert await cause_of(site, allowed=["localhost"]) is Cause.NOT_PUBLIC
    assert (len(requests), len(private_requests)) == (1, 0)


async def test_no_proxy_password_or_cookie_is_used(serve, monkeypatch, tmp_path):
    proxy, proxied = await serve(html(LISTING))
    (tmp_path / "netrc").write_text("default login owner password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, proxy if "http" in name.lower() else "")
    site, requests = await serve(
        lambda request: redirect("/b", **{"Set-Cookie": "id=1"}) if request.path == "/a" else html(LISTING)(request),
        "localhost",
    )
    document = await read_link(site.replace("//", "//ana:secret@") + "/a", ["localhost"])
    assert document.source == f"{site}/a"
    assert (len(requests), len(proxied)) == (2, 0)
    assert not any(name in request.headers for request in requests for name in ("Authorization", "Cookie"))


async def test_redirects_are_counted(serve):
    site, requests = await serve(lambda request: redirect("/again"))
    assert await cause_of(site) is Cause.TOO_MANY_REDIRECTS
    assert len(requests) == limits.LINK_REDIRECTS + 1


def endless(chunk, pause):
    async def answer(request):
        reply = web.StreamResponse(headers={"Content-Type": "text/html"})
        await reply.prepare(request)
        while True:
            await reply.write(chunk)
            await asyncio.sleep(pause)

    return answer


def hang_up(request):
    request.transport.close()
    return web.Response()


def packed_small(request):
    return web.Response(body=gzip.compress(bytes(limits.LINK_BYTES + 1), 1), headers={"Content-Encoding": "gzip"})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda request: web.Response(status=401), Cause.NEEDS_LOGIN),
        (html("<h1>Welcome back</h1><form>Password <input type=password></form>"), Cause.NEEDS_LOGIN),
        (html("<title>App</title><div id=root>Loading…</div><script src=/app.js></script>"), Cause.NEEDS_JAVASCRIPT),
        (html("<p>Please turn JavaScript on to go on to our site.</p><script></script>"), Cause.NEEDS_JAVASCRIPT),
        (html(""), Cause.NO_TEXT),
        (lambda request: web.Response(status=404, text=LISTING), Cause.NOT_FOUND),
        (lambda request: web.Response(status=503, text=LISTING), Cause.SITE_FAILED),
        (lambda request: web.Response(body=b"not gzip", headers={"Content-Encoding": "gzip"}), Cause.SITE_FAILED),
        (lambda request: redirect(f"ftp://{request.host}/"), Cause.BAD_ADDRESS),
        (lambda request: web.Response(body=samples.jpeg(), content_type="image/jpeg"), Cause.NOT_A_PAGE),
        (lambda request: web.Response(body=samples.jpeg()), Cause.NOT_A_PAGE),
        (lambda request: web.Response(body=bytes(limits.LINK_BYTES + 1)), Cause.PAGE_TOO_LARGE),
        (packed_small, Cause.PAGE_TOO_LARGE),
        (endless(b"<p>more</p>" * 9999, 0), Cause.PAGE_TOO_LARGE),
        (hang_up, Cause.UNREACHABLE),
    ],
)
async def test_a_page_that_cannot_be_read_is_refused_with_its_cause(serve, answer, cause):
    site, _ = await serve(answer)
    assert await cause_of(site) is cause


async def test_a_page_that_drips_for_ever_is_given_up(serve, monkeypatch):
    monkeypatch.setattr(limits, "LINK_SECONDS", 0.3)
    site, _ = await serve(endless(b".", 0.02))
    assert await cause_of(site) is Cause.PAGE_TOO_SLOW


async def test_a_failed_secure_connection_is_named(serve):
    site, _ = await serve(html(LISTING))
    assert await cause_of(site.replace("http:", "https:")) is Cause.BAD_CERTIFICATE


async def test_a_page_behind_a_paywall_says_that_it_may_be_a_teaser(serve):
    site, _ = await serve(html(LISTING + '<script type="application/ld+json">{"isAccessibleForFree": false}</script>'))
    assert "only its beginning" in (await read_link(site, ALLOWED)).pages[0].text


async def test_a_long_page_is_kept_whole_whichever_part_is_taken_for_its_article(serve):
    article = "".join(
        f"<p>Paragraph {n} tells of the flat, its rooms and its street, at length.</p>" for n in range(100)
    )
    sidebar = "".join(f"<div>Another offer, number {n}, in another town</div>" for n in range(300))
    site, _ = await serve(html(f"<html><body><article>{article}</article><aside>{sidebar}</aside></body></html>"))
    text = "\n".join(page.text for page in (await read_link(site, ALLOWED)).pages)
    assert "Paragraph 99" in text
    assert "number 299" in text
