"""Whether a resource passes its readiness checks, and since when."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from trimtab import JSON
from trimtab.controllers.eno.models import Composition
from trimtab.controllers.eno.portable.manifests import annotations_of, readiness_checks
from trimtab.controllers.eno.resources.expressions import evaluate
from trimtab.controllers.eno.status import whole_seconds


def ready_since(
    item: JSON, live: JSON | None, composition: Composition, now: datetime
) -> datetime | None:
    times: list[datetime] = []
    for expression in readiness_checks(annotations_of(item)).values():
        value = evaluate(expression or "", live, composition) if live else None
        condition = next(_true_conditions(value), None)
        if value is not True and condition is None:
            return None
        with suppress(ValueError, TypeError, LookupError, OverflowError):
            time = datetime.fromisoformat((condition or {})["lastTransitionTime"])
            times.append(time.astimezone(UTC))
    return whole_seconds(max(times, default=now))


def _true_conditions(value: Any) -> Iterator[JSON]:
    for each in value if isinstance(value, list) else ():
        is_condition = isinstance(each, dict) and None not in (each.get("type"), each.get("reason"))
        if is_condition and each.get("status") == "True":
            yield each
