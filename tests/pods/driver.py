"""Builds pods that run, and looks at them as a user does."""

import subprocess

from trimtab import Pod
from trimtab.kube.kinds import Kind
from trimtab.testing import eventually

EVENTS = Kind("", "v1", "Event", "events")
IDLE = "trap 'exit 0' TERM; while :; do sleep 0.05; done"


def shell(script, name="main", **fields):
    return {"name": name, "image": "run/shell", "command": ["sh", "-c", script], **fields}


def python(script, name="main", **fields):
    command = ["python3", "-u", "-c", script]
    return {"name": name, "image": "run/python", "command": command, **fields}


def until(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"


def mount(name, path, **fields):
    return {"name": name, "mountPath": path, **fields}


class Pods:
    def __init__(self, plane, cluster, cache):
        self.plane, self.cluster = plane, cluster
        self.kubectl_command = [
            plane.kubectl,
            f"--kubeconfig={plane.kubeconfig}",
            f"--cache-dir={cache}",
            f"--namespace={cluster.namespace}",
        ]

    def create(self, kind, name, api_version="v1", **fields):
        metadata = {"name": name, **fields.pop("metadata", {})}
        body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}
        return eventually(lambda: self.cluster.create(body))  # Until the namespace has an account.

    def start(self, name, *containers, metadata=None, **spec):
        spec = {"restartPolicy": "Never", "containers": containers, **spec}
        self.create("Pod", name, metadata=metadata or {}, spec=spec)

    def run(self, name, *containers, **spec):
        """The lines that the pod printed on its way to success."""
        self.start(name, *containers, **spec)
        assert self.await_end(name)["phase"] == "Succeeded", self.logs(name)
        return self.logs(name).splitlines()

    def status(self, name):
        return self.cluster.get(Pod, name)["status"]

    def container(self, name):
        return self.status(name)["containerStatuses"][0]

    def condition(self, name, type):
        return {each["type"]: each["status"] for each in self.status(name)["conditions"]}[type]

    def await_ready(self, name):
        eventually(lambda: self.condition(name, "Ready") == "True")

    def await_end(self, name):
        eventually(lambda: self.status(name)["phase"] in ("Succeeded", "Failed"))
        return self.status(name)

    def await_event(self, name, reason, text):
        def found():
            return [
                each
                for each in self.plane.api.list(EVENTS, self.cluster.namespace)
                if (each["involvedObject"]["name"], each["reason"]) == (name, reason)
                and text in each["message"]
            ]

        return eventually(found)[0]

    def kubectl(self, *arguments):
        return subprocess.run([*self.kubectl_command, *arguments], capture_output=True, text=True)

    def logs(self, name, *arguments):
        result = self.kubectl("logs", name, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout
