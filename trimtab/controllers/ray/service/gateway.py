"""The Gateway, the HTTPRoute and the Services of an incremental upgrade. All pure."""

from collections.abc import Mapping

from trimtab import JSON, Service, View
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.models import RayCluster, RayService
from trimtab.controllers.ray.networking import serve_ports, serve_service_name
from trimtab.controllers.ray.service.kinds import Gateway, HTTPRoute
from trimtab.kinds import ObjectMeta, OwnerReference


def gateway(service: RayService) -> Gateway:
    listener = {"name": "http", "protocol": "HTTP", "port": 80}
    spec = {"gatewayClassName": service.spec.gateway_class, "listeners": [listener]}
    return Gateway(metadata={"name": f"{service.name}-gateway"}, spec=spec)


def route(service: RayService, backends: list[JSON]) -> HTTPRoute:
    everything = {"path": {"type": "PathPrefix", "value": "/"}}
    spec = {
        "parentRefs": [{"name": gateway(service).name, "namespace": service.namespace}],
        "rules": [{"matches": [everything], "backendRefs": backends}],
    }
    return HTTPRoute(metadata={"name": f"{service.name}-httproute"}, spec=spec)


def backend(target: Service, weight: int) -> JSON:
    ports = target.spec["ports"]
    port = next((each for each in ports if each.get("name") == "serve"), ports[0])["port"]
    return {"name": target.name, "namespace": target.namespace, "port": port, "weight": weight}


def cluster_service(cluster: RayCluster) -> Service:
    """It belongs to the cluster, so that it goes with it."""
    owner: OwnerReference = {
        "apiVersion": cluster.kind.api_version,
        "kind": cluster.kind.name,
        "name": cluster.name,
        "uid": cluster.uid,
        "controller": True,
        "blockOwnerDeletion": True,
    }
    labels = {keys.ORIGIN_KIND: RayService.kind.name, keys.SERVE: f"{cluster.name}-serve"}
    metadata: ObjectMeta = {
        "name": serve_service_name(cluster, None),
        "namespace": cluster.namespace,
        "labels": names.origin(cluster) | labels,
        "ownerReferences": [owner],
    }
    return Service(
        metadata=metadata,
        spec={
            "type": cluster.spec.head.service_type or "ClusterIP",
            "selector": {keys.CLUSTER: cluster.name, keys.SERVE: "true"},
            "ports": serve_ports(cluster.spec, None),
        },
    )


def weights(live: HTTPRoute | None, clusters: Mapping[str, RayCluster]) -> dict[str, int]:
    """By name, for those of the clusters that the route leads to."""
    rules = live.spec.get("rules") if live else None
    backends = (rules[0].get("backendRefs") if rules else None) or []
    listed = {each.get("name"): each.get("weight", 1) for each in backends}
    targets = {name: serve_service_name(each, None) for name, each in clusters.items()}
    return {name: listed[target] for name, target in targets.items() if target in listed}


def repair(live: View, wanted: View) -> JSON | None:
    """A patch. What the CRD adds by default is no difference, but a filter or a host name is."""
    is_filtered = any(rule.get("filters") for rule in live.spec.get("rules") or [])
    if live.spec.get("hostnames"):
        return {"spec": wanted.spec | {"hostnames": None}}
    return None if _contains(live.spec, wanted.spec) and not is_filtered else {"spec": wanted.spec}


def unreadiness(live: Gateway, attached: HTTPRoute | None) -> str:
    """Empty once the gateway's own controller says that it follows the route as it is now."""
    if not _hold(live.status, live, "Accepted", "Programmed"):
        return f"Waiting for Gateway {live.name} to be accepted and programmed"
    for parent in (attached.status.get("parents") or []) if attached else []:
        to = parent.get("parentRef", {})
        is_ours = (to.get("name"), to.get("namespace", live.namespace)) == (
            live.name,
            live.namespace,
        )
        if attached and is_ours and _hold(parent, attached, "Accepted", "ResolvedRefs"):
            return ""
    return f"Waiting for Gateway {live.name} to accept the HTTPRoute"


def _hold(status: JSON, of: View, *types: str) -> bool:
    true = {
        each.get("type")
        for each in status.get("conditions") or []
        if each.get("status") == "True"
        and each.get("observedGeneration", of.generation) == of.generation
    }
    return true.issuperset(types)


def _contains(live: object, wanted: object) -> bool:
    if isinstance(live, dict) and isinstance(wanted, dict):
        return all(_contains(live.get(name), value) for name, value in wanted.items())
    if isinstance(live, list) and isinstance(wanted, list):
        return len(live) == len(wanted) and all(map(_contains, live, wanted))
    return live == wanted
