"""Faults in which the real API server refuses the fleet: by RBAC, or for want of a webhook."""

import socket
import threading
import time
from contextlib import contextmanager

from trimtab import ApiError, ConfigMap, Key, ServiceAccount
from trimtab.kube.builtin import ClusterRole, ClusterRoleBinding
from trimtab.kube.client import Api
from trimtab.kube.kinds import Kind
from trimtab.kube.transport import Transport
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.testing import eventually

LONGEST_REFUSAL = 10
POLICIES = Kind(
    "admissionregistration.k8s.io",
    "v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    namespaced=False,
)


class Account:
    """A service account with every right, until some are taken away."""

    def __init__(self, run):
        self._run, namespace = run, run.cluster.namespace
        made = run.cluster.create(ServiceAccount(metadata={"generateName": "fleet-"}))
        key = Key(namespace, made["metadata"]["name"])
        self.name = f"{namespace}-{key.name}"
        self.user = f"system:serviceaccount:{namespace}:{key.name}"
        self._api = Api(Transport(str(write_kubeconfig(run.plane, key, run.directory / "account"))))
        run.cluster.create(ClusterRole(metadata={"name": self.name}))
        binding = ClusterRoleBinding(
            metadata={"name": self.name},
            roleRef={"apiGroup": ClusterRole.kind.group, "kind": "ClusterRole", "name": self.name},
            subjects=[{"kind": "ServiceAccount", **key._asdict()}],
        )
        run.cluster.create(binding)
        self.allow("*")

    def allow(self, *verbs):
        rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}] if verbs else []
        self._run.plane.api.patch(ClusterRole.kind, Key("", self.name), {"rules": rules})
        self.await_answer(201 if "*" in verbs else 403)

    def await_answer(self, status):
        """To a write. The API server heeds a change of roles or of webhooks only after a moment."""

        def answer():
            path = ConfigMap.kind.path(self._run.cluster.namespace)
            probe = ConfigMap(metadata={"name": "probe"}).to_json()
            try:
                self._api.request("POST", path, probe, query={"dryRun": "All"})
            except ApiError as error:
                return error.status
            return 201

        eventually(lambda: answer() == status)

    @contextmanager
    def used_by_the_fleet(self):
        proxy = self._run.proxy
        usual, proxy.transport = proxy.transport, self._api.transport
        yield
        proxy.transport = usual


@contextmanager
def _ended_by(restore):
    """The fault also ends by itself, or a change whose hook needs the API would wait for ever."""
    timer = threading.Timer(LONGEST_REFUSAL, restore)
    timer.start()
    try:
        yield timer.finished.is_set
    finally:
        timer.cancel()
        timer.join()


def _refused(run, since, status):
    return [each for each, got in run.proxy.refusals if got == status and each.at > since]


@contextmanager
def rbac_revoked(run):
    """Verb by verb, or a refused read would keep the fleet from ever trying a watch or a write."""
    account, began = Account(run), time.monotonic()

    def await_refusal(what, is_one, *, kept):
        def was_refused():
            if what == "watch":
                run.proxy.cut_watches()  # An open one outlasts its rights.
            return any(map(is_one, _refused(run, began, 403)))

        account.allow(*kept)
        run.expect(f"a {what} is refused", was_refused)

    def is_get(request):
        return not (request.is_write or "?" in request.path)

    with account.used_by_the_fleet():
        with _ended_by(lambda: account.allow("*")):
            account.allow("get", "list", "watch")
            yield
        await_refusal("write", lambda request: request.is_write, kept=["get", "list", "watch"])
        await_refusal("watch", lambda request: request.is_watch, kept=["get", "list"])
        await_refusal("list", lambda request: "limit=" in request.path, kept=["get"])
        await_refusal("get", is_get, kept=[])
        account.allow("*")


@contextmanager
def policy_webhook_down(run):
    """Someone else's webhook must admit each of the fleet's writes here, and nothing listens."""
    account, began, api = Account(run), time.monotonic(), run.plane.api

    def restore():
        api.request("DELETE", POLICIES.path(), query={"labelSelector": "policy"})
        account.await_answer(201)

    with socket.socket() as deaf, account.used_by_the_fleet(), _ended_by(restore) as is_over:
        deaf.bind(("127.0.0.1", 0))
        api.create(POLICIES, _policy(account, run.cluster.namespace, deaf.getsockname()[1]))
        account.await_answer(500)
        yield
        eventually(lambda: is_over() or _refused(run, began, 500))
        time.sleep(run.random.uniform(0.3, 1))
        restore()


def _policy(account, namespace, port):
    everything = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"]}
    webhook = {
        "name": "policy.test.trimtab.example",
        "clientConfig": {"url": f"https://127.0.0.1:{port}/"},
        "rules": [everything | {"operations": ["*"], "scope": "Namespaced"}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "matchConditions": [
            {"name": "fleet", "expression": f"request.userInfo.username == '{account.user}'"}
        ],
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return {
        "apiVersion": f"{POLICIES.group}/v1",
        "kind": POLICIES.name,
        "metadata": {"name": account.name, "labels": {"policy": "true"}},
        "webhooks": [webhook],
    }


@contextmanager
def our_webhook_down(run):
    (server,) = eventually(lambda: run.fleet.processes("webhook"))
    run.down_until[server] = time.monotonic() + run.random.uniform(0.3, 1)
    server.kill()
    yield
    eventually(lambda: run.fleet.roles.is_ready(server))
