"""The forms of `redis_url`: one server, or a primary that Sentinels name."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

SENTINEL_SCHEME = "redis+sentinel"
SENTINEL_PORT = 26379
_FORMS = (
    "must look like redis://[:PASSWORD@]HOST[:PORT][/DB], rediss://..., "
    "or redis+sentinel://[:PASSWORD@]HOST[:PORT],.../NAME[/DB]"
)


class Sentinels(NamedTuple):
    addresses: list[tuple[str, int]]
    primary: str
    db: int
    username: str | None
    password: str | None
    """The primary's. That of the Sentinels is a setting of its own."""


def parse_redis_url(url: str) -> Sentinels | None:
    """`None` for one server. A `ValueError` never repeats the URL, which has a password."""
    try:
        if url.startswith(f"{SENTINEL_SCHEME}://"):
            return _sentinels(url)
        parts = urlsplit(url)
        well_formed = parts.hostname and parts.port != 0 and re.fullmatch(r"/?\d*", parts.path)
        if well_formed and parts.scheme in ("redis", "rediss"):
            return None
    except ValueError:
        pass
    raise ValueError(_FORMS)


def _sentinels(url: str) -> Sentinels:
    match = re.fullmatch(r"[^/]+//(?:([^/:]*):([^/]*)@)?([^/@]+)/([^/?]+)(?:/(\d+))?", url)
    if match is None:
        raise ValueError
    username, password, hosts, primary, db = match.groups()
    addresses = []
    for address in (urlsplit(f"//{host}") for host in hosts.split(",")):
        if not address.hostname:
            raise ValueError
        addresses.append((address.hostname, address.port or SENTINEL_PORT))
    login = (unquote(each) if each else None for each in (username, password))
    return Sentinels(addresses, unquote(primary), int(db or 0), *login)
