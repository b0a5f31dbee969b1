"""Writes the claim for a cluster's embedded GCS storage. It is never resized or deleted."""

from trimtab import AlreadyExists, Conflict, Context, PersistentVolumeClaim
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster import claims
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.ownership import taken
from trimtab.controllers.ray.pods.gcs_storage import claim_name
from trimtab.controllers.ray.writes import Writes

_FAILED = "FailedToCreatePVC"


def retain(cluster: RayCluster, ctx: Context) -> None:
    """A step of its own, so that no failure leaves a claim to be deleted against the spec."""
    storage = cluster.spec.embedded_storage
    if storage and (storage.claim_name or storage.deletion_policy == "Retain"):
        claim = ctx.get(PersistentVolumeClaim, claim_name(cluster, storage))
        if claim and claim.owner_uid == cluster.uid:
            ctx.patch(claim, claims.owners(claim, cluster, owned=False))


def provide(cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    storage = cluster.spec.embedded_storage
    if storage is None:
        return
    live = ctx.get(PersistentVolumeClaim, claim_name(cluster, storage))
    if storage.claim_name:
        if live is None:
            note = f"The head waits for PersistentVolumeClaim {storage.claim_name} to be created"
            writes.warn_throttled(_FAILED, note)
        return
    wanted, owned = claims.wanted(cluster, storage), storage.deletion_policy != "Retain"
    if live is None:
        ctx.author(cluster)
        ctx.confirm_wanted()
        with writes.reported("Create", "PVC", [wanted.name]):
            ctx.create(wanted, owned=owned)
        return
    if live.owner_uid not in (None, cluster.uid):
        if live.is_leftover_of(cluster):
            raise Conflict(f"the former PersistentVolumeClaim {live.name} has yet to be collected")
        writes.warn_throttled(_FAILED, taken(live, cluster))
        raise AlreadyExists(taken(live, cluster), 409)
    if owned and live.owner_uid is None:
        _adopt(live, cluster, writes, ctx)
    if fields := ", ".join(claims.differences(live, wanted)):
        note = f"PersistentVolumeClaim {live.name} already exists, and keeps its {fields}"
        writes.warn_throttled(_FAILED, note)


def _adopt(claim: PersistentVolumeClaim, cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    """Any pod may mount it, but to own it is to delete it in the end."""
    was_retained = claim.labels.get(keys.CLUSTER) == cluster.name
    if was_retained and _may_delete(claim, cluster, ctx):
        ctx.confirm_wanted()
        ctx.patch(claim, claims.owners(claim, cluster, owned=True))
        return
    why = "the cluster's author may not delete it" if was_retained else "someone else made it"
    note = f"PersistentVolumeClaim {claim.name} is used, but will outlast the cluster: {why}"
    writes.warn_throttled("FailedToAdoptPVC", note)


def _may_delete(claim: PersistentVolumeClaim, cluster: RayCluster, ctx: Context) -> bool:
    return ctx.is_approved(cluster) and ctx.author(cluster).may(
        "delete", PersistentVolumeClaim, namespace=claim.namespace, name=claim.name
    )
