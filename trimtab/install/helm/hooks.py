"""What `trimtab install` and `uninstall` do for stored objects, and Helm does not."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from trimtab.admission.conversion import converted_kinds
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, Conflict
from trimtab.install.conversions import (
    converted_by,
    refuse_stranding,
    refuse_unconvertible,
    retire_conversions,
)
from trimtab.install.crds import updating
from trimtab.install.labels import MANAGER
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key

_CRD = CustomResourceDefinition.kind


def before_change(
    api: Api, setup: Setup, crds: Sequence[JSON], allowed: Collection[str]
) -> Iterator[str]:
    """`crds` are those that Helm is about to write. The objects of `allowed` may lose data."""
    updates = [updating.review(api, each) for each in crds]
    for update in updates:
        if update.is_kept:
            raise ConfigError(
                f"nothing was changed: {update.name} is someone else's CRD, and Helm would "
                "overwrite it; upgrade with crds.install=false"
            )
    updating.refuse_losses(updates, allowed)
    for update in updates:
        updating.dry_run_update(api, update)
    yield from refuse_unconvertible(api, setup, allowed)

    served = {each.stored.kind.resource for each in converted_kinds(setup)}
    unserved = [each for each in converted_by(api, setup.config) if Key.of(each).name not in served]
    for name in sorted({Key.of(each).name for each in unserved} - {e.name for e in updates}):
        raise ConfigError(
            f"nothing was changed: {name} needs this webhook server, which would no longer convert "
            "it; change its spec.conversion first, or run `helm uninstall`, which does"
        )
    # Server-side apply would leave the CA bundle behind, and the API server would refuse that.
    yield from _retire(api, unserved)
    for update in updates:
        yield from (f"{update.name}, as allowed: {each}" for each in update.losses)
        if update.unchecked:
            yield f"{update.name} {updating.UNCHECKED}: {', '.join(update.unchecked)}"


def before_uninstall(api: Api, setup: Setup) -> Iterator[str]:
    yield from _retire(api, converted_by(api, setup.config))


def _retire(api: Api, crds: Sequence[JSON]) -> Iterator[str]:
    refuse_stranding(crds)
    yield from retire_conversions(api, crds)
    for crd in crds:
        _disown(api, Key.of(crd))


def _disown(api: Api, key: Key) -> None:
    """Or Helm's next server-side apply would conflict with what we changed."""
    while live := api.get(_CRD, key):
        metadata = live["metadata"]
        others = [each for each in metadata["managedFields"] if each["manager"] != MANAGER]
        patch = {"resourceVersion": metadata["resourceVersion"], "managedFields": others}
        with suppress(Conflict):
            api.patch(_CRD, key, {"metadata": patch})
            return
