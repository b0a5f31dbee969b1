"""Where two snapshots differ, and which of those places are meant to."""

import re
from collections.abc import Callable
from typing import NamedTuple

ABSENT = "<absent>"


class Difference(NamedTuple):
    path: str
    """Such as `Pod/a.spec.containers[ray].env[PORT].value`. It ends in `(order)` for a list's."""
    theirs: object
    ours: object

    def __str__(self):
        return f"{self.path}\n  upstream: {self.theirs!r:.1500}\n  trimtab:  {self.ours!r:.1500}"


class Deliberate(NamedTuple):
    documented_as: str
    """Words from "Differences from upstream" in the controller's page."""
    path: str
    """A regular expression for the whole path."""
    holds: Callable[[object, object], object]
    """Given upstream's value and ours."""

    def explains(self, difference):
        return re.fullmatch(self.path, difference.path) and self.holds(*difference[1:])


def differences(theirs, ours, path=""):
    if isinstance(theirs, dict) and isinstance(ours, dict):
        for key in sorted(theirs.keys() | ours.keys()):
            inner = f"{path}.{key}" if path else key
            yield from differences(*_values(theirs, ours, key), inner)
    elif isinstance(theirs, list) and isinstance(ours, list):
        yield from _in_lists(theirs, ours, path)
    elif theirs != ours:
        yield Difference(path, theirs, ours)


def unexplained(found, deliberate):
    return [each for each in found if not any(rule.explains(each) for rule in deliberate)]


def assert_alike(theirs, ours, deliberate=()):
    __tracebackhide__ = True
    assert theirs, "there is nothing to compare"
    if left := unexplained(differences(theirs, ours), deliberate):
        raise AssertionError("\n".join(map(str, left)))


def undocumented(deliberate, page):
    section = page.read_text().partition("## Differences from upstream")[2].partition("\n## ")[0]
    words = " ".join(section.split())
    return [rule.documented_as for rule in deliberate if rule.documented_as not in words]


def _values(theirs, ours, key):
    """A map that is absent is taken as empty, so that each of its entries is judged alone."""
    pair = theirs.get(key, ABSENT), ours.get(key, ABSENT)
    if key in ("labels", "annotations"):
        return [{} if each == ABSENT else each for each in pair]
    return pair


def _in_lists(theirs, ours, path):
    for field in ("name", "type"):
        left, right = _by(field, theirs), _by(field, ours)
        if left is not None and right is not None:
            for key in left | right:
                yield from differences(*_values(left, right, key), f"{path}[{key}]")
            orders = [k for k in left if k in right], [k for k in right if k in left]
            if orders[0] != orders[1] and not path.endswith(".conditions"):
                yield Difference(f"{path}(order)", *orders)
            return
    if len(theirs) != len(ours):
        yield Difference(path, theirs, ours)
        return
    for index, pair in enumerate(zip(theirs, ours, strict=True)):
        yield from differences(*pair, f"{path}[{index}]")


def _by(field, items):
    """A name that comes again, as a variable's may, gets a prime."""
    found = {}
    for each in items:
        if not (isinstance(each, dict) and isinstance(key := each.get(field), str)):
            return None
        while key in found:
            key += "'"
        found[key] = each
    return found
