"""The authentication of a cluster's new pods, which may depend on what `envFrom` brings."""

from collections.abc import Callable, Iterator, Sequence

from trimtab import JSON, ConfigMap, Context, NotFound, Pod, Secret
from trimtab.controllers.ray import auth
from trimtab.controllers.ray.cluster.health import is_head
from trimtab.controllers.ray.models.cluster import Group, RayCluster
from trimtab.kinds import EnvVar, EnvVarSource

AuthEnv = Callable[[Group], list[EnvVar]]
"""The variables to give the containers of a group."""

_SOURCES: dict[str, type[Secret | ConfigMap]] = {"configMapRef": ConfigMap, "secretRef": Secret}


def from_sources(cluster: RayCluster, pods: Sequence[Pod], ctx: Context) -> AuthEnv | None:
    """`None` unless `envFrom` sets what our default would override.

    A head that runs with our token keeps it, and its workers must have the same.
    """
    spec, default = cluster.spec, auth.variables(cluster)
    if spec.auth_options is not None or not default:
        return None
    if any(auth.of_head(pod) == default for pod in pods if is_head(pod) and not pod.terminating):
        return None
    groups = spec.head, *spec.worker_group_specs
    found = {id(group): _variables(group, cluster, ctx) for group in groups}
    if not any(found.values()):
        return None
    return lambda group: found[id(group)] or found[id(spec.head)]


def _variables(group: Group, cluster: RayCluster, ctx: Context) -> list[EnvVar]:
    """As references, which our other containers can be given too. The last source wins."""
    sources = group.ray.to_json().get("envFrom") or []
    named = (each for source in sources for each in _brought_by(source, cluster, ctx))
    return list({each["name"]: each for each in named}.values())


def _brought_by(source: JSON, cluster: RayCluster, ctx: Context) -> Iterator[EnvVar]:
    prefix = source.get("prefix") or ""
    if not (auth.PREFIX.startswith(prefix) or prefix.startswith(auth.PREFIX)):
        return
    for field, kind in _SOURCES.items():
        reference = source.get(field) or {}
        if not (name := reference.get("name")):
            continue
        found = ctx.get(kind, name)
        if found is None and not reference.get("optional"):
            note = f"envFrom names {kind.kind.name} {name}, which does not exist"
            ctx.event(cluster, "EnvironmentSourceNotFound", note, warning=True)
            raise NotFound(note, 404)
        for key in sorted(found.data if found else ()):
            if (prefix + key).startswith(auth.PREFIX):
                yield {"name": prefix + key, "valueFrom": _key_of(kind, name, key)}


def _key_of(kind: type[Secret | ConfigMap], name: str, key: str) -> EnvVarSource:
    if kind is Secret:
        return {"secretKeyRef": {"name": name, "key": key}}
    return {"configMapKeyRef": {"name": name, "key": key}}
