"""The ledger's entries: admissions and evictions that are decided, and may not be written yet.

An order is about one episode of a wrapper, which ends for good when the order is carried out or the
spec changes. So any worker may carry it out, and it never needs to be crossed off.
"""

from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import BaseModel

from trimtab.controllers.codeflare.ledger import Entries
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.status import admitted_at

Action = Literal["admit", "evict"]


class Order(BaseModel, frozen=True):
    action: Action
    uid: str
    generation: int
    last_admitted: float

    @classmethod
    def to(cls, action: Action, wrapper: AppWrapper) -> "Order":
        return cls(
            action=action,
            uid=wrapper.uid,
            generation=wrapper.generation,
            last_admitted=admitted_at(wrapper.status),
        )

    def is_owed_to(self, wrapper: AppWrapper) -> bool:
        if admitted_at(wrapper.status) != self.last_admitted:
            return False
        if self.action == "evict":
            return wrapper.admitted
        return wrapper.waiting and wrapper.generation == self.generation


Orders = Entries[Order]


def still_owed(orders: Iterable[Order], by_uid: Mapping[str, AppWrapper]) -> list[Order]:
    return [each for each in orders if each.uid in by_uid and each.is_owed_to(by_uid[each.uid])]
