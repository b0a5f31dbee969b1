"""What a spec asks for beyond running pods, which its author must be allowed to make alone."""

from collections.abc import Iterator, Mapping
from typing import Any

from trimtab import JSON, Denied, Reader, Resource, Review, canonical, merged
from trimtab.controllers.ray import idleness
from trimtab.controllers.ray.kinds import Certificate, Issuer, Route, is_served
from trimtab.controllers.ray.models import RayCluster, RayJob, RayService
from trimtab.controllers.ray.models.cluster import ClusterSpec
from trimtab.controllers.ray.models.templates import ServiceTemplate
from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import Ingress, NetworkPolicy

RayObject = RayCluster | RayJob | RayService

_AUTOSCALER, _INGRESS = "enableInTreeAutoscaling", "enableIngress"
_HEAD_SERVICE, _SERVE_SERVICE = "headService", "serveService"
_GATEWAY = "upgradeStrategy"
_POLICY, _TLS, _STORAGE = "networkPolicy", "tlsOptions", "gcsFaultToleranceOptions.storage"
_CREATES = {
    _POLICY: [NetworkPolicy.kind.resource],
    _TLS: [Issuer.kind.resource, Certificate.kind.resource],
    _STORAGE: ["persistentvolumeclaims"],
    _GATEWAY: ["gateways.gateway.networking.k8s.io", "httproutes.gateway.networking.k8s.io"],
}
_ADDRESSES = ("type", "externalIPs", "externalName", "loadBalancerIP")
# Tools rewrite these on live objects, and no ingress controller reads them.
_BOOKKEEPING = ("ray.io/", "trimtab/", "kubectl.kubernetes.io/", "kueue.x-k8s.io/")


def is_exposed(service: Mapping[str, object]) -> bool:
    """Whether a Service with this spec takes an address or a port outside the cluster's own."""
    return (service.get("type") or "ClusterIP") != "ClusterIP" or bool(service.get("externalIPs"))


def asked_by(obj: RayObject) -> JSON | None:
    """Stored signatures cover this, so it must stay the same for the same object."""
    asked = _asked_for_cluster(obj)
    if isinstance(obj, RayService) and obj.spec.serve_service:
        asked |= _exposure(_SERVE_SERVICE, obj.spec.serve_service, None, {})
    if isinstance(obj, RayService) and obj.spec.is_incremental:
        asked[_GATEWAY] = {"gatewayClassName": obj.spec.gateway_class}
    if isinstance(obj, RayCluster) and idleness.action_of(obj) == idleness.DELETE:
        asked[idleness.ACTION] = {"after": obj.annotations.get(idleness.TIMEOUT, "")}
    return asked or None


def described(obj: RayObject) -> str:
    return ", ".join(asked_by(obj) or ())


def check(obj: RayObject, review: Review[Any]) -> None:
    lacking = [
        f"{field} needs the right to {verb} {resource}"
        for field in asked_by(obj) or ()
        for verb, resource in _rights_for(field, review)
        if not review.author.may(verb, resource, namespace=obj.namespace)
    ]
    if lacking:
        who = f"{review.author.name} lacks rights in namespace {obj.namespace}"
        raise Denied(f"{who}: {'; '.join(lacking)}")


def origin_of(cluster: RayCluster, reader: Reader) -> Resource | None:
    """The job or service that made it. A reference is anyone's text, so the owner must agree."""
    references = cluster.metadata.get("ownerReferences") or []
    name = next((each["name"] for each in references if each["uid"] == cluster.owner_uid), None)
    owner: RayJob | RayService | None = None
    claimed: list[str | None] = []
    if name and cluster.origin_kind == "RayJob" and (job := reader.get(RayJob, name)):
        owner, claimed = job, [job.status.ray_cluster_name]
    if name and cluster.origin_kind == "RayService" and (service := reader.get(RayService, name)):
        owner, claimed = service, service.status.cluster_names
    if owner is None or owner.uid != cluster.owner_uid or cluster.name not in claimed:
        return None
    return owner if _asked_for_cluster(owner) == _asked_for_cluster(cluster) else None


def _rights_for(field: str, reader: Reader) -> Iterator[tuple[str, str]]:
    if field == _AUTOSCALER:
        # Whoever may patch a pod may replace its image, which is more than resizing it.
        yield from ((verb, "pods") for verb in ("get", "list", "watch", "patch"))
        yield from ((verb, RayCluster.kind.resource) for verb in ("get", "patch"))
    elif field == _INGRESS:
        by_route = not reader.settings(RaySettings).ingress_on_openshift and is_served(
            Route, reader
        )
        yield "create", (Route if by_route else Ingress).kind.resource
    elif field == idleness.ACTION:
        yield "delete", RayCluster.kind.resource
    else:
        yield from (("create", resource) for resource in _CREATES.get(field, ["services"]))


def _asked_for_cluster(obj: RayObject) -> JSON:
    spec = _cluster_spec(obj)
    if spec is None:
        return {}
    head, asked = spec.head, JSON()
    if spec.autoscaled:
        asked[_AUTOSCALER] = {"account": head.template.spec.service_account_name or ""}
    if head.enable_ingress:
        passed_on = {k: v for k, v in obj.annotations.items() if not k.startswith(_BOOKKEEPING)}
        asked[_INGRESS] = _given(canonical(head.ingress_options) | {"annotations": passed_on})
    if spec.network_policy:
        asked[_POLICY] = canonical(spec.network_policy)
    if spec.uses_tls:
        asked[_TLS] = True
    if (storage := spec.embedded_storage) and not storage.claim_name:
        asked[_STORAGE] = merged(canonical(storage), {"subPath": None})
    given = head.head_service or ServiceTemplate()
    # Other Services take this type if they name none.
    by_type = _exposure("serviceType", ServiceTemplate(), head.service_type, {})
    annotations = spec.head_service_annotations
    return asked | by_type | _exposure(_HEAD_SERVICE, given, head.service_type, annotations)


def _cluster_spec(obj: RayObject) -> ClusterSpec | None:
    if isinstance(obj, RayJob):
        return None if obj.borrows_cluster else obj.spec.ray_cluster_spec
    return obj.spec.ray_cluster_config if isinstance(obj, RayService) else obj.spec


def _exposure(
    field: str, given: ServiceTemplate, type: str | None, annotations: Mapping[str, str]
) -> JSON:
    spec = given.spec.to_json() | {"type": given.spec.type or type}
    if not is_exposed(spec):
        return {}
    metadata = {"name": given.metadata.name, "annotations": given.metadata.annotations}
    addresses = {name: spec.get(name) for name in _ADDRESSES}
    return {field: _given(addresses | metadata | {"added": dict(annotations)})}


def _given(fields: JSON) -> JSON:
    """Clients written in Go add and drop empty fields, which is no edit."""
    return {name: value for name, value in fields.items() if value}
