"""The seal key is replaced under a running fleet of herds, which must get its cache back."""

import time
from contextlib import contextmanager

from tests.chaos import checker
from tests.chaos.faults import victim_among
from tests.chaos.herds import Herd
from trimtab import ConfigMap, Key, Secret
from trimtab.testing import eventually

RESTARTED = (["worker"], ["watch"], ["worker", "watch"])
ROUNDS = 2
"""Of passes over every herd, so that each worker is all but sure to have one."""


def replace_seal_key(run, restarted):
    fleet, api, config = run.fleet, run.plane.api, run.fleet.setup.config
    secret = Key(config.namespace, f"{config.installation}-seal")
    victims = [victim_among(run, role) for role in restarted]
    api.delete(Secret.kind, secret)
    for victim in victims:
        victim.kill()
    eventually(lambda: api.get(Secret.kind, secret) and all(map(fleet.roles.is_ready, victims)))


@contextmanager
def seal_key_replaced(run):
    fleet = run.fleet
    replace_seal_key(run, run.random.choice(RESTARTED))
    yield
    run.await_convergence()

    before = _failures_to_open(fleet)
    for _ in range(ROUNDS):
        run.expect("passes read from the cache", lambda: not _lists_in_a_round_of_passes(run))
    assert _failures_to_open(fleet) == before, "cached objects still fail to open"
    # Only now does the harness take the new key, so that it is not what heals the fleet.
    fleet.store.follow_seal_key()


def _failures_to_open(fleet):
    return (fleet.log("worker") + fleet.log("watch")).count("failed to open")


def _lists_in_a_round_of_passes(run):
    """The children are not touched, so their cached bodies are not sealed anew."""

    def seen():
        records = checker.read_records(run.directory, since=began - 1)
        return {each["name"] for each in records if each.get("began", 0) > began}

    began, first = time.monotonic(), len(run.proxy.requests)
    for name in run.subject.sizes:
        run.cluster.patch(Herd, name, {"metadata": {"labels": {"round": str(began)}}})
    eventually(lambda: seen() >= run.subject.sizes.keys())
    children = ConfigMap.kind.path(run.cluster.namespace)
    reads = (each for each in run.proxy.requests[first:] if not (each.is_write or each.is_watch))
    return [each for each in reads if each.path.partition("?")[0] == children]
