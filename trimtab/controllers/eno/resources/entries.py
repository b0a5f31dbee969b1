"""The resources that slices hold, parsed, each with its state as this pass knows it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, repeat

from trimtab import JSON
from trimtab.controllers.eno.models import ResourceSlice, ResourceState
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.portable.literals import boolean, integer
from trimtab.controllers.eno.portable.manifests import (
    Identity,
    annotations_of,
    identity_of,
    is_patch,
    shape_fault,
)

_RBAC_KINDS = ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
_FOUNDATIONS = frozenset(
    {"Namespace", "PriorityClass", "NetworkPolicy", "ResourceQuota", "LimitRange"}
    | {"PodSecurityPolicy", "PodDisruptionBudget", "ServiceAccount", "Secret", "ConfigMap"}
    | {"StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition"}
    | {"Service", "EtcdCluster", "SecretList", *_RBAC_KINDS}
    | {f"{kind}List" for kind in _RBAC_KINDS}
)
"""Kinds that others rest on. By default they come first and go last."""
_FOUNDATION_GROUP = 100


@dataclass(eq=False)
class Entry:
    text: str
    item: JSON
    is_tombstone: bool
    state: ResourceState
    fault: str | None = None
    """Why the text is no resource, in which case `item` is empty."""

    @cached_property
    def identity(self) -> Identity:
        return identity_of(self.item)

    @property
    def description(self) -> str:
        if self.fault:
            return "an invalid manifest"
        _, kind, namespace, name = self.identity
        return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"

    @property
    def is_settled(self) -> bool:
        """Whether it has been written. One that failed open only counts as reconciled."""
        return bool(self.state.reconciled and not self.state.reconciliation_error)

    def fails_open(self, by_default: bool) -> bool:
        given = boolean(annotations_of(self.item).get(keys.FAIL_OPEN))
        return by_default if given is None else given

    @property
    def is_patch(self) -> bool:
        return is_patch(self.item)

    @cached_property
    def readiness_group(self) -> int:
        given = integer(annotations_of(self.item).get(keys.READINESS_GROUP))
        default = -_FOUNDATION_GROUP if self.identity.kind in _FOUNDATIONS else 0
        return default if given is None else given

    @cached_property
    def deletion_group(self) -> int | None:
        given = integer(annotations_of(self.item).get(keys.DELETION_GROUP))
        default = _FOUNDATION_GROUP if self.identity.kind in _FOUNDATIONS else None
        return default if given is None else given

    @property
    def defines(self) -> tuple[str, str] | None:
        """The group and kind that it defines, if it is a CRD."""
        if self.identity[:2] != ("apiextensions.k8s.io", "CustomResourceDefinition"):
            return None
        try:
            return str(self.item["spec"]["group"]), str(self.item["spec"]["names"]["kind"])
        except (LookupError, TypeError):
            return None


def states_of(resource_slice: ResourceSlice) -> Iterator[ResourceState]:
    """One for each entry, though its status may lack some."""
    states = chain(resource_slice.status.resources, repeat(ResourceState()))
    return islice(states, len(resource_slice.spec.resources))


def entries_of(resource_slice: ResourceSlice) -> Iterator[Entry]:
    for each, state in zip(resource_slice.spec.resources, states_of(resource_slice), strict=True):
        try:
            item = json.loads(each.manifest)
            fault = shape_fault(item)
        except (ValueError, RecursionError):
            item, fault = {}, "not JSON"
        yield Entry(each.manifest, {} if fault else item, bool(each.deleted), state, fault)
