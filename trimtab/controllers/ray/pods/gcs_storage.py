"""What a head needs to keep the GCS's state in RocksDB, on a volume."""

from collections.abc import Iterator

from trimtab import Fault, is_dns_subdomain, parse_quantity
from trimtab.controllers.ray.models.cluster import ClusterSpec, RayCluster
from trimtab.controllers.ray.models.options import EmbeddedStorage
from trimtab.controllers.ray.pods.containers import mount, taken_by_user
from trimtab.kinds import Container, PodSpec, Volume, VolumeMount

_VOLUME, _FOLDER = "gcs-storage", "/data/gcs"
VARIABLES = {"RAY_gcs_storage": "rocksdb", "RAY_gcs_storage_path": _FOLDER}

_OF_REDIS = ("redisAddress", "redisUsername", "redisPassword", "externalStorageNamespace")
_ACCESS_MODES = {"ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany", "ReadOnlyMany"}
_SET_BY_US = "cannot be set, because the rocksdb backend sets it"


def claim_name(cluster: RayCluster, storage: EmbeddedStorage) -> str:
    return storage.claim_name or f"{cluster.name}-gcs-pvc"


def add_volume(pod: PodSpec, ray: Container, cluster: RayCluster, storage: EmbeddedStorage) -> None:
    volume: Volume = {
        "name": _VOLUME,
        "persistentVolumeClaim": {"claimName": claim_name(cluster, storage)},
    }
    mount(pod, ray, volume, _mount(storage))


def faults(spec: ClusterSpec, path: str) -> Iterator[Fault]:
    options, storage = spec.gcs_fault_tolerance_options, spec.embedded_storage
    if options is None or storage is None:
        return
    at, head = f"{path}.gcsFaultToleranceOptions", f"{path}.headGroupSpec.template.spec"
    for field, value in options.to_json().items():
        if field in _OF_REDIS and value != "":
            yield Fault(f"{at}.{field}", "is not for the rocksdb backend")
    yield from _claim_faults(storage, f"{at}.storage")
    for field in taken_by_user(spec.head.ray, VARIABLES, _mount(storage)):
        yield Fault(f"{head}.containers[0].{field}", _SET_BY_US)
    if any(each.name == _VOLUME for each in spec.head.template.spec.volumes):
        yield Fault(f"{head}.volumes.{_VOLUME}", _SET_BY_US)


def _claim_faults(storage: EmbeddedStorage, at: str) -> Iterator[Fault]:
    has_size, has_class = storage.size is not None, storage.storage_class_name is not None
    if storage.claim_name and (has_size or has_class or storage.access_modes):
        yield Fault(f"{at}.claimName", "cannot be set beside size, storageClassName or accessModes")
    if storage.claim_name and not is_dns_subdomain(storage.claim_name):
        yield Fault(f"{at}.claimName", "must be the name of a PersistentVolumeClaim")
    if has_size and (parse_quantity(storage.size) or 0) <= 0:
        yield Fault(f"{at}.size", "must be a positive quantity, such as 1Gi")
    if not _ACCESS_MODES.issuperset(storage.access_modes):
        yield Fault(f"{at}.accessModes", f"must be among {', '.join(sorted(_ACCESS_MODES))}")


def _mount(storage: EmbeddedStorage) -> VolumeMount:
    whole: VolumeMount = {"name": _VOLUME, "mountPath": _FOLDER}
    return whole | {"subPath": storage.sub_path} if storage.sub_path else whole
