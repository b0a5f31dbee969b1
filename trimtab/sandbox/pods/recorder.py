"""A kubelet's Events about one pod. A repeated message raises a count."""

import hashlib
from collections import Counter

from trimtab.errors import ApiError
from trimtab.kube.builtin import Pod
from trimtab.kube.client import Api
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.objects import reference_to
from trimtab.logs import log

MAX_EVENTS = 100
"""Different ones, for a pod. A probe that prints the time would make a new one at every try."""
_MAX_MESSAGE_LENGTH = 1000
_EVENTS = Kind("", "v1", "Event", "events")


class Recorder:
    def __init__(self, api: Api, pod: Pod) -> None:
        self._api = api
        self._pod = pod
        self._counts: Counter[str] = Counter()

    def normal(self, reason: str, message: str) -> None:
        self._record("Normal", reason, message)

    def warning(self, reason: str, message: str) -> None:
        self._record("Warning", reason, message)

    def _record(self, type: str, reason: str, message: str) -> None:
        pod = self._pod
        digest = hashlib.sha256(f"{pod.uid} {reason} {message}".encode()).hexdigest()[:16]
        if digest not in self._counts and len(self._counts) >= MAX_EVENTS:
            return
        self._counts[digest] += 1
        key = Key(pod.namespace, f"{pod.name[:200].rstrip('-.')}.{digest}")
        latest = {"count": self._counts[digest], "lastTimestamp": timestamp()}
        event = {
            "metadata": {"namespace": key.namespace, "name": key.name},
            "involvedObject": reference_to(pod) | {"namespace": pod.namespace},
            "source": {"component": "kubelet", "host": pod.node_name},
            "type": type,
            "reason": reason,
            "message": message[:_MAX_MESSAGE_LENGTH],
            "firstTimestamp": timestamp(),
        }
        try:
            if self._counts[digest] > 1 and self._api.get(_EVENTS, key):
                self._api.patch(_EVENTS, key, latest)
            else:
                self._api.create(_EVENTS, event | latest)
        except ApiError as error:
            log.info("could not record an Event", reason=reason, error=str(error))
