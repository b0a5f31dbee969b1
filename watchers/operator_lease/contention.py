"""Which Leases a controller must hold, and who is in the way. All pure."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from trimtab.kube.builtin import Lease
from trimtab.kube.kinds import Key
from trimtab.spec.settings import LeaderElection


class Observation(NamedTuple):
    lease: Lease
    since: float
    """When we first saw it say this, on our monotonic clock. Its own times are never compared."""

    def is_held(self, now: float) -> bool:
        return bool(self.lease.holder) and now < self.since + self.lease.seconds


class Contention(NamedTuple):
    wanted: list[Key]
    """In the order in which to take them, which is the same for every fleet."""
    rivals: list[Lease]
    """While there are any, we take nothing and write nothing."""
    namesakes: list[Lease]
    """Held by others, in namespaces that the settings tell us to leave alone."""


def observed(
    before: Mapping[Key, Observation], found: Sequence[Lease], now: float
) -> dict[Key, Observation]:
    """A Lease that was deleted still counts until it would have run out: its holder works on."""
    observations = {key: each for key, each in before.items() if each.is_held(now)}
    for lease in found:
        last = before.get(lease.key)
        unchanged = last and last.lease.spec == lease.spec
        observations[lease.key] = Observation(lease, last.since if last and unchanged else now)
    return observations


def held_by_others(
    observations: Mapping[Key, Observation], our_names: Collection[str], now: float
) -> list[Lease]:
    held = (each.lease for _, each in sorted(observations.items()) if each.is_held(now))
    return [lease for lease in held if lease.holder not in our_names]


def contention(
    election: LeaderElection,
    found: Collection[Key],
    theirs: Sequence[Lease],
    *,
    open_namespaces: Collection[str],
    home: str,
    watches_all: bool,
) -> Contention:
    """`open_namespaces` are the likely ones that exist. `home` is our own, the last resort."""
    wanted: set[Key] = set()
    for name in election.names:
        places = {k for k in found if k.name == name and election.namespace in (None, k.namespace)}
        places |= {Key(namespace, name) for namespace in open_namespaces}
        wanted |= places or {Key(home, name)}

    def is_rival(lease: Lease) -> bool:
        if election.namespace is None or lease.key in wanted:
            return True
        # It is held elsewhere, and nobody has ever used it where we were told to look.
        return watches_all and Key(election.namespace, lease.name) not in found

    rivals = [each for each in theirs if is_rival(each)]
    return Contention(sorted(wanted), rivals, [each for each in theirs if not is_rival(each)])
