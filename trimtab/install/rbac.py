"""Service accounts, and the roles that give each exactly what it needs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.install.labels import metadata_of, name_of
from trimtab.install.layout import Component, may_do_anything
from trimtab.install.permissions import needs_of
from trimtab.kube.builtin import (
    ClusterRole,
    ClusterRoleBinding,
    PolicyRule,
    Role,
    RoleBinding,
    ServiceAccount,
)
from trimtab.kube.objects import View
from trimtab.spec.permissions import Permission


def rbac(setup: Setup, components: Sequence[Component]) -> Iterator[View]:
    config = setup.config
    for component in components:
        yield account(config, component.name, token=component.uses_api)
        by_namespace: dict[str, list[Permission]] = defaultdict(list)
        for namespace, permission in needs_of(setup, component):
            by_namespace[namespace].append(permission)
        for namespace, permissions in sorted(by_namespace.items()):
            yield from granted(config, component.name, namespace, permissions)
    yield from _emptied(setup, components)
    if config.metrics.secure:
        yield ClusterRole(
            metadata=metadata_of(config, "metrics-reader", ""),
            rules=[{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}],
        )


def _emptied(setup: Setup, components: Sequence[Component]) -> Iterator[View]:
    """Where the shared workers may once have had wide rights. `kubectl apply` deletes nothing."""

    def places(component: Component) -> set[str]:
        return {need.namespace for need in needs_of(setup, component)}

    workers = [each for each in components if each.role == "worker"]
    wide = [places(each) for each in workers if any(map(may_do_anything, each.controllers))]
    shared = [places(each) for each in workers if each.name == "worker"]
    for namespace in sorted(set().union(*wide).difference(*shared)):
        role = Role if namespace else ClusterRole
        yield role(metadata=metadata_of(setup.config, "worker", namespace), rules=[])


def account(config: Config, part: str, *, token: bool) -> View:
    return ServiceAccount(metadata=metadata_of(config, part), automountServiceAccountToken=token)


def granted(
    config: Config, part: str, namespace: str, permissions: Iterable[Permission]
) -> Iterator[View]:
    """A role and its binding. Without a namespace, for the whole cluster."""
    role, binding = (Role, RoleBinding) if namespace else (ClusterRole, ClusterRoleBinding)
    name = name_of(config, part)
    yield role(metadata=metadata_of(config, part, namespace), rules=_rules(permissions))
    yield binding(
        metadata=metadata_of(config, part, namespace),
        roleRef={"apiGroup": role.kind.group, "kind": role.kind.name, "name": name},
        subjects=[{"kind": "ServiceAccount", "namespace": config.namespace, "name": name}],
    )


def _rules(permissions: Iterable[Permission]) -> list[PolicyRule]:
    verbs: dict[tuple[str, str, tuple[str, ...]], set[str]] = defaultdict(set)
    for each in permissions:
        verbs[each.group, each.resource, each.names].update(each.verbs)
    return [
        {
            "apiGroups": [group],
            "resources": [resource],
            **({"resourceNames": list(names)} if names else {}),
            "verbs": sorted(allowed),
        }
        for (group, resource, names), allowed in sorted(verbs.items())
    ]
