"""Runs a Deployment's containers as local processes: its arguments, variables, files and token.

Only addresses are changed, since all share loopback.
"""

import base64
import os
import select
import signal
import socket
import socketserver
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import urllib3

from tests.support import web
from trimtab import ConfigMap, Deployment, Key, Secret
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready
from trimtab.sandbox.programs import find_programs


class Replica(NamedTuple):
    process: Process
    port: int
    """The webhook server's."""
    env: dict
    """As `kubectl exec` would give it."""
    sidecars: tuple = ()


class Kubelet:
    def __init__(self, plane, home, installation, directory, python=sys.executable):
        self._python = python
        self._plane, self._home, self._directory = plane, home, directory
        self._prefix = f"{installation}-"
        self._redis_port = free_port()
        self.processes = []

    def start(self, name):
        """Returns once the readiness probe passes."""
        pod = self._home.get(Deployment, self._prefix + name)["spec"]["template"]["spec"]
        root = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self._directory))
        ports = {each: free_port() for each in ("health", "metrics", "flower", "webhook")}
        env = {f"TRIMTAB_{n.upper()}__ADDRESS": f"127.0.0.1:{port}" for n, port in ports.items()}
        del env["TRIMTAB_WEBHOOK__ADDRESS"]
        env |= {
            "TRIMTAB_WEBHOOK__HOST": "127.0.0.1",
            "TRIMTAB_WEBHOOK__PORT": str(ports["webhook"]),
        }
        env |= {"PATH": os.environ["PATH"], "HOME": str(root), "KUBECONFIG": str(root / "token")}
        if pod["automountServiceAccountToken"]:
            account = Key(self._home.namespace, pod["serviceAccountName"])
            write_kubeconfig(self._plane, account, root / "token")

        sidecars, own_redis = [], free_port()
        for container in pod.get("initContainers", []):
            step, _ = self._run(pod, container, root, env, own_redis)
            if container.get("restartPolicy") == "Always":
                sidecars.append(step)
            else:
                assert step.wait(120) == 0, step.last_words()
        (container,) = pod["containers"]
        redis_port = own_redis if sidecars else self._redis_port
        process, env = self._run(pod, container, root, env, redis_port)
        await_ready(name, lambda: self._passes(container["readinessProbe"], ports), [process])
        return Replica(process, ports["webhook"], env, tuple(sidecars))

    def stop(self, replica):
        for process in (replica.process, *replica.sidecars):
            process.signal(signal.SIGTERM)
            assert process.wait(60) == 0, process.last_words()

    def _passes(self, probe, ports):
        if "tcpSocket" in probe:
            socket.create_connection(("127.0.0.1", self._redis_port)).close()
            return True
        url = f"http://127.0.0.1:{ports[probe['httpGet']['port']]}{probe['httpGet']['path']}"
        with suppress(urllib3.exceptions.HTTPError):
            return web.get(url, retries=False).status == 200

    def _run(self, pod, container, root, env, redis_port):
        hosts = (f"{self._prefix}redis", "127.0.0.1")
        moved = {f"{host}:6379": f"127.0.0.1:{redis_port}" for host in hosts}
        volumes = {each["name"]: each for each in pod.get("volumes", [])}
        for mount in container.get("volumeMounts", []):
            volume, files = volumes[mount["name"]], {}
            if "configMap" in volume:
                files = self._home.get(ConfigMap, volume["configMap"]["name"])["data"]
            elif "secret" in volume:
                files = self._secret(volume["secret"]["secretName"])
            for name, text in files.items():
                (root / name).write_text(text)
                moved[f"{mount['mountPath']}/{name}"] = str(root / name)
        env = env | {each["name"]: self._value(each, moved) for each in container["env"]}
        expansions = {f"$({name})": value for name, value in env.items()}
        arguments = [expansions.get(each, each) for each in container["args"]]
        if "command" in container:
            here = ["--bind", "127.0.0.1", "--port", str(redis_port), "--dir", root]
            command = [find_programs()[container["command"][0]], *arguments, *here]
        else:
            command = [self._python, "-P", "-m", "trimtab", *arguments]
        process = Process(container["name"], command, root / f"{container['name']}.log", env)
        self.processes.append(process)
        return process, env

    def _secret(self, name):
        data = self._home.get(Secret, name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def _value(self, variable, moved):
        if source := variable.get("valueFrom", {}).get("secretKeyRef"):
            data = self._secret(source["name"])
            return data.get(source["key"], "") if source.get("optional") else data[source["key"]]
        value = variable["value"]
        for old, new in moved.items():
            value = value.replace(old, new)
        return value


class Service(socketserver.ThreadingTCPServer):
    """Sends each new connection to `backend`. Open ones stay where they are, as with kube-proxy."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.backend = 0
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.backend)) as far:
            while True:
                for ready in select.select([near, far], [], [])[0]:
                    if not (data := ready.recv(1 << 16)):
                        return
                    (far if ready is near else near).sendall(data)
