"""Runs `docker compose` as a user does, in a fresh copy of the checkout."""

import json
import os
import secrets
import shutil
import subprocess
from pathlib import Path

from trimtab.controllers.jobset import JobSet, jobsets
from trimtab.kube.client import Api
from trimtab.kube.merge_patch import merged
from trimtab.kube.transport import Transport
from trimtab.sandbox.ports import free_port
from trimtab.sdk.controller import declaration_of

CHECKOUT = Path(__file__).parents[2]


def run(*command, check=True, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert not (check and result.returncode), f"{command}\n{result.stdout}\n{result.stderr}"
    return result


def fresh_clone(folder):
    listed = run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    )
    for name in listed.stdout.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    return folder


class Stack:
    """Its own project name and ports keep it apart from a stack that the developer is running."""

    def __init__(self, clone, *files, **env):
        self.clone = clone
        self.project = f"trimtab-test-{secrets.token_hex(3)}"
        ports = {f"{name}_PORT": str(free_port()) for name in ("API", "FLOWER", "WEBHOOK")}
        self.env = {**os.environ, "COMPOSE_PROJECT_NAME": self.project, **ports, **env}
        self._files = [f"--file={name}" for name in files]

    def compose(self, *arguments, check=True):
        command = ("docker", "compose", *self._files, *arguments)
        return run(*command, check=check, cwd=self.clone, env=self.env)

    def up(self, *arguments):
        self.compose("up", "--wait", *arguments)

    def containers(self, *services):
        ids = self.compose("ps", "--all", "--quiet", *services).stdout.split()
        return json.loads(run("docker", "inspect", *ids).stdout)

    def services(self):
        return sorted(service_of(each) for each in self.containers())

    def log(self, *services):
        return self.compose("logs", "--no-color", *services).stdout

    def password(self, name):
        path = f"/compose/settings/{name}-password"
        return self.compose("exec", "-T", "flower", "cat", path).stdout.strip()

    def copy_kubeconfig(self):
        self.compose("cp", "control-plane:/compose/state/host-kubeconfig", "kubeconfig")
        return self.clone / "kubeconfig"

    def api(self):
        return Api(Transport(str(self.copy_kubeconfig())))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(self.compose("logs", "--no-color", "--tail=20", check=False).stdout)
        self.compose("--profile=*", "down", "--volumes", check=False)
        images = (f"{self.project}-{name}" for name in ("runtime", "control-plane"))
        run("docker", "image", "rm", "--no-prune", *images, check=False)


def service_of(container):
    return container["Config"]["Labels"]["com.docker.compose.service"]


def jobset(name, **spec):
    """One Job of one pod, which needs no webhook's defaults."""
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "busybox"}]}
    jobs = [{"name": "main", "replicas": 1, "template": {"spec": {"template": {"spec": pod}}}}]
    changes = {"metadata": {"name": name}, "spec": {"replicatedJobs": jobs, **spec}}
    return merged(declaration_of(jobsets).demo.to_json(), changes)


def completed(cluster):
    return sorted(
        each["metadata"]["name"]
        for each in cluster.list(JobSet)
        if each.get("status", {}).get("terminalState") == "Completed"
    )


INVALID = jobset("invalid", successPolicy={"operator": "All", "targetReplicatedJobs": ["absent"]})
"""Only the webhook can tell."""
