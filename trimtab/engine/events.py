"""Kubernetes Events: best effort, and counted as one series when they repeat."""

import hashlib
import socket
from typing import NamedTuple

from trimtab.engine.backend import Backend
from trimtab.errors import AlreadyExists, ApiError, Interrupted
from trimtab.kube.builtin import Event
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key
from trimtab.kube.redaction import redacted
from trimtab.logs import log

MAX_NOTE_BYTES = 1024
MAX_REASON_LENGTH = 128


class Throttle(NamedTuple):
    """For `seconds` after an Event, others under this name are dropped while `value` is equal."""

    name: str
    seconds: float
    value: object = True


def emit(api: Api, reporter: str, about: JSON, reason: str, note: str, *, warning: bool) -> None:
    event = _event(reporter, about, reason, note, warning)
    try:
        try:
            api.create(Event.kind, event)
        except AlreadyExists:
            _repeat(api, Key.of(event))
    except (ApiError, Interrupted) as error:
        log.info("could not record an Event", reason=reason, error=str(error))


def emit_throttled(
    backend: Backend, throttle: Throttle, about: JSON, reason: str, note: str, *, warning: bool
) -> None:
    if backend.shared(throttle.name) != throttle.value:
        emit(backend.api, backend.spec.root, about, reason, note, warning=warning)
        backend.share(throttle.name, throttle.value, throttle.seconds)


def _event(reporter: str, about: JSON, reason: str, note: str, warning: bool) -> JSON:
    metadata = about["metadata"]
    regarding = {"apiVersion": about["apiVersion"], "kind": about["kind"]} | {
        field: metadata[field]
        for field in ("namespace", "name", "uid", "resourceVersion")
        if field in metadata
    }
    # No process remembers a series, so its name has to follow from what makes it one.
    series = f"{reporter} {metadata['uid']} {metadata['resourceVersion']} {reason} {warning}"
    return {
        "apiVersion": Event.kind.api_version,
        "kind": "Event",
        "metadata": {
            "namespace": metadata.get("namespace", "default"),
            "name": f"{about['kind'].lower()}.{hashlib.sha256(series.encode()).hexdigest()[:24]}",
        },
        "regarding": regarding,
        "type": "Warning" if warning else "Normal",
        "reason": reason[:MAX_REASON_LENGTH],
        "note": redacted(note).encode(errors="replace")[:MAX_NOTE_BYTES].decode(errors="ignore"),
        "action": "Reconciling",
        "eventTime": timestamp(precision="microseconds"),
        "reportingController": reporter,
        "reportingInstance": f"{reporter}-{socket.gethostname()}"[:128],
    }


def _repeat(api: Api, key: Key) -> None:
    if first := api.get(Event.kind, key):
        count = first.get("series", {}).get("count", 1) + 1
        series = {"count": count, "lastObservedTime": timestamp(precision="microseconds")}
        api.patch(Event.kind, key, {"series": series})
