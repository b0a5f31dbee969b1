"""Users with real tokens, and no more rights than they are given."""

import atexit
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from trimtab import ApiError, ServiceAccount
from trimtab.admission.registration import configurations
from trimtab.engine.approval.author import Author
from trimtab.kube.client import Api
from trimtab.kube.discovery import Discovery
from trimtab.kube.kinds import Key
from trimtab.kube.transport import Transport
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.testing import Cluster, eventually

RBAC = "rbac.authorization.k8s.io"
EDIT = ["get", "list", "create", "update", "patch", "delete"]
_FILES = TemporaryDirectory()
atexit.register(_FILES.cleanup)


def tenant(plane, namespace, *kinds, name="tenant"):
    """A user who may create and edit these kinds, in this namespace alone."""
    Cluster(plane.api, namespace).create(ServiceAccount(metadata={"name": name}))
    for kind in kinds:
        grant(plane, Key(namespace, name), namespace, kind, *EDIT)
    path = write_kubeconfig(plane, Key(namespace, name), Path(_FILES.name, f"{namespace}.{name}"))
    user = Cluster(Api(Transport(str(path))), namespace)
    user.account, user.kubeconfig = Key(namespace, name), path
    return user


def grant(plane, account, namespace, kind, *verbs, names=()):
    """Returns the RoleBinding's name, once the API server heeds it."""
    cluster, head = Cluster(plane.api, namespace), {"apiVersion": f"{RBAC}/v1"}
    rule = {"apiGroups": [kind.kind.group], "resources": [kind.kind.plural], "verbs": list(verbs)}
    rules = [rule | {"resourceNames": list(names)}]
    role = cluster.create(
        head | {"kind": "Role", "metadata": {"generateName": "tenant-"}, "rules": rules}
    )
    name = role["metadata"]["name"]
    binding = {
        "kind": "RoleBinding",
        "metadata": {"name": name},
        "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", **account._asdict()}],
    }
    cluster.create(head | binding)
    user = {"username": f"system:serviceaccount:{account.namespace}:{account.name}"}
    where = {"namespace": namespace, "name": next(iter(names), "")}
    eventually(lambda: Author(plane.api, user).may(verbs[0], kind, **where))
    return name


@contextmanager
def without_admission(fleet, user, *probes):
    """Deletes the fleet's webhook configurations. They refuse the probes, which thus show when."""

    def verdicts():
        for probe in probes:
            kind = Discovery(user.api).kind(probe["apiVersion"], probe["kind"])
            try:
                user.api.request("POST", kind.path(user.namespace), probe, query={"dryRun": "All"})
                yield 201
            except ApiError as error:
                yield error.status

    eventually(lambda: set(verdicts()) == {403})
    for each in reversed(list(configurations(fleet.setup))):
        fleet._plane.api.delete(each.kind, each.key)
    try:
        eventually(lambda: set(verdicts()) == {201})
        yield
    finally:
        fleet.install()
        eventually(lambda: set(verdicts()) == {403})
