"""Which HTTP or SOCKS proxy leads to the API server, by the rules of Go programs."""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from trimtab.errors import ConfigError

_SCHEMES = ("http", "https", "socks5", "socks5h")


def proxy_for(server: str, proxy_url: str) -> str:
    """Empty for none. A kubeconfig's `proxy_url` is always used, whatever the variables say."""
    if proxy_url:
        return _checked(proxy_url, "proxy-url")
    target = urlsplit(server)
    variable = f"{target.scheme.upper()}_PROXY"
    proxy = _either_case(variable)
    if not proxy or is_loopback(target.hostname or ""):
        return ""
    if any(_exempts(rule.strip().lower(), target) for rule in _either_case("NO_PROXY").split(",")):
        return ""
    return _checked(proxy if "://" in proxy else f"http://{proxy}", variable)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _either_case(name: str) -> str:
    return os.getenv(name) or os.getenv(name.lower()) or ""


def _checked(url: str, source: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in _SCHEMES and parts.hostname and parts.port != 0:
            return url
    raise ConfigError(f"{source}: must be an http://, https:// or socks5:// URL")


def _exempts(rule: str, target: SplitResult) -> bool:
    host = target.hostname or ""
    if rule == "*":
        return True
    with suppress(ValueError):
        return ip_address(host) in ip_network(rule, strict=False)
    try:
        named = urlsplit(f"//{rule}")
        if named.port not in (None, target.port or (443 if target.scheme == "https" else 80)):
            return False
    except ValueError:
        return False
    name = (named.hostname or "").removeprefix("*")
    with suppress(ValueError):
        address = ip_address(host)
        with suppress(ValueError):
            return address == ip_address(name)
        return False
    # With a leading dot, a rule is for subdomains alone.
    return bool(name) and (host == name or host.endswith("." + name.removeprefix(".")))
