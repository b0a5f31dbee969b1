"""What Kubernetes accepts as a name or a label."""

import re

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DNS_LABEL = re.compile(_LABEL)
_DNS_SUBDOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_LABEL_VALUE = re.compile(r"(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?)?")


def is_dns_label(text: str) -> bool:
    """RFC 1123: up to 63 lower-case letters, digits and inner hyphens."""
    return len(text) <= 63 and bool(_DNS_LABEL.fullmatch(text))


def is_dns_subdomain(text: str) -> bool:
    """RFC 1123: such labels joined by dots, up to 253 characters."""
    return len(text) <= 253 and bool(_DNS_SUBDOMAIN.fullmatch(text))


def is_label_value(text: str) -> bool:
    """Empty, or up to 63 letters and digits with inner `-`, `_` and `.`."""
    return len(text) <= 63 and bool(_LABEL_VALUE.fullmatch(text))


def is_label_key(text: str) -> bool:
    """A label value that is not empty, perhaps after a DNS subdomain and a slash."""
    prefix, slash, name = text.rpartition("/")
    return bool(name) and is_label_value(name) and (not slash or is_dns_subdomain(prefix))
