"""The oldest and the newest versions that docs/limits.md says are supported."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
import redis

from tests.deploy.support import IMAGE, config_flag, kubectl, trimtab
from tests.eno.stage import require_namespaces
from tests.ray.manifests import ray_cluster
from tests.support.dev import COMPLETED, running_dev
from trimtab.sandbox.programs import KUBERNETES, _fetched
from trimtab.testing.plugin import running_control_plane

pytestmark = [pytest.mark.slow, pytest.mark.external, pytest.mark.timeout(1800)]
CHECKOUT = Path(__file__).parents[2]
TROUBLE = re.compile(r"^.*(?:Traceback|[a-z]Warning: |RBAC refused|restarting it).*", re.MULTILINE)


class Versions(NamedTuple):
    python: str
    kubernetes: str
    store: str
    store_version: str


OLDEST = Versions("3.11.0", "1.29.4", "redis", "6.2.5")
NEWEST = Versions("3.14.8", "1.34.3", "redis", "8.8.0")
VALKEY = NEWEST._replace(store="valkey", store_version="9.1.0")


def fetched(package, version, *more):
    return _fetched(f"{package}-{version}", [f"{package}=={version}", *more])


def put_on_path(versions, folder, monkeypatch):
    """The sandbox prefers these to its own."""
    client = f"kubernetes-client=={versions.kubernetes}"
    kubernetes = fetched("kubernetes-server", versions.kubernetes, client, "etcd=3.4")
    server = f"{versions.store}-server"
    folder.mkdir()
    for name in (*KUBERNETES, "etcd"):
        (folder / name).symlink_to(kubernetes / name)
    (folder / "redis-server").symlink_to(fetched(server, versions.store_version) / server)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def versions_in(dev, kubectl):
    """As the running processes give them."""
    (python,) = {psutil.Process(pid).exe() for pid in dev.pids("worker") + dev.pids("watch")}
    with redis.Redis.from_url(dev.summary["redis_url"]) as client:
        facts = client.info("server")
    store = facts.get("server_name", "redis")
    return Versions(
        output_of(python, "--version").split()[1],
        json.loads(kubectl("get", "--raw", "/version"))["gitVersion"].removeprefix("v"),
        store,
        facts[f"{store}_version"],
    )


@pytest.mark.parametrize("versions", [OLDEST, NEWEST, VALKEY], ids=["oldest", "newest", "valkey"])
def test_a_fresh_installation_runs_the_demo_of_all_five(versions, tmp_path, monkeypatch):
    require_namespaces()
    put_on_path(versions, tmp_path / "programs", monkeypatch)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv = tmp_path / "venv"
    output_of(fetched("python", versions.python) / "python", "-m", "venv", venv)
    output_of(venv / "bin/pip", "install", "--quiet", "--only-binary=:all:", f"{CHECKOUT}[all]")

    def kubectl(*words, **options):
        where = f"--kubeconfig={dev.summary['kubeconfig']}", f"--cache-dir={tmp_path}/cache"
        return output_of(dev.summary["kubectl"], *where, *words, **options)

    # Eno and Ray have no demo of their own, and Eno's pods must really run.
    real = "--run-image=debian:*", "--run-image=trimtab"
    with running_dev(venv / "bin/trimtab", tmp_path, *real) as dev:
        dev.await_output(COMPLETED)
        assert versions_in(dev, kubectl) == versions
        kubectl("apply", "-f", CHECKOUT / "examples/eno.yaml")
        kubectl("apply", "-f", "-", input=json.dumps(ray_cluster(name="demo")))
        for target, wanted in {
            "appwrapper/wrapped-demo": "jsonpath={.status.state}=Completed",
            "taskaction/demo": "condition=Succeeded",
            "raycluster/demo": "condition=RayClusterProvisioned",
            "composition/hello": "jsonpath={.status.simplified.status}=Ready",
        }.items():
            kubectl("wait", target, f"--for={wanted}", "--timeout=5m")
        assert "Hello, world!" in kubectl("get", "configmap/greeting", "-o=yaml")
        logs = [each.read_text() for each in (dev.directory / "sandbox-logs").glob("*.log")]
        assert dev.stop(signal.SIGINT)[0] == 0
    assert TROUBLE.findall("\n".join([dev.output, *logs])) == []


@pytest.mark.parametrize("layout", [[], ["--single-pod"]], ids=["fleet", "single-pod"])
def test_the_oldest_kubernetes_accepts_the_manifests_of_all_five(layout, tmp_path, monkeypatch):
    put_on_path(OLDEST, tmp_path / "programs", monkeypatch)
    eno = {"executor_image": "trimtab", "synthesizer_pod_namespace": "default"}
    flyte = {"storage": {"root": "/data"}}
    config = config_flag(tmp_path, controllers={"eno": eno, "flyte": flyte})
    five = "--controllers=jobset,ray,eno,codeflare,flyte"
    manifests = trimtab("manifests", five, config, IMAGE, *layout)
    with running_control_plane(tmp_path) as plane:
        assert plane.api.request("GET", "/version")["gitVersion"] == f"v{OLDEST.kubernetes}"
        kubectl(plane, "create", "namespace", "flyte")
        kubectl(plane, "apply", "--server-side", "--validate=strict", "-f-", input=manifests)
        patiently = "--all", "--timeout=2m"
        kubectl(plane, "wait", "crd", "--for=condition=Established", *patiently)
        home = "--namespace=trimtab-system"
        kubectl(plane, "wait", home, "deployment", "--for=condition=Available", *patiently)


def test_the_docs_name_these_versions():
    page = (CHECKOUT / "docs/limits.md").read_text()
    assert [each for each in {*OLDEST, *NEWEST, *VALKEY} if each not in page.lower()] == []
