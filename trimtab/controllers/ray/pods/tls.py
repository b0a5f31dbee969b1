"""What a pod needs for mutual TLS between Ray's processes."""

from collections.abc import Iterator

from trimtab import Fault, Pod, merged
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models.cluster import ClusterSpec, Group, HeadGroup, RayCluster
from trimtab.controllers.ray.pods.containers import (
    Written,
    add_missing,
    fixed_size,
    from_fields,
    plain,
    taken_by_user,
)
from trimtab.kinds import Container, EnvVar, PodSpec, Volume, VolumeMount

_VOLUME, _FOLDER, _WAITER = "ray-tls", "/etc/ray/tls", "wait-for-tls-ip-san"
_VARIABLES = {
    "RAY_USE_TLS": "1",
    "RAY_TLS_SERVER_CERT": f"{_FOLDER}/tls.crt",
    "RAY_TLS_SERVER_KEY": f"{_FOLDER}/tls.key",
    "RAY_TLS_CA_CERT": f"{_FOLDER}/ca.crt",
}
# Peers dial a pod by its address, and Ray reads its certificate only once.
_AWAIT_ADDRESS = f"""\
if ! command -v openssl >/dev/null; then
  echo "mTLS needs openssl in Ray's image." >&2
  exit 1
fi
until openssl x509 -in {_FOLDER}/tls.crt -noout -checkip "$POD_IP" | grep -q "does match"; do
  echo "The certificate is not valid for $POD_IP yet."
  sleep 5
done
"""


def secret_name(cluster: RayCluster, node_type: str) -> str:
    return f"ray-{node_type}-secret-{cluster.name}"


def variables(spec: ClusterSpec) -> list[EnvVar]:
    return plain(_VARIABLES) if spec.uses_tls else []


def equip(container: Container) -> None:
    add_missing(container.setdefault("env", []), plain(_VARIABLES))
    add_missing(container.setdefault("volumeMounts", []), [_mount()])


def add_certificate(pod: PodSpec, cluster: RayCluster, group: Group) -> None:
    """The volume, and an init container that waits until the certificate names the pod."""
    node_type = keys.HEAD if isinstance(group, HeadGroup) else keys.WORKER
    volume: Volume = {"name": _VOLUME, "secret": {"secretName": secret_name(cluster, node_type)}}
    add_missing(pod.setdefault("volumes", []), [volume])
    waiter: Container = {
        "name": _WAITER,
        "command": ["sh", "-c"],
        "args": [_AWAIT_ADDRESS],
        "env": from_fields({"POD_IP": "status.podIP"}),
        "volumeMounts": [_mount()],
        "resources": fixed_size("50m", "64Mi"),
    }
    ray = group.ray.to_json()
    borrowed = {field: ray.get(field) for field in ("image", "imagePullPolicy", "securityContext")}
    if not _waits(pod):
        pod["initContainers"] = [merged(waiter, borrowed), *pod.get("initContainers", [])]


def do_without(pod: PodSpec) -> None:
    """For a copy of the head that is no Ray node, and may outlast the certificate."""
    if _waits(pod):
        pod["initContainers"] = [each for each in pod["initContainers"] if each["name"] != _WAITER]
        for volume in pod.get("volumes", []):
            if volume["name"] == _VOLUME and "secret" in volume:
                volume["secret"]["optional"] = True


def is_secured(pod: Pod) -> bool:
    return _waits(pod.spec)


def faults(spec: ClusterSpec, path: str) -> Iterator[Fault]:
    if not spec.uses_tls:
        return
    places: dict[str, Written] = {f"{path}.autoscalerOptions": spec.autoscaler_options}
    places |= {f"{at}.template.spec.containers[0]": each.ray for at, each in spec.groups_at(path)}
    for at, container in places.items():
        for field in taken_by_user(container, _VARIABLES, _mount()):
            yield Fault(f"{at}.{field}", "cannot be set, because tlsOptions sets it")


def _waits(pod: PodSpec) -> bool:
    return any(each["name"] == _WAITER for each in pod.get("initContainers", []))


def _mount() -> VolumeMount:
    return {"name": _VOLUME, "mountPath": _FOLDER, "readOnly": True}
