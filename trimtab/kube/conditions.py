"""Status conditions."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from trimtab.kube.models import Model


class Condition(Model):
    """One aspect of an object's state."""

    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str
    last_transition_time: datetime | None = None
    observed_generation: int | None = None


def with_condition(
    conditions: Sequence[Condition], new: Condition, now: datetime
) -> list[Condition]:
    """`conditions` with `new` in place of its type. The transition time moves with the status."""
    old = next((each for each in conditions if each.type == new.type), None)
    since = old.last_transition_time if old and old.status == new.status else None
    stamped = new.model_copy(update={"last_transition_time": since or now.replace(microsecond=0)})
    if old is None:
        return [*conditions, stamped]
    return [stamped if each is old else each for each in conditions]


def timestamp(moment: datetime | None = None, precision: str = "seconds") -> str:
    """A time as the API server writes it; now, unless one is given."""
    moment = (moment or datetime.now(UTC)).astimezone(UTC)
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")
