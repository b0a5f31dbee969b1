"""A namespace's objects, without what differs between any two runs: names, addresses and times."""

import json
import re
import time

from trimtab.testing import eventually

_BOOKKEEPING = ("managedFields", "resourceVersion", "generation")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)")
_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ADDRESS = re.compile(r"\b10(\.\d{1,3}){3}\b")
_TOKEN_VOLUME = re.compile(r"kube-api-access-\w{5}")


def bodies_in(cluster, kinds):
    return [body | {"kind": kind.kind.name} for kind in kinds for body in cluster.list(kind)]


def at_rest(read, seconds=2):
    """What `read()` gives, once it has stayed the same for so long.

    An operator does not say when it is done, so wait for the expected state first.
    """
    last, since = read(), time.monotonic()

    def unchanged():
        nonlocal last, since
        time.sleep(seconds / 3)  # Reading is costly, and would slow down what we wait for.
        if (now := read()) != last:
            last, since = now, time.monotonic()
        return time.monotonic() - since >= seconds

    eventually(unchanged, 240)
    return last


def snapshot(bodies, aliases):
    """By `Kind/name`. `aliases` maps each generated text to one that every run would share.

    An alias may contain a shorter generated text, which is replaced in its turn.
    """
    uids = {body["metadata"]["uid"]: f"<uid of {_key(body)}>" for body in bodies}
    namespaces = {body["metadata"]["namespace"]: "<namespace>" for body in bodies}
    text = json.dumps([_without_bookkeeping(body) for body in bodies])
    longest_first = sorted(aliases.items(), key=lambda pair: -len(pair[0]))
    for generated, alias in (*uids.items(), *longest_first, *namespaces.items()):
        text = text.replace(generated, alias)
    for pattern, alias in (
        (_TIME, "<time>"),
        (_UID, "<uid>"),
        (_ADDRESS, "<address>"),
        (_TOKEN_VOLUME, "<token volume>"),
    ):
        text = pattern.sub(alias, text)
    found = {_key(body): body for body in json.loads(text)}
    assert len(found) == len(bodies), f"two objects have one alias: {sorted(map(_key, bodies))}"
    return found


def _key(body):
    return f"{body['kind']}/{body['metadata']['name']}"


def _without_bookkeeping(body):
    return body | {"metadata": {k: v for k, v in body["metadata"].items() if k not in _BOOKKEEPING}}
