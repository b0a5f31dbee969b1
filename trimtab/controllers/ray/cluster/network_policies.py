"""The NetworkPolicies that shut a cluster's pods off from all but each other. All pure."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from trimtab import Fault, Pod, as_json, is_dns_label, same_meaning
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster.health import is_head
from trimtab.controllers.ray.models.cluster import ClusterSpec, RayCluster
from trimtab.controllers.ray.models.job import K8S_JOB, RayJob
from trimtab.controllers.ray.models.options import NetworkOptions, NetworkRules, TrafficRule
from trimtab.controllers.ray.networking import dashboard_port_on
from trimtab.controllers.ray.ports import DASHBOARD_PORT, SERVE_PORT, port_in
from trimtab.kinds import (
    NetworkPolicy,
    NetworkPolicyIngressRule,
    NetworkPolicyPeer,
    NetworkPolicySpec,
)


def wanted(
    cluster: RayCluster, pods: Sequence[Pod], callers: NetworkPolicyPeer | None
) -> list[NetworkPolicy]:
    """`callers` are Trimtab's workers. A group that left the spec is closed while it has pods."""
    options = cluster.spec.network_policy
    if options is None:
        return []
    policies = [_policy(cluster, options, None, options.head, _to_head(cluster, callers))]
    groups = [group.group_name for group in cluster.spec.worker_group_specs]
    groups += (pod.labels.get(keys.GROUP, "") for pod in pods if not is_head(pod))
    overrides = {each.group_name: each for each in options.worker_groups}
    for name in filter(is_dns_label, dict.fromkeys(groups)):
        policies.append(_policy(cluster, options, name, overrides.get(name, options.worker), []))
    return policies


def fits(live: NetworkPolicy, policy: NetworkPolicy) -> bool:
    is_labelled = policy.labels.items() <= live.labels.items()
    return is_labelled and same_meaning(live.spec, policy.spec, NetworkPolicySpec)


def faults(spec: ClusterSpec, path: str) -> Iterator[Fault]:
    options, at = spec.network_policy, f"{path}.networkPolicy"
    if options is None:
        return
    names = [group.group_name for group in spec.worker_group_specs]
    for position, name in enumerate(names):
        if not is_dns_label(name):
            problem = "must be a DNS label, since a NetworkPolicy is named after it"
            yield Fault(f"{path}.workerGroupSpecs[{position}].groupName", problem)
    for name, count in Counter(each.group_name for each in options.worker_groups).items():
        if count > 1 or name not in names:
            problem = f"names {name!r} twice" if count > 1 else f"no worker group is named {name!r}"
            yield Fault(f"{at}.workerGroups", problem)
    by_place: dict[str, NetworkRules] = {"head": options.head, "worker": options.worker}
    by_place |= {f"workerGroups[{n}]": each for n, each in enumerate(options.worker_groups)}
    needless = f"cannot be set, because {options.mode} leaves that direction open"
    for place, rules in by_place.items():
        if rules.ingress_rules and not options.closes_ingress:
            yield Fault(f"{at}.{place}.ingressRules", needless)
        if rules.egress_rules and not options.closes_egress:
            yield Fault(f"{at}.{place}.egressRules", needless)


def _policy(
    cluster: RayCluster,
    options: NetworkOptions,
    group: str | None,
    rules: NetworkRules,
    guests: Sequence[NetworkPolicyIngressRule],
) -> NetworkPolicy:
    """Without a `group`, the head's."""
    members = {keys.CLUSTER: cluster.name}
    peer: NetworkPolicyPeer = {"podSelector": {"matchLabels": members}}
    role = (
        {keys.NODE_TYPE: keys.WORKER, keys.GROUP: group} if group else {keys.NODE_TYPE: keys.HEAD}
    )
    spec: NetworkPolicySpec = {"podSelector": {"matchLabels": members | role}, "policyTypes": []}
    if options.closes_ingress:
        spec["policyTypes"].append("Ingress")
        spec["ingress"] = [{"from": [peer]}, *guests, *map(_as_stored, rules.ingress_rules)]
    if options.closes_egress:
        spec["policyTypes"].append("Egress")
        spec["egress"] = [{"to": [peer]}, *map(_as_stored, rules.egress_rules)]
    return NetworkPolicy(
        metadata={
            "name": f"{cluster.name}-workers-{group}" if group else f"{cluster.name}-head",
            "labels": members | {keys.GROUP: group or keys.HEAD_GROUP} | keys.APP,
        },
        spec=spec,
    )


def _to_head(
    cluster: RayCluster, callers: NetworkPolicyPeer | None
) -> list[NetworkPolicyIngressRule]:
    head, rules = cluster.spec.head, []
    if job := _submitting_job(cluster):
        labels = {keys.ORIGIN_NAME: job, keys.ORIGIN_KIND: RayJob.kind.name}
        port = port_in(head.ray_start_params, "dashboard-port", DASHBOARD_PORT)
        rules.append(_admitting({"podSelector": {"matchLabels": labels}}, [port]))
    if callers:
        ports = [dashboard_port_on(Pod(spec=as_json(head.template.spec)), cluster.spec)]
        if cluster.origin_kind == "RayService":
            ports.append(head.ray.port("serve", SERVE_PORT))
        rules.append(_admitting(callers, ports))
    return rules


def _submitting_job(cluster: RayCluster) -> str | None:
    """The name of the RayJob that owns it, if that submits from a pod of its own."""
    if cluster.labels.get(keys.SUBMISSION_MODE) != K8S_JOB or not cluster.is_controlled_by(RayJob):
        return None
    references = cluster.metadata["ownerReferences"]
    return next(str(each["name"]) for each in references if each["uid"] == cluster.owner_uid)


def _admitting(peer: NetworkPolicyPeer, ports: Sequence[int]) -> NetworkPolicyIngressRule:
    return {"from": [peer], "ports": [{"protocol": "TCP", "port": port} for port in ports]}


def _as_stored(rule: TrafficRule) -> Any:
    """With the API server's default, so that it compares equal."""
    ports = [port.to_json() | {"protocol": port.protocol} for port in rule.ports]
    return rule.to_json() | ({"ports": ports} if ports else {})
