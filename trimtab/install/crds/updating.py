"""Review a CRD against the cluster, and then make it exactly ours."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from trimtab.errors import AlreadyExists, ConfigError, Conflict
from trimtab.install.crds.losses import Change, Loss
from trimtab.install.crds.ownership import claim, is_ours
from trimtab.install.labels import MANAGER
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, clone
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merge_diff, merged
from trimtab.kube.structural.crds import client_of, converts, trusting
from trimtab.logs.escapes import printable

ATTEMPTS = 10
UNCHECKED = "has new rules that were not tried on stored objects"
_CRD = CustomResourceDefinition.kind
_SERVICE_PORT = 443


class Update(NamedTuple):
    """What installing one CRD would do."""

    wanted: JSON
    live: JSON | None
    is_kept: bool = False
    """It is someone else's."""
    losses: Sequence[Loss] = ()
    unchecked: Sequence[str] = ()

    @property
    def name(self) -> str:
        return Key.of(self.wanted).name

    @property
    def differs(self) -> bool:
        return self.live is None or self.live["spec"] != _spec_over(self.live, self.wanted)

    @property
    def ends_conversions(self) -> bool:
        return not self.is_kept and converts(self.live or {}) and not converts(self.wanted)

    def refuses(self, loss: Loss, allowed: Collection[str]) -> bool:
        return not (loss.can_be_allowed and self.name in allowed)


def review(api: Api, wanted: JSON) -> Update:
    """It only reads, and lists objects only if the change could harm one."""
    return _review(api, wanted, api.get(_CRD, Key.of(wanted)))


def _review(api: Api, wanted: JSON, live: JSON | None) -> Update:
    if live is None or not is_ours(live):
        return Update(wanted, live, is_kept=live is not None)
    change = Change(live, wanted)
    return Update(wanted, live, losses=change.losses(api), unchecked=change.unchecked())


def refuse_losses(updates: Sequence[Update], allowed: Collection[str]) -> None:
    """`allowed` names the CRDs whose objects may lose data."""
    if lines := [line for each in updates for line in _refusal(each, allowed)]:
        raise ConfigError(
            "\n".join(["a CRD cannot be updated without harm to its objects", *lines])
        )


def _refusal(update: Update, allowed: Collection[str]) -> Iterator[str]:
    refused = [each for each in update.losses if update.refuses(each, allowed)]
    yield from (printable(f"{update.name}: {each}") for each in refused)
    if any(each.can_be_allowed for each in refused):
        yield (
            "Correct those objects, or make this change in a new version with a conversion. "
            f"To go on regardless, give --allow-data-loss {update.name}"
        )


def dry_run_update(api: Api, update: Update) -> None:
    """Raises if the API server would refuse the update."""
    if update.live and not update.is_kept and update.differs:
        _patch(api, update.live, update.wanted, dry_run=True)


def carry_out(api: Api, update: Update, allowed: Collection[str]) -> Update:
    """Returns the update that was made: it is reviewed again if the CRD has changed meanwhile."""
    for _ in range(ATTEMPTS):
        live = api.get(_CRD, Key.of(update.wanted))
        if _basis(live) != _basis(update.live):
            update = _review(api, update.wanted, live)
            refuse_losses([update], allowed)
        with suppress(AlreadyExists, Conflict):
            if live is None:
                body = merged(update.wanted, {"metadata": claim(update.wanted)})
                api.create(_CRD, body, MANAGER)
            elif not update.is_kept:
                _patch(api, live, update.wanted)
            return update
    raise Conflict(f"someone else keeps changing the CRD {update.name}", 409)


def _basis(live: JSON | None) -> object:
    return live and (live["spec"], is_ours(live))


def _patch(api: Api, live: JSON, wanted: JSON, *, dry_run: bool = False) -> None:
    """Server-side apply would leave whatever someone added by hand."""
    ours = merged(live, {"metadata": claim(live)}) | {"spec": _spec_over(live, wanted)}
    if patch := merge_diff(live, ours):
        if not dry_run:
            guard = {"resourceVersion": live["metadata"]["resourceVersion"]}
            patch["metadata"] = patch.get("metadata", {}) | guard
        api.patch(_CRD, Key.of(live), patch, manager=MANAGER, dry_run=dry_run)


def _spec_over(live: JSON, wanted: JSON) -> JSON:
    """With the API server's defaults, and the bundle that the webhook server put in."""
    crd = clone(trusting(wanted, client_of(live).get("caBundle")))
    client_of(crd).get("service", {}).setdefault("port", _SERVICE_PORT)
    spec: JSON = {"conversion": {"strategy": "None"}} | crd["spec"]
    return spec
