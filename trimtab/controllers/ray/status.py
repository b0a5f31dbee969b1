"""What the three kinds' statuses have in common."""

from datetime import datetime
from typing import Any, TypeVar

from trimtab import Condition, Model, Resource

ModelT = TypeVar("ModelT", bound=Model)


def condition(type: str, holds: bool, reason: str, message: str = "") -> Condition:
    return Condition(type=type, status="True" if holds else "False", reason=reason, message=message)


def changed(model: ModelT, **fields: Any) -> ModelT:
    return model.model_copy(update=fields)


def stamped(new: ModelT, old: ModelT, owner: Resource, now: datetime) -> ModelT:
    """The time and the generation move only with something else, so they cause no write."""
    if new.to_json() == old.to_json():
        return old
    moment = now.replace(microsecond=0)
    return changed(new, last_update_time=moment, observed_generation=owner.generation)
