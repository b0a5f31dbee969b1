"""A cluster-scoped kind: each Tenant gets namespaces, with a quota, members and a network policy.

trimtab dev --load examples/tenancy.py
"""

from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from pydantic import Field

from trimtab import (
    AlreadyExists,
    Context,
    Controller,
    Denied,
    Fault,
    Invalid,
    Model,
    Permission,
    Requeue,
    Resource,
    Review,
)
from trimtab.kinds import (
    ClusterRole,
    LabelSelector,
    Namespace,
    NetworkPolicy,
    ObjectMeta,
    ResourceQuota,
    RoleBinding,
)

TENANT = "example.com/tenant"
RBAC = "rbac.authorization.k8s.io"

Role = Literal["view", "edit"]
Stage = Annotated[str, Field(pattern=r"^[a-z0-9]{1,15}$")]
"""With a hyphen, two Tenants could ask for one namespace."""


class Member(Model):
    group: str = Field(min_length=1)
    role: Role = "view"


class TenantSpec(Model):
    stages: list[Stage] = Field(default=["dev"], max_length=10)
    """Each gets the namespace tenant-NAME-STAGE."""
    members: list[Member] = Field(default=[], max_length=50)
    cpus: int = Field(default=4, ge=0)
    """What the pods of each namespace may request."""
    protected: bool = True
    """Refuses the Tenant's deletion, which deletes its namespaces and all that is in them."""


class TenantStatus(Model):
    namespaces: list[str]
    unavailable: list[str]
    """Someone else's, or still being deleted."""


class Tenant(Resource, group="example.com", version="v1", namespaced=False):
    spec: TenantSpec
    status: TenantStatus | None = None


tenants = Controller(
    "tenancy",
    Tenant,
    owns=dict.fromkeys([Namespace, ResourceQuota, RoleBinding, NetworkPolicy], TENANT),
    permissions=[Permission(ClusterRole, "bind", names=get_args(Role))],
    demo=Tenant(
        metadata={"name": "demo"}, spec=TenantSpec(members=[Member(group="demo", role="edit")])
    ),
)


@tenants.reconcile
def reconcile(tenant: Tenant, ctx: Context) -> Requeue | None:
    wanted = namespaces_of(tenant)
    ours = [name for name in wanted if claim(tenant, name, ctx)]
    bindings = {each.key: each for name in ours for each in bindings_for(tenant, name)}
    for binding in ctx.owned(RoleBinding):
        if binding.key not in bindings:
            ctx.delete(binding)
    for child in (*(quota_for(tenant, name) for name in ours), *bindings.values()):
        ctx.apply(child)
    # Last, since members can make this fail, and that must not keep them from being removed.
    for name in ours:
        ctx.apply(policy_for(tenant, name), adopt=True)

    unavailable = [name for name in wanted if name not in ours]
    ctx.set_status(tenant, TenantStatus(namespaces=ours, unavailable=unavailable))
    return Requeue(after=60) if unavailable else None  # Other people's namespaces are not watched.


def claim(tenant: Tenant, name: str, ctx: Context) -> bool:
    # Without this level, whoever may edit could run a privileged pod, and take over its node.
    labels = {TENANT: tenant.name, "pod-security.kubernetes.io/enforce": "baseline"}
    try:
        return not ctx.apply(Namespace(metadata={"name": name, "labels": labels})).terminating
    except AlreadyExists:
        return False


@tenants.authorize("tenants.example.com", fields=lambda tenant: tenant.spec.to_json())
def could_do_it_by_hand(tenant: Tenant, review: Review[Tenant]) -> None:
    author, before = review.author, namespaces_of(review.old) if review.old else []
    for name in sorted({*before, *namespaces_of(tenant)}):
        for kind in (Namespace, ResourceQuota, RoleBinding, NetworkPolicy):
            if not author.may("create", kind, namespace=name):
                raise Denied(f"{author.name} may not create a {kind.kind.name} for {name}")
        for role in sorted({member.role for member in tenant.spec.members}):
            if not author.may("bind", f"clusterroles.{RBAC}", namespace=name, name=role):
                raise Denied(f"{author.name} may not grant {role} in {name}")


@tenants.validate(Tenant, "check.tenants.example.com")
def check(tenant: Tenant, review: Review[Tenant]) -> None:
    if "." in tenant.name or len(tenant.name) > 40:
        raise Invalid([Fault("metadata.name", "must have no dot, and at most 40 characters")])
    if not any(member.role == "edit" for member in tenant.spec.members):
        review.warn("spec.members: nobody has the role edit, so nobody can deploy")
    for name in namespaces_of(review.old) if review.old else []:
        if name not in namespaces_of(tenant):
            review.warn(f"spec.stages: {name} loses its members, but stays until you delete it")


@tenants.validate(Tenant, "protect.tenants.example.com", operations=["DELETE"])
def protect(tenant: Tenant, review: Review[Tenant]) -> None:
    if tenant.spec.protected:
        raise Denied("this would delete the Tenant's namespaces; set spec.protected to false first")
    if not review.author.may("delete", Namespace):
        raise Denied(f"{review.author.name} may not delete the Tenant's namespaces")


def namespaces_of(tenant: Tenant) -> list[str]:
    return sorted({f"tenant-{tenant.name}-{stage}" for stage in tenant.spec.stages})


def metadata_for(tenant: Tenant, namespace: str, name: str = "tenant") -> ObjectMeta:
    return {"namespace": namespace, "name": name, "labels": {TENANT: tenant.name}}


def quota_for(tenant: Tenant, namespace: str) -> ResourceQuota:
    hard = {"requests.cpu": tenant.spec.cpus, "services.loadbalancers": 0, "services.nodeports": 0}
    return ResourceQuota(metadata=metadata_for(tenant, namespace), spec={"hard": hard})


def bindings_for(tenant: Tenant, namespace: str) -> Iterator[RoleBinding]:
    for role in get_args(Role):
        if groups := sorted({each.group for each in tenant.spec.members if each.role == role}):
            yield RoleBinding(
                metadata=metadata_for(tenant, namespace, f"tenant-{role}"),
                roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
                subjects=[{"apiGroup": RBAC, "kind": "Group", "name": each} for each in groups],
            )


def policy_for(tenant: Tenant, namespace: str) -> NetworkPolicy:
    """Only the Tenant's own pods may call, unless its members add a policy for others."""
    own: LabelSelector = {"matchLabels": {TENANT: tenant.name}}
    return NetworkPolicy(
        metadata=metadata_for(tenant, namespace),
        spec={"podSelector": {}, "ingress": [{"from": [{"namespaceSelector": own}]}]},
    )
