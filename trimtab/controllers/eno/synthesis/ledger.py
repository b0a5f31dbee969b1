"""The one object through which slots are handed out, so that two schedulers cannot both do it.

A grant names a Composition and the resourceVersion at which it may be dispatched. The dispatch
carries that version as a precondition. So once the Composition has moved on and is not active,
the slot is free for certain, however late a paused scheduler wakes up.
"""

import json
from collections.abc import Iterable, Mapping

from pydantic import BaseModel, Field

from trimtab import ApiError, Context, Key, Ledger, TrimtabError
from trimtab.controllers.eno.lookup import look_up
from trimtab.controllers.eno.models import Composition

LEDGER = "eno-synthesis-slots"
_VOIDED = "trimtab/voided-grant"


class _Stored(BaseModel):
    grants: dict[str, str] = Field(default_factory=dict)
    after: str = ""
    """The ledger's version before this commit, which makes every commit a write."""


class Slots:
    """Read it before the Compositions that a decision rests on."""

    def __init__(self, ctx: Context, namespace: str) -> None:
        self._ctx = ctx
        self._ledger = Ledger(ctx, LEDGER, namespace=namespace)
        self._grants = _grants_in(self._ledger)

    def holders(self) -> dict[Key, Composition]:
        """Those whose dispatch is active, or may yet land."""
        found = filter(None, map(self._composition, self._grants))
        return {each.key: each for each in found if _is_active(each) or self._may_land(each)}

    def grant(self, holders: Iterable[Composition], chosen: Iterable[Composition]) -> None:
        """Raises `Conflict` if another scheduler has granted anything since the ledger was read."""
        grants = {each.key: self._grants.get(each.key, each.resource_version) for each in holders}
        self._commit(grants | {each.key: each.resource_version for each in chosen})

    def void(self, holder: Composition) -> None:
        """Free a slot whose dispatch never landed, by moving the Composition past its grant."""
        if _is_active(holder):
            return
        try:
            note = {_VOIDED: holder.resource_version}
            self._ctx.patch(holder, {"metadata": {"annotations": note}})
        except ApiError as error:
            if not is_refusal(error):
                raise
            # Nobody can write it. Should a dispatch land after all, it counts as active.
            self._commit({key: at for key, at in self._grants.items() if key != holder.key})

    def _commit(self, grants: Mapping[Key, str]) -> None:
        by_name = {str(key): version for key, version in grants.items()}
        self._ledger.commit(_Stored(grants=by_name, after=self._ledger.version), dumps=json.dumps)
        self._grants = grants

    def _composition(self, key: Key) -> Composition | None:
        cached = look_up(self._ctx, Composition, key)
        if cached and _order(cached.resource_version) >= _order(self._grants[key]):
            return cached
        return look_up(self._ctx, Composition, key, live=True)

    def _may_land(self, composition: Composition) -> bool:
        return composition.resource_version == self._grants[composition.key]


def is_refusal(error: ApiError) -> bool:
    """By a policy, or by a webhook that cannot be called."""
    return error.status in (400, 403, 404, 413, 422) or "calling webhook" in str(error)


def _is_active(composition: Composition) -> bool:
    return composition.active is not None and composition.is_managed


def _order(version: str) -> tuple[int, str]:
    return len(version), version


def _grants_in(ledger: Ledger) -> Mapping[Key, str]:
    """One that someone has spoiled counts as empty: active Compositions are counted anyway."""
    try:
        return {Key.parse(key): version for key, version in ledger.read(_Stored).grants.items()}
    except TrimtabError:
        return {}
