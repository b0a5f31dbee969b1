"""A pass as it is remembered. What could reveal an object's contents is sealed."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import orjson
from pydantic import BaseModel, ValidationError

from trimtab.engine.outcome import Outcome
from trimtab.kube.codec import JSON
from trimtab.store.seal import Seal

MAX_WRITES = 20
MAX_ERROR_LENGTH = 1000
_NOTABLE, _QUIET = b"!", b"."
_UNTOLD = {"error": "", "writes": (), "rewrote": ""}


class Start(NamedTuple):
    """How a pass began."""

    id: str = ""
    at: float = 0
    """Unix time, on Redis's clock."""
    cause: str = ""
    worker: str = ""
    waited: float = 0
    traceparent: str = ""


class Pass(BaseModel):
    id: str
    at: datetime
    cause: str
    worker: str
    result: str
    seconds: float | None = None
    """Unknown if the worker died."""
    reason: str = ""
    error: str = ""
    location: str = ""
    """Of the error in the author's code, as `file:line in function`."""
    rewrote: str = ""
    """In a hot loop, `KIND NS/NAME FIELD`."""
    write_count: int = 0
    writes: Sequence[JSON] = ()
    trace_id: str = ""


def entry(seal: Seal, place: str, start: Start, outcome: Outcome, seconds: float) -> bytes:
    plain = {
        "id": start.id,
        "at": start.at,
        "cause": start.cause,
        "worker": start.worker,
        "result": outcome.result,
        "seconds": round(seconds, 4),
        "reason": outcome.reason,
        "location": outcome.location,
        "write_count": len(outcome.writes),
        "trace_id": start.traceparent[3:35],
    }
    line = orjson.dumps({name: value for name, value in plain.items() if value != ""}) + b"\n"
    mark = _NOTABLE if outcome.wrote or outcome.failed else _QUIET
    if not (outcome.error or outcome.writes):
        return mark + line
    error = outcome.error[:MAX_ERROR_LENGTH].encode(errors="replace").decode()
    told = {"error": error, "writes": outcome.writes[:MAX_WRITES]}
    detail = orjson.dumps(told | {"rewrote": outcome.rewrote} if outcome.rewrote else told)
    return mark + line + seal.close(f"history:{place}:{start.id}", detail)


def parse(seal: Seal, place: str, stored: bytes) -> Pass | None:
    """Without the right key, a pass comes back without its writes and its error."""
    line, _, sealed = stored[1:].partition(b"\n")
    try:
        plain = Pass.model_validate_json(line)
    except ValidationError:
        return None
    detail = seal.open(f"history:{place}:{plain.id}", sealed)
    return plain.model_copy(update=_UNTOLD | (orjson.loads(detail) if detail else {}))
