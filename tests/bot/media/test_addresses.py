"""Pure functions only: nothing here reaches the network."""

import pytest

from bot.media.addresses import is_public, may_connect, web_address
from bot.media.errors import MediaError
from bot.media.links import find_links


@pytest.mark.parametrize(
    "address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
)
def test_an_address_on_the_internet_is_public(address):
    assert is_public(address)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *("192.0.0.192", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
        *("::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1", "2001:db8::1"),
        *("::ffff:127.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "2001::1"),
        *("", "localhost", "2130706433", "0177.0.0.1"),
    ],
)
def test_any_other_is_not(address):
    assert not is_public(address)


def test_the_owner_may_allow_a_name_or_an_address_and_nothing_near_them():
    allowed = ["Wiki.Home", "10.0.0.5", "[fd00::5]"]
    assert may_connect("wiki.home.", "10.0.0.9", allowed)
    assert may_connect("nas.home", "10.0.0.5", allowed)
    assert may_connect("fd00::5", "fd00::5", allowed)
    assert not may_connect("wiki.home.example.org", "10.0.0.9", allowed)
    assert not may_connect("my.wiki.home", "10.0.0.50", allowed)


@pytest.mark.parametrize(
    "link", ["file:///notes", "ftp://example.org/a", "http://", "http://[x", "http://a:b/", "a.org"]
)
def test_only_web_addresses_are_accepted(link):
    with pytest.raises(MediaError, match="http and https"):
        web_address(link)


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("See https://example.org/a_(b)?c=1&d=2, please.", ["https://example.org/a_(b)?c=1&d=2"]),
        ("(www.example.org) or example.pl/flat/7!", ["https://www.example.org", "https://example.pl/flat/7"]),
        ("вот «https://пример.рф/квартира»", ["https://пример.рф/квартира"]),
        ("看看https://example.cn/a。好吗", ["https://example.cn/a"]),
        ("[the flat](https://example.org/7) and http://wiki:8080/x", ["https://example.org/7", "http://wiki:8080/x"]),
        ("https://example.org/a https://example.org/a", ["https://example.org/a"]),
        ("main.py README.md src/lib.rs main.py/test.py and/or booking.com ana@example.org ftp://example.org/a", []),
        ("run `curl https://example.org/a`\n```\nget('https://example.org/b')\n```", []),
    ],
)
def test_links_are_found_as_people_write_them(text, links):
    assert find_links(text) == links


def test_all_links_are_found_in_their_order():
    links = [f"https://example.org/{n}" for n in range(9)]
    assert find_links(" ".join(links)) == links
