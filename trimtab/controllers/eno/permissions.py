"""Who may do what. Output can be anything, so by default workers may do anything."""

from collections.abc import Iterator

from trimtab import Namespace, Permission, ServiceAccount, View
from trimtab.controllers.eno.models import ResourceSlice, Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.kinds import ClusterRole, ClusterRoleBinding, PolicyRule

_ROLE = "trimtab-eno-executor"

TO_ADMIT = [Permission(Synthesizer, "get")]


def to_apply_output(settings: EnoSettings) -> Iterator[Permission]:
    yield Permission(ResourceSlice, "patch", subresource="status")
    if settings.cleans_namespaces:
        yield Permission(Namespace, "create", "delete")
    for resource in () if settings.remote else settings.output_resources:
        if resource == "*.*":
            # Writing a Role takes every verb that it grants.
            yield Permission(resource, "*")
        else:
            yield Permission(resource, "get", "create", "update", "patch", "delete")


def to_read_inputs(settings: EnoSettings) -> Iterator[Permission]:
    return (Permission(each, "get") for each in settings.input_resources)


def to_watch_inputs(settings: EnoSettings) -> Iterator[Permission]:
    return (Permission(each, "list", "watch") for each in settings.input_resources)


def executor_account(settings: EnoSettings) -> Iterator[View]:
    if not settings.create_service_account:
        return
    name, namespace = settings.synthesizer_pod_service_account, settings.synthesizer_pod_namespace
    rules = [
        _rule(keys.GROUP, "get", "compositions", "synthesizers", "resourceslices"),
        _rule(keys.GROUP, "create", "resourceslices"),
        _rule(keys.GROUP, "update", "compositions/status", "compositions/finalizers"),
        *(_rule(each.group, "get", each.resource) for each in to_read_inputs(settings)),
    ]
    yield ServiceAccount(metadata={"name": name, "namespace": namespace})
    yield ClusterRole(metadata={"name": _ROLE}, rules=rules)
    yield ClusterRoleBinding(
        metadata={"name": _ROLE},
        roleRef={"apiGroup": ClusterRole.kind.group, "kind": "ClusterRole", "name": _ROLE},
        subjects=[{"kind": "ServiceAccount", "name": name, "namespace": namespace}],
    )


def _rule(group: str, verb: str, *resources: str) -> PolicyRule:
    return {"apiGroups": [group], "resources": list(resources), "verbs": [verb]}
