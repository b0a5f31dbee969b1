"""etcd, the API server, the controller manager, the scheduler, and a stand-in for the node."""

import base64
import os
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from cryptography.hazmat.primitives import serialization

from trimtab.admission.certificates import Pair, issue, new_authority
from trimtab.kube.builtin import Node
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.kubeconfig import CONTEXT_VARIABLE
from trimtab.kube.transport import Transport
from trimtab.sandbox.node import DEFAULT_NODE
from trimtab.sandbox.pods.addresses import CERTIFIED_HOSTS, SERVICES
from trimtab.sandbox.pods.network import ClusterNetwork
from trimtab.sandbox.pods.settings import NodeSetup, ProcessPods
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready, stop_all
from trimtab.sandbox.programs import find_pod_programs

SERVICE_ACCOUNTS = Kind("", "v1", "ServiceAccount", "serviceaccounts")
_LIFETIME = timedelta(days=365)
_CLIENT_FLAGS = {
    "leader-elect": "false",
    "secure-port": 0,
    "kube-api-qps": 1000,
    "kube-api-burst": 1000,
}


class ControlPlane:
    """Every port is on loopback, and needs a certificate that only `state`'s owner can read.

    In a container of its own, the API server can also be reached from outside, as `public_name`.
    With the same `port`, it carries on from the `state` of an earlier run.
    With `pods`, those that it names run as local processes, in its `network`.
    """

    def __init__(
        self,
        programs: Mapping[str, Path],
        state: Path,
        logs: Path,
        api_flags: Mapping[str, object] | None = None,
        *,
        port: int | None = None,
        public_name: str | None = None,
        pods: ProcessPods | None = None,
    ) -> None:
        self.kubeconfig = state / "kubeconfig"
        self.kubectl = programs["kubectl"]
        self.processes: list[Process] = []
        self._programs = programs
        self._state = state
        self._logs = logs
        self._api_flags = api_flags or {}
        self._port = port or free_port()
        self._public_name = public_name
        if not (port and self.kubeconfig.exists()):
            self._write_credentials()
        self.api = Api(Transport(str(self.kubeconfig)), user_agent="trimtab-sandbox")
        self.network: ClusterNetwork | None = None
        self._node_command = [sys.executable, "-P", "-m", "trimtab.sandbox.node"]
        if pods:
            self._prepare_to_run(pods)

    def _prepare_to_run(self, pods: ProcessPods) -> None:
        programs = {**find_pod_programs(), "kubectl": self.kubectl}
        state = self._state.absolute()
        self.network = ClusterNetwork(programs, state)
        self.network.admit(self._port)
        setup = NodeSetup(pods=pods, programs=programs, state=state, api_port=self._port)
        file = state / "node.json"
        file.write_text(setup.model_dump_json())
        self._node_command = [*self.network.enter_as_node, *self._node_command, str(file)]
        self._api_flags = {
            "egress-selector-config-file": self.network.egress_file,
            "kubelet-certificate-authority": state / "ca.crt",
            "kubelet-client-certificate": state / "server.crt",
            "kubelet-client-key": state / "server.key",
            **self._api_flags,
        }

    def start(self) -> None:
        """Returns once the API server answers. Pods can run after `await_ready`."""
        self._start_api_server(self._start_etcd())
        self.await_api()
        common = {"kubeconfig": self.kubeconfig, **_CLIENT_FLAGS}
        manager = {
            # With no kubelet to send heartbeats, the node would be marked unreachable.
            "controllers": "*,-nodelifecycle",
            "service-account-private-key-file": self._state / "accounts.key",
            "root-ca-file": self._state / "ca.crt",
        }
        self._run("controller-manager", "kube-controller-manager", common | manager)
        self._run("scheduler", "kube-scheduler", common)
        env = os.environ | {"KUBECONFIG": str(self.kubeconfig), CONTEXT_VARIABLE: ""}
        self.processes.append(Process("node", self._node_command, self._logs / "node.log", env))

    def stop(self) -> None:
        stop_all(self.processes, grace=0)
        if self.network:
            self.network.close()

    def await_api(self) -> None:
        def answers() -> bool:
            return self.api.transport.send("GET", "/readyz", {}, None, 5).status == 200

        await_ready("the API server", answers, self.processes)

    def await_ready(self) -> None:
        def can_run_pods() -> bool:
            node = self.api.get(Node.kind, Key("", DEFAULT_NODE))
            account = self.api.get(SERVICE_ACCOUNTS, Key("default", "default"))
            return bool(node and account and not node["spec"].get("taints"))

        await_ready("the control plane", can_run_pods, self.processes)

    def _start_etcd(self) -> str:
        clients, peers = (f"https://127.0.0.1:{free_port()}" for _ in range(2))
        tls = {
            "cert-file": self._state / "server.crt",
            "key-file": self._state / "server.key",
            "trusted-ca-file": self._state / "ca.crt",
            "client-cert-auth": "true",
        }
        flags = {
            "data-dir": self._state / "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",
            # Without it, a watch that names no version fails with "Too large resource version".
            "experimental-watch-progress-notify-interval": "500ms",
        }
        self._run("etcd", "etcd", flags | tls | {f"peer-{name}": tls[name] for name in tls})
        return clients

    def _start_api_server(self, etcd: str) -> None:
        state = self._state
        flags = {
            "bind-address": "0.0.0.0" if self._public_name else "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": self._port,
            "tls-cert-file": state / "server.crt",
            "tls-private-key-file": state / "server.key",
            "client-ca-file": state / "ca.crt",
            "authorization-mode": "RBAC",
            "etcd-servers": etcd,
            "etcd-cafile": state / "ca.crt",
            "etcd-certfile": state / "server.crt",
            "etcd-keyfile": state / "server.key",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": state / "accounts.pub",
            "service-account-signing-key-file": state / "accounts.key",
            "service-cluster-ip-range": SERVICES,
            "allow-privileged": "true",
        }
        self._run("apiserver", "kube-apiserver", {**flags, **self._api_flags})

    def _run(self, role: str, program: str, flags: Mapping[str, object]) -> None:
        arguments = [f"--{name}={value}" for name, value in flags.items()]
        command: Sequence[str | Path] = [self._programs[program], *arguments]
        self.processes.append(Process(role, command, self._logs / f"{role}.log"))

    def _write_credentials(self) -> None:
        now = datetime.now(UTC)
        authority = new_authority("trimtab-sandbox", now, _LIFETIME)
        hosts = ["127.0.0.1", "localhost", *CERTIFIED_HOSTS, *filter(None, [self._public_name])]
        server = issue(authority, "sandbox", now, _LIFETIME, hosts=hosts)
        admin = issue(authority, "admin", now, _LIFETIME, group="system:masters")
        accounts = issue(authority, "service-accounts", now, _LIFETIME)
        files = {
            "ca.crt": authority.certificate_pem,
            "server.crt": server.certificate_pem,
            "server.key": server.key_pem,
            "accounts.key": accounts.key_pem,
            "accounts.pub": accounts.key.public_key().public_bytes(
                serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
            ),
            "kubeconfig": _kubeconfig(f"https://127.0.0.1:{self._port}", authority, admin),
        }
        for name, content in files.items():
            (self._state / name).touch(mode=0o600)
            (self._state / name).write_bytes(content)


def _kubeconfig(server: str, authority: Pair, user: Pair) -> bytes:
    def data(pem: bytes) -> str:
        return base64.b64encode(pem).decode()

    name = "trimtab-sandbox"
    cluster = {"server": server, "certificate-authority-data": data(authority.certificate_pem)}
    credentials = {
        "client-certificate-data": data(user.certificate_pem),
        "client-key-data": data(user.key_pem),
    }
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": credentials}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    return yaml.safe_dump(document).encode()
