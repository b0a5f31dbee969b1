"""The tenancy example: in this process, under faults, and in a fleet."""

import json
import subprocess

import pytest

from examples import tenancy
from examples.tenancy import RBAC, TENANT, Tenant
from trimtab import ApiError
from trimtab.kinds import (
    ClusterRole,
    ClusterRoleBinding,
    Namespace,
    NetworkPolicy,
    ResourceQuota,
    RoleBinding,
)
from trimtab.sandbox.programs import find_programs
from trimtab.testing import Cluster, Fleet, Harness, check_faults, eventually

EDITORS, VIEWERS = {"group": "devs", "role": "edit"}, {"group": "auditors"}


def tenant(cluster, **spec):
    """Named and labelled after the test's namespace, since all tests share the cluster."""
    name = cluster.namespace
    return Tenant(metadata={"name": name, "labels": {"test": name}}, spec=spec)


def settings(cluster):
    return {"namespaces": [], "selector": f"test={cluster.namespace}"}


def stage(cluster, name):
    return Cluster(cluster.api, f"tenant-{cluster.namespace}-{name}")


def members(home):
    bindings = home.list(RoleBinding)
    return {e["roleRef"]["name"]: [who["name"] for who in e["subjects"]] for e in bindings}


def change(cluster, **spec):
    cluster.patch(Tenant, cluster.namespace, {"spec": spec})


def test_a_tenant_gets_its_namespaces_and_loses_access_to_a_dropped_one(cluster):
    harness = Harness(cluster, tenancy.tenants, settings=settings(cluster))
    dev, prod = stage(cluster, "dev"), stage(cluster, "prod")
    cluster.create(tenant(cluster, stages=["dev", "prod"], members=[EDITORS, VIEWERS], cpus=2))
    harness.settle()
    for home in (dev, prod):
        assert members(home) == {"edit": ["devs"], "view": ["auditors"]}
        assert home.get(ResourceQuota, "tenant")["spec"]["hard"]["requests.cpu"] == "2"
        assert home.exists(NetworkPolicy, "tenant")

    change(cluster, stages=["dev"], members=[EDITORS])
    harness.settle()
    assert (members(dev), members(prod)) == ({"edit": ["devs"]}, {})
    assert cluster.get(Namespace, prod.namespace)["status"]["phase"] == "Active"


@pytest.mark.parametrize("is_labelled", [False, True])
def test_someone_elses_namespace_is_left_alone(cluster, is_labelled):
    harness = Harness(cluster, tenancy.tenants, settings=settings(cluster))
    dev, prod = stage(cluster, "dev"), stage(cluster, "prod")
    labels = {TENANT: cluster.namespace} if is_labelled else {}
    theirs = cluster.create(Namespace(metadata={"name": prod.namespace, "labels": labels}))
    cluster.create(tenant(cluster, stages=["dev", "prod"], members=[EDITORS]))
    harness.settle()
    status = cluster.get(Tenant, cluster.namespace)["status"]
    assert status == {"namespaces": [dev.namespace], "unavailable": [prod.namespace]}
    assert (cluster.get(Namespace, prod.namespace), members(prod)) == (theirs, {})


def test_members_cannot_hold_on_by_taking_the_policy(cluster):
    harness, dev = (
        Harness(cluster, tenancy.tenants, settings=settings(cluster)),
        stage(cluster, "dev"),
    )
    cluster.create(tenant(cluster, members=[EDITORS]))
    harness.settle()
    uid = cluster.get(Namespace, dev.namespace)["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": dev.namespace, "uid": uid}
    taken = {"ownerReferences": [owner | {"controller": True}]}
    dev.patch(NetworkPolicy, "tenant", {"metadata": taken})
    change(cluster, members=[{"group": "others", "role": "edit"}])
    with pytest.raises(ApiError):
        harness.reconcile(cluster.namespace)
    assert members(dev) == {"edit": ["others"]}


@pytest.mark.slow
@check_faults
def test_no_fault_leaves_a_former_member_in(cluster):
    harness = Harness(cluster, tenancy.tenants, settings=settings(cluster))
    cluster.create(tenant(cluster, members=[EDITORS]))
    harness.settle()
    change(cluster, members=[VIEWERS])
    harness.settle()
    assert members(stage(cluster, "dev")) == {"view": ["auditors"]}


@pytest.mark.slow
def test_in_a_fleet_with_only_its_permissions(control_plane, cluster, tmp_path):
    name, dev, prod = cluster.namespace, stage(cluster, "dev"), stage(cluster, "prod")
    command = [find_programs()["kubectl"], "--kubeconfig", control_plane.kubeconfig]

    def kubectl(*arguments, obj=None):
        text, files = obj and json.dumps(obj.to_json()), ["-f", "-"] if obj else []
        whole = [*command, "--cache-dir", tmp_path / "cache", *arguments, *files]
        return subprocess.run(
            whole, input=text, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout

    def allow(role, **rule):
        cluster.create(ClusterRole(metadata={"name": f"{name}-{role}"}, rules=[rule]))
        cluster.create(
            ClusterRoleBinding(
                metadata={"name": f"{name}-{role}"},
                roleRef={"kind": "ClusterRole", "name": f"{name}-{role}"},
                subjects=[{"kind": "User", "name": name}],
            )
        )

    def tried(**spec):
        return kubectl("create", f"--as={name}", "--dry-run=server", obj=tenant(cluster, **spec))

    config = {"installation": "tenancy", "controllers": {"tenancy": settings(cluster)}}
    with Fleet(control_plane, tmp_path, load=[tenancy.__file__], config=config) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("watch", "worker", "webhook")

        allow("tenants", apiGroups=["example.com"], resources=["tenants"], verbs=["*"])
        eventually(lambda: "may not create a Namespace" in tried())
        allow("create", apiGroups=["*"], resources=["*"], verbs=["create"])
        allow("bind", apiGroups=[RBAC], resources=["*"], verbs=["bind"], resourceNames=["view"])
        eventually(lambda: "created" in tried(members=[VIEWERS]))
        assert "Warning: spec.members: nobody has the role edit" in tried(members=[VIEWERS])
        assert "may not grant edit" in tried(members=[EDITORS])

        cluster.create(tenant(cluster, stages=["dev", "prod"], members=[EDITORS]))
        eventually(lambda: len(cluster.get(Tenant, name)["status"]["namespaces"]) == 2)
        member = ["auth", "can-i", "--as=ann", "--as-group=devs", "create"]
        eventually(lambda: kubectl(*member, "pods", "-n", prod.namespace) == "yes\n")
        assert kubectl(*member, "pods", "-n", name) == "no\n"
        assert kubectl(*member, "rolebindings", "-n", prod.namespace) == "no\n"

        dev.patch(
            NetworkPolicy, "tenant", {"metadata": {"labels": None}, "spec": {"ingress": [{}]}}
        )
        eventually(lambda: dev.get(NetworkPolicy, "tenant")["spec"]["ingress"][0]["from"])

        said = kubectl("patch", "tenant", name, "--type=merge", "-p", '{"spec":{"stages":["dev"]}}')
        assert f"Warning: spec.stages: {prod.namespace} loses its members" in said
        eventually(lambda: kubectl(*member, "pods", "-n", prod.namespace) == "no\n")

        assert "set spec.protected to false" in kubectl("delete", "tenant", name)
        change(cluster, protected=False)
        assert "may not delete the Tenant's" in kubectl("delete", "tenant", name, f"--as={name}")
        cluster.delete(Tenant, name)
        eventually(lambda: not cluster.names(Namespace, f"{TENANT}={name}"), 120)
