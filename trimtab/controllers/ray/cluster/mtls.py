"""Writes a cluster's Issuers and Certificates, and says whether its pods may start."""

from collections.abc import Sequence
from typing import NamedTuple

from trimtab import AlreadyExists, ApiError, Conflict, Context, NotFound, Pod, Secret
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.cluster import certificates
from trimtab.controllers.ray.kinds import Certificate, Issuer, is_served
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.networking import head_host
from trimtab.controllers.ray.ownership import taken
from trimtab.controllers.ray.pods import tls
from trimtab.controllers.ray.settings import RaySettings
from trimtab.controllers.ray.writes import WARN_AGAIN_SECONDS, Writes

_FAILED = "MTLSFailedToReconcile"
_HOUR = 3600


class Issuance(NamedTuple):
    is_complete: bool = True
    check_in: float | None = None
    """Seconds until a certificate is close to its end."""


def provide(cluster: RayCluster, pods: Sequence[Pod], writes: Writes, ctx: Context) -> Issuance:
    if not cluster.spec.uses_tls:
        return Issuance()
    if not (is_served(Issuer, ctx) and is_served(Certificate, ctx)):
        note = (
            f"RayCluster {cluster.key} waits: tlsOptions needs cert-manager, which is not installed"
        )
        writes.warn_throttled("InvalidRayClusterSpec", note)
        raise NotFound(note, 404)
    if open_pods := [pod.name for pod in pods if not (tls.is_secured(pod) or pod.terminating)]:
        note = f"These pods started without TLS, and need deleting: {', '.join(open_pods)}"
        writes.warn_throttled("MTLSNotInEffect", note)

    host = head_host(cluster, ctx.settings(RaySettings))
    root, authority, signer = certificates.authority(cluster)
    with ctx.warn_on_error(cluster, _FAILED, errors=ApiError, unless=(Conflict, AlreadyExists)):
        _write_issuer(root, cluster, writes, ctx)
        authority, _ = _write_certificate(authority, cluster, writes, ctx)
        _write_issuer(signer, cluster, writes, ctx)
        wanted = (certificates.for_nodes(cluster, t, pods, host) for t in (keys.HEAD, keys.WORKER))
        leaves = [_write_certificate(each, cluster, writes, ctx) for each in wanted]
    check_in = _warn_of_expiry([authority, *(leaf for leaf, _ in leaves)], cluster, ctx)
    return Issuance(_are_issued(leaves, cluster, writes, ctx), check_in)


def _write_issuer(wanted: Issuer, cluster: RayCluster, writes: Writes, ctx: Context) -> None:
    if writes.own(wanted) is None:
        ctx.author(cluster)
        ctx.confirm_wanted()
        ctx.create(wanted)


def _write_certificate(
    wanted: Certificate, cluster: RayCluster, writes: Writes, ctx: Context
) -> tuple[Certificate, Secret | None]:
    """Returns it as it is stored, with the Secret that cert-manager has made for it."""
    live, secret = writes.own(wanted), ctx.get(Secret, wanted.spec["secretName"])
    if secret and not certificates.is_made_for(secret, wanted):  # It would be overwritten.
        writes.warn_throttled("FailedToCreateSecret", taken(secret, cluster))
        raise AlreadyExists(taken(secret, cluster), 409)
    if live is None:
        ctx.author(cluster)
        ctx.confirm_wanted()
        return ctx.create(wanted), secret
    if subjects := certificates.new_subjects(live, wanted):
        live = ctx.patch(live, {"spec": subjects})
        ctx.event(cluster, "MTLSCertificatesUpdated", f"Updated the addresses in {live.name}")
    if secret:
        _tie(secret, live, ctx)
    return live, secret


def _tie(secret: Secret, certificate: Certificate, ctx: Context) -> None:
    """cert-manager would leave the private key behind when the Certificate goes."""
    owners, kind = secret.metadata.get("ownerReferences") or [], certificate.kind
    if all(each["uid"] != certificate.uid for each in owners):
        owner = {"apiVersion": kind.api_version, "kind": kind.name, "name": certificate.name}
        listed = [*owners, owner | {"uid": certificate.uid}]
        ctx.patch(secret, {"metadata": {"ownerReferences": listed}})


def _are_issued(
    leaves: Sequence[tuple[Certificate, Secret | None]],
    cluster: RayCluster,
    writes: Writes,
    ctx: Context,
) -> bool:
    if awaited := [each.name for each, _ in leaves if not certificates.is_issued(each)]:
        note = f"New pods wait for cert-manager to issue {' and '.join(awaited)}"
        ctx.event(cluster, "MTLSCertsNotReady", note, once_per=WARN_AGAIN_SECONDS)
        return False
    for certificate, secret in leaves:
        if lacking := certificates.lacking_files(secret):  # No watch would tell of a change.
            note = f"Secret {certificate.spec['secretName']} lacks {', '.join(lacking)}"
            writes.warn_throttled(_FAILED, note)
            raise NotFound(note, 404)
    return True


def _warn_of_expiry(
    listed: Sequence[Certificate], cluster: RayCluster, ctx: Context
) -> float | None:
    ends = [(end, each.name) for each in listed if (end := certificates.expiry(each))]
    if not ends:
        return None
    end, name = min(ends)
    remaining = (end - ctx.now - certificates.WARN_BEFORE_EXPIRY).total_seconds()
    if remaining > 0:
        return remaining
    note = (
        f"Certificate {name} expires at {end.isoformat()}. Pods read a new one only as they start"
    )
    ctx.event(cluster, "MTLSCertificateExpiringSoon", note, warning=True, once_per=_HOUR)
    return _HOUR
