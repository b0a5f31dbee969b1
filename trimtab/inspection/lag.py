"""How far streams are behind the cluster.

Versions cannot tell: they count the writes to every kind, so a quiet stream would seem to fall
behind. The API server is asked for the events after each checkpoint instead.
"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from trimtab.errors import KnownError
from trimtab.inspection.connections import Connections
from trimtab.kube.kinds import is_newer
from trimtab.store.status import NO_SUCH_KIND, Watched

GRACE_SECONDS = 1
MOST_COUNTED = 1000
MOST_AT_ONCE = 32


def events_behind(connections: Connections) -> Mapping[str, int]:
    """By stream: events that have had a second to reach Redis, and have not. Absent if unknown."""
    checkpoints = {
        id: (state.about.streams[id], stream.checkpoint)
        for state in connections.fleet.controllers.values()
        for id, stream in state.streams.items()
        if stream.checkpoint and stream.checkpoint != NO_SUCH_KIND
    }
    if not (checkpoints and connections.api_server.ok):
        return {}
    with ThreadPoolExecutor(MOST_AT_ONCE) as pool:
        asked = {
            id: pool.submit(_versions_after, connections, *each) for id, each in checkpoints.items()
        }
    return {
        id: sum(is_newer(version, stream.checkpoint) for version in versions)
        for state in connections.maintenance.fleet_state().controllers.values()
        for id, stream in state.streams.items()
        if id in asked and stream.checkpoint and (versions := asked[id].result()) is not None
    }


def _versions_after(connections: Connections, stream: Watched, checkpoint: str) -> list[str] | None:
    where = stream.namespace, stream.selector
    try:
        latest = connections.api.latest_version(stream.kind, stream.namespace)
        watch = connections.api.watch(
            stream.kind, checkpoint, GRACE_SECONDS, *where, metadata_only=True
        )
        with closing(watch):
            events = (event for event in islice(watch, MOST_COUNTED) if event.type != "BOOKMARK")
            versions = [event.body["metadata"]["resourceVersion"] for event in events]
    except KnownError:
        return None
    return [version for version in versions if not is_newer(version, latest)]
