"""Typed objects for the pure functions, as the API server would hand them over."""

from datetime import UTC, datetime, timedelta
from itertools import count

from trimtab import Pod, merged
from trimtab.controllers.ray import RayCluster, RayJob, RayService
from trimtab.controllers.ray.settings import RaySettings

NOW = datetime(2026, 1, 1, tzinfo=UTC)
DEFAULTS = RaySettings()
_KINDS = {each.kind.name: each for each in (RayCluster, RayJob, RayService)}
_ticks = count()


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).isoformat()


def stored(manifest, **changes):
    given = {"namespace": "ns", "uid": "u1", "resourceVersion": "1", "creationTimestamp": ago(900)}
    body = merged(merged(manifest, {"metadata": given}), changes)
    return _KINDS[manifest["kind"]].from_json(body)


def running(pod, name, **changes):
    """Each is younger than the one before."""
    metadata = {"name": name, "creationTimestamp": ago(-next(_ticks))}
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    return Pod.from_json(
        merged(merged(pod.to_json(), {"metadata": metadata, "status": status}), changes)
    )
