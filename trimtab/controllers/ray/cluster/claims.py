"""The claim for a cluster's embedded GCS storage. All pure."""

from collections.abc import Iterator

from trimtab import JSON, PersistentVolumeClaim, parse_quantity
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.models.options import EmbeddedStorage
from trimtab.controllers.ray.pods.gcs_storage import claim_name
from trimtab.kinds import ObjectMeta, PersistentVolumeClaimSpec


def wanted(cluster: RayCluster, storage: EmbeddedStorage) -> PersistentVolumeClaim:
    spec: PersistentVolumeClaimSpec = {
        "accessModes": storage.access_modes or ["ReadWriteOnce"],
        "resources": {"requests": {"storage": storage.size or "1Gi"}},
    }
    if storage.storage_class_name is not None:
        spec["storageClassName"] = storage.storage_class_name
    metadata: ObjectMeta = {
        "name": claim_name(cluster, storage),
        "labels": {keys.CLUSTER: cluster.name},
    }
    return PersistentVolumeClaim(metadata=metadata, spec=spec)


def differences(live: PersistentVolumeClaim, claim: PersistentVolumeClaim) -> Iterator[str]:
    """The fields of `storage` that the live claim does not follow."""
    sizes = (each.spec["resources"]["requests"]["storage"] for each in (live, claim))
    if len(set(map(parse_quantity, sizes))) > 1:
        yield "size"
    had = live.spec.get("storageClassName")
    if claim.spec.get("storageClassName", had) != had:
        yield "storageClassName"
    if set(live.spec["accessModes"]) != set(claim.spec["accessModes"]):
        yield "accessModes"


def owners(claim: PersistentVolumeClaim, cluster: RayCluster, *, owned: bool) -> JSON:
    """A patch after which the claim goes with the cluster, or outlasts it."""
    listed = claim.metadata.get("ownerReferences") or []
    references = [each for each in listed if each["uid"] != cluster.uid]
    if owned:
        kind = {"apiVersion": cluster.kind.api_version, "kind": cluster.kind.name}
        identity = kind | {"name": cluster.name, "uid": cluster.uid}
        references.append(identity | {"controller": True, "blockOwnerDeletion": True})
    return {"metadata": {"ownerReferences": references or None}}
