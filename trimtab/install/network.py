"""Services, and the policies that say who may reach each pod."""

from collections.abc import Iterator, Sequence

from trimtab.config.schema import Config
from trimtab.install import redis
from trimtab.install.files import ports_of
from trimtab.install.labels import COMPONENT, labels_of, metadata_of
from trimtab.install.layout import STANDALONE, Component, Layout
from trimtab.install.roles import METRICS_LABEL
from trimtab.kube.builtin import NetworkPolicy, NetworkPolicySpec, Service, ServiceSpec
from trimtab.kube.codec import JSON
from trimtab.kube.merge_patch import merged
from trimtab.kube.objects import View

# A policy sees the port behind the Service, and OpenShift's DNS pods listen on 5353.
_DNS = {"ports": [{"protocol": p, "port": port} for port in (53, 5353) for p in ("UDP", "TCP")]}


def network(config: Config, layout: Layout, components: Sequence[Component]) -> Iterator[View]:
    """Policies add up: the first shuts every pod of ours, and each of the others opens a port."""
    ports = ports_of(config)
    yield _policy(config, "default", {"matchLabels": labels_of(config)}, ingress=[])
    flower = next(each for each in components if each.runs("flower"))
    yield _service(config, "flower", ports["flower"], {"selector": labels_of(config, flower.name)})

    if any(each.runs("webhook") for each in components):
        # The port's name picks the pods, so both serve while a fleet replaces a single pod.
        service = _service(config, "webhook", 443, {"selector": labels_of(config)})
        service.metadata["name"] = config.webhook.service
        yield service
        # No selector can name the API server, which is often outside the cluster.
        servers = _pods(config, [STANDALONE, "webhook"])
        yield _policy(config, "webhook", servers, [_port(ports["webhook"])])

    if "metrics" in ports:
        scraped = labels_of(config) | METRICS_LABEL
        yield _service(
            config, "metrics", ports["metrics"], {"selector": scraped, "clusterIP": "None"}
        )
        any_pod: JSON = {"from": [{"namespaceSelector": {}}]}
        yield _policy(
            config, "metrics", {"matchLabels": scraped}, [any_pod | _port(ports["metrics"])]
        )

    if layout.has_redis_deployment:
        yield _service(config, "redis", redis.PORT)
        clients = _pods(config, [each.name for each in components if each.uses_redis])
        ingress = [{"from": [{"podSelector": clients}], **_port(redis.PORT)}]
        server = {"matchLabels": labels_of(config, "redis")}
        yield _policy(config, "redis", server, ingress, egress=[])
        egress = [{"to": [{"podSelector": _pods(config, ["redis"])}], **_port(redis.PORT)}, _DNS]
        yield _policy(config, "flower", {"matchLabels": labels_of(config, "flower")}, [], egress)


def _service(config: Config, part: str, port: int, spec: ServiceSpec | None = None) -> Service:
    labels = labels_of(config, part)
    common: ServiceSpec = {
        "selector": labels,
        "ports": [{"name": part, "port": port, "targetPort": part}],
    }
    return Service(
        metadata=metadata_of(config, part) | {"labels": labels},
        spec=common | (spec or {}),
    )


def _policy(
    config: Config, part: str, pods: JSON, ingress: list[JSON], egress: list[JSON] | None = None
) -> NetworkPolicy:
    # The API server drops an empty list, which a GitOps tool would then report as drift.
    rules = {name: each for name, each in (("ingress", ingress), ("egress", egress)) if each}
    types = ["Ingress"] if egress is None else ["Ingress", "Egress"]
    spec: NetworkPolicySpec = {"podSelector": {}, "policyTypes": types}
    return NetworkPolicy(
        metadata=metadata_of(config, part), spec=merged(spec, {"podSelector": pods, **rules})
    )


def _port(number: int) -> JSON:
    return {"ports": [{"protocol": "TCP", "port": number}]}


def _pods(config: Config, parts: list[str]) -> JSON:
    among = {"key": COMPONENT, "operator": "In", "values": parts}
    return {"matchLabels": labels_of(config), "matchExpressions": [among]}
