"""What cert-manager is asked for: a CA for each cluster, and a certificate for each node type.

All pure.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from trimtab import JSON, Pod, Secret, View
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.kinds import Certificate, Issuer
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.pods.tls import secret_name
from trimtab.kinds import ObjectMeta

WARN_BEFORE_EXPIRY = timedelta(hours=24)
_FILES = ("tls.crt", "tls.key", "ca.crt")
_SUBJECTS = ("dnsNames", "ipAddresses")


def authority(cluster: RayCluster) -> tuple[Issuer, Certificate, Issuer]:
    """A cluster that takes another's name does not inherit its CA."""
    secret = f"{cluster.name}-ca-secret-{cluster.uid[:8]}"
    root = Issuer(metadata=_metadata(cluster, "selfsigned-issuer"), spec={"selfSigned": {}})
    certificate = Certificate(
        metadata=_metadata(cluster, "ca-certificate"),
        spec={
            "secretName": secret,
            "isCA": True,
            "commonName": f"ray-ca-{cluster.name}",
            "privateKey": {"algorithm": "RSA", "size": 4096},
            "usages": ["cert sign", "crl sign"],
            **_issued_by(root.name, days=3650, renewed_before=30),
        },
    )
    signer = Issuer(metadata=_metadata(cluster, "ca-issuer"), spec={"ca": {"secretName": secret}})
    return root, certificate, signer


def for_nodes(cluster: RayCluster, node_type: str, pods: Sequence[Pod], host: str) -> Certificate:
    """It names the address of each of those pods. `host` is the head's."""
    members = (pod for pod in pods if pod.labels.get(keys.NODE_TYPE) == node_type)
    addresses = {
        pod.status.get("podIP") for pod in members if not pod.terminating and not pod.finished
    }
    metadata = _metadata(cluster, f"{node_type}-certificate")
    return Certificate(
        metadata=metadata | {"name": f"ray-{node_type}-cert-{cluster.name}"},
        spec={
            "secretName": secret_name(cluster, node_type),
            "dnsNames": sorted(["localhost", host] if node_type == keys.HEAD else ["localhost"]),
            "ipAddresses": sorted(filter(None, {"127.0.0.1", *addresses})),
            "usages": ["digital signature", "key encipherment", "server auth", "client auth"],
            **_issued_by(f"ray-ca-issuer-{cluster.name}", days=90, renewed_before=15),
        },
    )


def new_subjects(live: Certificate, wanted: Certificate) -> JSON:
    """Nothing else is compared: each edit has the certificate issued again."""
    return {
        field: wanted.spec[field]
        for field in _SUBJECTS
        if field in wanted.spec and sorted(live.spec.get(field) or []) != wanted.spec[field]
    }


def is_issued(certificate: Certificate) -> bool:
    """For its present spec."""
    ready = {"type": "Ready", "status": "True", "observedGeneration": certificate.generation}
    return any(ready.items() <= each.items() for each in _status(certificate).get("conditions", []))


def expiry(certificate: Certificate) -> datetime | None:
    with suppress(TypeError, ValueError):
        moment = datetime.fromisoformat(_status(certificate).get("notAfter", ""))
        return moment if moment.tzinfo else None
    return None


def is_made_for(secret: Secret, certificate: Certificate) -> bool:
    return secret.annotations.get("cert-manager.io/certificate-name") == certificate.name


def lacking_files(secret: Secret | None) -> list[str]:
    return [name for name in _FILES if not (secret and secret.data.get(name))]


def _status(obj: View) -> JSON:
    return obj.to_json().get("status") or {}


def _metadata(cluster: RayCluster, component: str) -> ObjectMeta:
    labels = keys.APP | {"app.kubernetes.io/component": component, keys.CLUSTER: cluster.name}
    return {"name": f"ray-{component}-{cluster.name}", "labels": labels}


def _issued_by(issuer: str, *, days: int, renewed_before: int) -> JSON:
    return {
        "issuerRef": {"name": issuer, "kind": Issuer.kind.name, "group": Issuer.kind.group},
        "duration": f"{days * 24}h0m0s",
        "renewBefore": f"{renewed_before * 24}h0m0s",
    }
