"""Specs that use the gated features, and the parts that cert-manager and a provisioner play."""

from contextlib import suppress

from tests.ray.driver import name_of
from trimtab import AlreadyExists, Conflict, NotFound, Secret
from trimtab.controllers.ray.kinds import Certificate
from trimtab.controllers.ray.settings import Gate
from trimtab.kinds import PersistentVolume
from trimtab.testing import eventually

ALPHA = Gate.NETWORK_POLICY, Gate.MTLS, Gate.EMBEDDED_STORAGE, Gate.HISTORY_SERVER
BETA = Gate.STATUS_CONDITIONS, Gate.MULTI_HOST_INDEXING
ALPHA_ON = {"feature_gates": {gate.value: True for gate in ALPHA}}
BETA_OFF = {"feature_gates": {gate.value: False for gate in BETA}}

KUBERNETES_TOKENS = {
    "rayVersion": "2.55.0",
    "authOptions": {"mode": "token", "enableK8sTokenAuth": True},
}
TLS = {"tlsOptions": {"enabled": True}}
DNS = {"to": [{"namespaceSelector": {}}], "ports": [{"port": 53, "protocol": "UDP"}, {"port": 53}]}
SCRAPING = {"from": [{"podSelector": {"matchLabels": {"app": "scraper"}}}]}


def closed(**options):
    return {"networkPolicy": options}


def rocksdb(**storage):
    options = {"backend": "rocksdb"} | ({"storage": storage} if storage else {})
    return {"gcsFaultToleranceOptions": options}


def collected(env=None, **options):
    env = {"STORAGE_BACKEND": "s3", "S3_REGION": "north"} if env is None else env
    listed = [{"name": name, "value": value} for name, value in env.items()]
    given = {"image": "example.invalid/collector", "env": listed} | options
    return {"historyServerOptions": {"collectorOptions": given}}


def issue(cluster, **status):
    """One round of cert-manager's work in this namespace. Returns whether it found none to do."""
    listed = cluster.list(Certificate)
    due = [each for each in listed if status or not _is_issued(each)]
    for each in due:
        with suppress(AlreadyExists):
            cluster.create(_secret_for(each))
        with suppress(Conflict):
            _mark_issued(cluster, each, status)
    return bool(listed) and not due


def issue_until(cluster, condition):
    return eventually(lambda: issue(cluster) and condition())


def await_certified(ray, pods):
    """Play cert-manager until the cluster has so many pods, and the certificates name just them."""

    def are_named():
        found = ray.pods()
        leaves = (f"ray-{each}-cert-{ray.name}" for each in ("head", "worker"))
        specs = [ray.cluster.get(Certificate, name)["spec"] for name in leaves]
        named = {address for spec in specs for address in spec["ipAddresses"]} - {"127.0.0.1"}
        return len(found) == pods and named == {pod["status"].get("podIP") for pod in found}

    issue_until(ray.cluster, are_named)
    issue_until(ray.cluster, lambda: ray.status.get("state") == "ready")


def provision(cluster, claim):
    """Make a volume for the claim of this name, which need not exist yet."""
    spec = {
        "accessModes": ["ReadWriteOnce", "ReadWriteMany"],
        "capacity": {"storage": "1Ti"},
        "csi": {"driver": "example.invalid", "volumeHandle": claim},
        "claimRef": {"namespace": cluster.namespace, "name": claim},
    }
    cluster.create(PersistentVolume(metadata={"name": f"{cluster.namespace}-{claim}"}, spec=spec))


def _is_issued(certificate):
    conditions = certificate.get("status", {}).get("conditions", [])
    return any(c["observedGeneration"] == certificate["metadata"]["generation"] for c in conditions)


def _secret_for(certificate):
    marks = {"cert-manager.io/certificate-name": name_of(certificate)}
    return Secret(
        metadata={"name": certificate["spec"]["secretName"], "annotations": marks},
        stringData=dict.fromkeys(("tls.crt", "tls.key", "ca.crt"), "not a real one"),
    )


def _mark_issued(cluster, certificate, status):
    name, metadata = name_of(certificate), certificate["metadata"]

    def patch(generation):
        ready = {"type": "Ready", "status": "True", "observedGeneration": generation}
        guard = {"resourceVersion": metadata["resourceVersion"]}
        return {"metadata": guard, "status": {"conditions": [ready], **status}}

    try:
        cluster.patch(Certificate, name, patch(metadata["generation"]), "status")
    except NotFound:  # A stand-in CRD has no status subresource, so this write is a generation.
        cluster.patch(Certificate, name, patch(metadata["generation"] + 1))
