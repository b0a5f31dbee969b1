"""Tells a tenant's Lease from an operator's. The role `edit` may create one of any name."""

import time

from trimtab.errors import ApiError
from trimtab.kube.builtin import ClusterRoleBinding, Lease, RoleBinding
from trimtab.kube.client import Api

ASK_AGAIN_SECONDS = 60
_FORBIDDEN = 403


class TenantLeases:
    def __init__(self) -> None:
        self._verdicts: dict[str, tuple[float, bool]] = {}

    def holds(self, api: Api, lease: Lease, ours: Lease | None) -> bool:
        """One that is older than the installation's own is what a takeover has to wait for."""
        if ours is None or lease.created_at <= ours.created_at:
            return False
        until, verdict = self._verdicts.get(lease.namespace, (0, False))
        if time.monotonic() >= until:
            verdict = _is_a_tenants(api, lease.namespace)
            self._verdicts[lease.namespace] = time.monotonic() + ASK_AGAIN_SECONDS, verdict
        return verdict


def _is_a_tenants(api: Api, namespace: str) -> bool:
    """Someone was given rights in it, and none of its accounts has any in the whole cluster."""
    try:
        if not next(api.pages(RoleBinding.kind, namespace, metadata_only=True, size=1)).items:
            return False
        bindings = api.list(ClusterRoleBinding.kind)
    except ApiError as error:
        if error.status != _FORBIDDEN:
            raise
        return False
    subjects = (subject for each in bindings for subject in each.get("subjects") or [])
    return all(each.get("namespace") != namespace for each in subjects)
