"""What to tell people about a controller's Lease. All pure."""

from collections.abc import Iterator, Mapping

from trimtab.engine.lease_identity import stem_of
from trimtab.store.status import LeaseStatus

_FORBIDDEN = "HTTP 403"


def why_barred(standing: LeaseStatus) -> str:
    if standing.problem:
        remedy = "; apply the manifests again" if standing.problem == _FORBIDDEN else ""
        return f"its Lease cannot be read or renewed ({standing.problem}){remedy}"
    if standing.state == "waiting":
        is_twin = stem_of(standing.fleet) in map(stem_of, standing.holders.values())
        whose = ". That is a fleet of this installation on another Redis" if is_twin else ""
        return f"waiting for {_holding(standing.holders)}{whose}"
    if standing.state == "handed back":
        return "its Lease was handed back"
    return "its watcher has not renewed its Lease"


def election_problems(name: str, standing: LeaseStatus, *, permitted: bool) -> Iterator[str]:
    if not permitted and (standing.problem or standing.state != "handed back"):
        yield f"{name}: {why_barred(standing)}."
    if standing.namesakes:
        yield (
            f"{name}: not waiting for {_holding(standing.namesakes)}. If that operator has the "
            "same objects, both write: check leader_election.namespace."
        )


def _holding(holders: Mapping[str, str]) -> str:
    return ", and ".join(f"{who}, which holds the Lease {lease}" for lease, who in holders.items())
