"""Which addresses a link may lead to. Pure: nothing here resolves a name or opens a socket."""

from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from bot.media.causes import Cause
from bot.media.errors import MediaError

_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")  # how a server with IPv6 alone reaches IPv4 sites
_NOT_PUBLIC = (
    ip_network("192.0.0.0/24"),  # older Pythons call most of it global
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("2002::/16"),  # 6to4, which wraps any IPv4 address
)


def web_address(link: str, base: URL | None = None) -> URL:
    """The link without its fragment, user name and password. A redirect's may be relative to `base`."""
    try:
        url = base.join(URL(link)) if base else URL(link)
        if url.scheme in ("http", "https") and url.host:
            return url.with_user(None).with_fragment(None)
    except ValueError:
        pass
    raise MediaError(Cause.BAD_ADDRESS)


def may_connect(host: str, address: str, allowed_hosts: Collection[str]) -> bool:
    """`host` is what the link says, and `address` is where it leads. The owner may have allowed either."""
    return is_public(address) or is_listed(host, allowed_hosts) or is_listed(address, allowed_hosts)


def is_listed(host: str, allowed_hosts: Collection[str]) -> bool:
    return _spelling(host) in map(_spelling, allowed_hosts)


def is_public(address: str) -> bool:
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip not in _UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)


def _spelling(host: str) -> str:
    return host.strip().strip("[]").rstrip(".").lower()
