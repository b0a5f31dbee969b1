"""Services, and the way in from outside. All pure."""

from collections.abc import Mapping

from trimtab import Pod, Resource, Service, as_json, merged
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.kinds import Route
from trimtab.controllers.ray.models.cluster import ClusterSpec, RayCluster
from trimtab.controllers.ray.models.templates import ServiceTemplate
from trimtab.controllers.ray.ports import (
    DASHBOARD_PORT,
    GCS_PORT,
    METRICS_PORT,
    SERVE_PORT,
    port_in,
)
from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import (
    HTTPIngressPath,
    Ingress,
    IngressServiceBackend,
    IngressSpec,
    ObjectMeta,
    ServicePort,
    ServiceSpec,
)

_INGRESS_CLASS = "kubernetes.io/ingress.class"
_USUAL_PORTS = {
    "client": 10001,
    "dashboard": DASHBOARD_PORT,
    "gcs-server": GCS_PORT,
    "serve": SERVE_PORT,
}
_HEADLESS: ServiceSpec = {"clusterIP": "None", "publishNotReadyAddresses": True}


def head_service_name(cluster: RayCluster) -> str:
    given = cluster.spec.head.head_service
    return (given.metadata.name if given else None) or f"{cluster.name}-head-svc"


def head_host(cluster: RayCluster, settings: RaySettings) -> str:
    return f"{head_service_name(cluster)}.{cluster.namespace}.svc.{settings.cluster_domain}"


def dashboard_port(spec: ClusterSpec) -> int:
    named = (each["port"] for each in _head_ports(spec) if each.get("name") == "dashboard")
    return next(named, port_in(spec.head.ray_start_params, "dashboard-port", DASHBOARD_PORT))


def dashboard_port_on(head: Pod, spec: ClusterSpec) -> int:
    """The port of the pod to which the head's Service leads."""
    ports = (port for each in head.spec["containers"][::-1] for port in each.get("ports", []))
    named: dict[object, int] = {port.get("name"): port["containerPort"] for port in ports}
    theirs = spec.head.head_service.spec.ports if spec.head.head_service else []
    targets = (p.to_json().get("targetPort") or p.port for p in theirs if p.name == "dashboard")
    target = next(targets, "dashboard")
    usual = port_in(spec.head.ray_start_params, "dashboard-port", DASHBOARD_PORT)
    return target if isinstance(target, int) else named.get(str(target), usual)


def has_dashboard_address(cluster: RayCluster) -> bool:
    """Until the Service of that name is its own, the address may lead anywhere."""
    is_own = cluster.status.head.service_name == head_service_name(cluster)
    return is_own and bool(cluster.spec.head.template.spec.containers)


def dashboard_address(cluster: RayCluster, settings: RaySettings) -> str:
    return f"{head_host(cluster, settings)}:{dashboard_port(cluster.spec)}"


def head_service(cluster: RayCluster, settings: RaySettings) -> Service:
    head, fixed = cluster.spec.head, _head_labels(cluster)
    given = head.head_service or ServiceTemplate()
    metadata: ObjectMeta = {
        "name": head_service_name(cluster),
        "labels": given.metadata.labels | _head_selector(cluster) | fixed,
        "annotations": given.metadata.annotations | cluster.spec.head_service_annotations,
    }
    return Service(metadata=metadata, spec=_head_spec(cluster, settings))


def stable_head_service(owner: Resource, cluster: RayCluster, settings: RaySettings) -> Service:
    """Keeps its name while a job or a service moves from cluster to cluster."""
    given = cluster.spec.head.head_service or ServiceTemplate()
    metadata: ObjectMeta = {
        "name": f"{owner.name}-head-svc",
        "labels": names.origin(owner) | names.identity(owner.name, keys.HEAD),
        "annotations": given.metadata.annotations,
    }
    return Service(metadata=metadata, spec=_head_spec(cluster, settings))


def workers_service(cluster: RayCluster) -> Service:
    selector = {keys.CLUSTER: cluster.name, keys.NODE_TYPE: keys.WORKER}
    return Service(
        metadata={
            "name": f"{cluster.name}-headless",
            "labels": {keys.HEADLESS_SERVICE: cluster.name},
        },
        spec={"type": "ClusterIP", "selector": selector, **_HEADLESS},
    )


def serve_ports(spec: ClusterSpec, given: ServiceTemplate | None) -> list[ServicePort]:
    theirs: list[ServicePort] = as_json(given.spec.ports) if given else []
    by_name = {each.get("name"): each for each in theirs}
    return [
        by_name.get(name, {"name": name, "port": port})
        for name, port in _container_ports(spec).items()
        if name == "serve" or name.startswith("serve-")
    ] or theirs


def serve_service_name(owner: Resource, given: ServiceTemplate | None) -> str:
    return (given.metadata.name if given else None) or f"{owner.name}-serve-svc"


def serve_service(owner: Resource, cluster: RayCluster, given: ServiceTemplate | None) -> Service:
    """A RayService's selects only pods whose proxy is healthy, and a cluster's own selects all."""
    given = given or ServiceTemplate()
    metadata: ObjectMeta = {
        "name": serve_service_name(owner, given),
        "labels": given.metadata.labels | names.origin(owner) | {keys.SERVE: f"{owner.name}-serve"},
        "annotations": given.metadata.annotations,
    }
    spec: ServiceSpec = as_json(given.spec)
    spec |= {
        "type": given.spec.type or cluster.spec.head.service_type or "ClusterIP",
        "selector": {keys.CLUSTER: cluster.name}
        | ({} if owner is cluster else {keys.SERVE: "true"}),
        "ports": serve_ports(cluster.spec, given),
    }
    return Service(metadata=metadata, spec=spec)


def selected_cluster(service: Service) -> str | None:
    selector: Mapping[str, str] = service.spec.get("selector", {})
    return selector.get(keys.CLUSTER)


def ingress(cluster: RayCluster) -> Ingress:
    options = cluster.spec.head.ingress_options
    metadata = _ingress_metadata(cluster, names.short(f"{cluster.name}-head-ingress"))
    target: IngressServiceBackend = {
        "name": head_service_name(cluster),
        "port": {"number": dashboard_port(cluster.spec)},
    }
    path: HTTPIngressPath = {
        "path": options.path or "/",
        "pathType": options.path_type or "Prefix",
        "backend": {"service": target},
    }
    spec: IngressSpec = {"rules": [{"http": {"paths": [path]}}]}
    if options.host:
        spec["rules"][0]["host"] = options.host
    if options.tls:
        spec["tls"] = options.tls
    if ingress_class := metadata["annotations"].get(_INGRESS_CLASS):
        spec["ingressClassName"] = ingress_class
    return Ingress(metadata=merged(metadata, {"annotations": {_INGRESS_CLASS: None}}), spec=spec)


def route(cluster: RayCluster) -> Route:
    # OpenShift joins the name and the namespace into one label of a host name.
    room = max(51 - len(cluster.namespace), 1)
    name = names.short(f"{cluster.name}-head-route"[:room].rstrip("-"))
    spec = {
        "to": {"kind": "Service", "name": head_service_name(cluster), "weight": 100},
        "port": {"targetPort": dashboard_port(cluster.spec)},
        "wildcardPolicy": "None",
    }
    return Route(metadata=_ingress_metadata(cluster, name), spec=spec)


def _ingress_metadata(cluster: RayCluster, name: str) -> ObjectMeta:
    labels = keys.APP | _head_labels(cluster)
    del labels[keys.NODE_TYPE]
    return {"name": name, "labels": labels, "annotations": names.inherited(cluster.annotations)}


def _head_labels(cluster: RayCluster) -> dict[str, str]:
    return {keys.CLUSTER: cluster.name} | names.identity(cluster.name, keys.HEAD)


def _head_selector(cluster: RayCluster) -> dict[str, str]:
    """Follows the labels that a template may override."""
    head, usual = cluster.spec.head, keys.APP | _head_labels(cluster)
    on_pod = usual | head.template.metadata.labels | head.labels
    fixed = keys.CLUSTER, keys.NODE_TYPE
    return {name: usual[name] if name in fixed else on_pod[name] for name in usual}


def _head_spec(cluster: RayCluster, settings: RaySettings) -> ServiceSpec:
    head = cluster.spec.head
    spec: ServiceSpec = as_json(head.head_service.spec) if head.head_service else {}
    spec["type"] = spec.get("type") or head.service_type or "ClusterIP"
    if spec["type"] == "ClusterIP" and not (head.head_service or settings.head_cluster_ip):
        spec |= _HEADLESS
    return spec | {"selector": _head_selector(cluster), "ports": _head_ports(cluster.spec)}


def _head_ports(spec: ClusterSpec) -> list[ServicePort]:
    theirs = spec.head.head_service.spec.ports if spec.head.head_service else []
    ours: list[ServicePort] = [
        {"name": name, "port": port, "appProtocol": "tcp"}
        for name, port in _container_ports(spec).items()
        if not any(each.name == name or each.port == port for each in theirs)
    ]
    return [*as_json(theirs), *ours]


def _container_ports(spec: ClusterSpec) -> dict[str, int]:
    declared = {p.name or f"{p.container_port}-port": p.container_port for p in spec.head.ray.ports}
    return dict(sorted(({"metrics": METRICS_PORT} | (declared or _USUAL_PORTS)).items()))
