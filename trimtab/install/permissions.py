"""What each role must be allowed to do. docs/deploy.md lists it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from trimtab.admission.conversion import converted_kinds
from trimtab.admission.guards import guards_of
from trimtab.admission.registration import configurations
from trimtab.config import config_maps
from trimtab.config.setup import Setup
from trimtab.engine.lease_identity import own_lease
from trimtab.engine.pauses import PAUSE_LIST
from trimtab.install.credentials import GENERATED
from trimtab.install.labels import name_of
from trimtab.install.layout import API_ROLES, Component
from trimtab.kube.builtin import (
    ClusterRoleBinding,
    ConfigMap,
    CustomResourceDefinition,
    Event,
    Lease,
    Namespace,
    RoleBinding,
    Secret,
    SubjectAccessReview,
)
from trimtab.kube.models import Resource
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.permissions import Permission, Verb, for_reading

_TO_HOLD: tuple[Verb, ...] = ("get", "create", "update")


class Need(NamedTuple):
    namespace: str
    """Empty for the whole cluster."""
    permission: Permission


def needs_of(setup: Setup, component: Component) -> Iterator[Need]:
    for role in filter(component.runs, API_ROLES):
        in_role = replace(component, role=role)
        yield from _placed(_to_run(setup, in_role), [setup.config.namespace])
        yield from needs_of_controllers(setup, in_role)


def needs_of_controllers(setup: Setup, component: Component) -> Iterator[Need]:
    """For a component of one role. Leaves out the installation's own objects."""
    of_controller = {"watch": _to_watch, "worker": _to_reconcile, "webhook": _to_admit}
    for spec in component.controllers:
        wanted = [*_to_configure(spec, component), *of_controller[component.role](spec)]
        if spec.controller.authorization and component.role != "watch":
            wanted.append(Permission(SubjectAccessReview, "create"))
        yield from _placed(wanted, spec.settings.namespaces or [""])
        for guard in guards_of(setup, spec) if component.role == "webhook" else ():
            if "scale" in guard.subresources:  # Such a request does not hold the object.
                where = spec.settings.namespaces if guard.hook else []
                yield from _placed([Permission(guard.versions.stored, "get")], where or [""])


def _placed(permissions: Iterable[Permission], by_default: list[str]) -> Iterator[Need]:
    for each in permissions:
        for namespace in by_default if each.namespace is None else [each.namespace]:
            yield Need(namespace, each)


def _to_configure(spec: ControllerSpec, component: Component) -> Iterator[Permission]:
    if component.role != "webhook":
        yield from config_maps.permissions(spec, is_worker=component.role == "worker")


def _to_watch(spec: ControllerSpec) -> Iterator[Permission]:
    for source in spec.controller.sources:
        yield Permission(source.type, "get", "list", "watch")
    for named in spec.controller.dynamic_watches:
        yield from named.permissions(spec.settings)
    if spec.controller.outside_sources:  # They run here, and can read what a reconcile can.
        declared = spec.controller.permissions
        yield from for_reading(declared(spec.settings) if callable(declared) else declared)
    if election := spec.election:
        # In every namespace: the operator may be in any, and a Role cannot be in an absent one.
        yield Permission(Lease, *_TO_HOLD, "list", "watch", names=election.names, namespace="")
        # To tell a tenant's Lease of that name from an operator's.
        yield Permission(RoleBinding, "list", namespace="")
        yield Permission(ClusterRoleBinding, "list")
        if election.likely_namespaces:
            yield Permission(Namespace, "get", names=election.likely_namespaces)


def _to_reconcile(spec: ControllerSpec) -> Iterator[Permission]:
    controller, primary = spec.controller, spec.controller.primary
    for source in controller.sources:
        # A worker reads live whenever the cache cannot be trusted.
        yield Permission(source.type, "get", "list")
        if source.relation == "owned":
            yield Permission(source.type, "create", "patch", "delete")
            # Some clusters, OpenShift among them, ask this of whoever sets blockOwnerDeletion.
            yield Permission(primary, "update", subresource="finalizers")
    if issubclass(primary, Resource):
        subresource = "status" if primary.has_status_subresource else ""
        yield Permission(primary, "patch", subresource=subresource)
    if controller.finalizer:
        yield Permission(primary, "patch")
    yield Permission(Event, "get", "create", "patch")
    if not all(source.type.kind.namespaced for source in controller.sources):
        yield Permission(Event, "get", "create", "patch", namespace="default")
    declared = controller.permissions
    yield from declared(spec.settings) if callable(declared) else declared


def _to_admit(spec: ControllerSpec) -> Iterator[Permission]:
    if spec.controller.authorization:  # To find the author of what it relays.
        yield Permission(spec.controller.primary, "get")
    for hook in spec.controller.hooks:
        declared = hook.permissions
        yield from declared(spec.settings) if callable(declared) else declared


def _to_run(setup: Setup, component: Component) -> Iterator[Permission]:
    """Nobody may create a Secret: that cannot be limited by name, and can yield any token."""
    config = setup.config
    approval = name_of(config, "approval")
    paused = name_of(config, PAUSE_LIST)
    if component.role == "webhook":
        yield Permission(Secret, "get", names=[approval])
        if not config.webhook.cert_dir:
            yield Permission(Secret, "get", "patch", names=[config.webhook.secret])
        for each in configurations(setup):
            yield Permission(type(each), "get", "patch", names=[each.name])
        if crds := sorted(each.stored.kind.resource for each in converted_kinds(setup)):
            yield Permission(CustomResourceDefinition, "get", "patch", names=crds)
    else:
        yield Permission(Namespace, "get", names=["kube-system"])
    if component.role == "worker":
        yield Permission(Secret, "get", names=[name_of(config, "seal")])
        yield Permission(Secret, "get", "patch", names=[approval])
        yield Permission(ConfigMap, "get", names=[paused])
    if component.role == "watch":
        yield Permission(ConfigMap, "get", "patch", names=[paused])
        leases = [own_lease(config.namespace, config.installation, e.name) for e in setup.roots]
        yield Permission(Lease, *_TO_HOLD, names=sorted(each.name for each in leases))
        # For `trimtab status`, which is run in a watcher's pod.
        for each in configurations(setup):
            yield Permission(type(each), "list")
            yield Permission("endpointslices.discovery.k8s.io", "list")
        yield Permission(Secret, "get", "patch", names=[name_of(config, s) for s in GENERATED])
    if component.serves_metrics and config.metrics.secure:
        yield Permission("tokenreviews.authentication.k8s.io", "create", namespace="")
        yield Permission("subjectaccessreviews.authorization.k8s.io", "create", namespace="")
