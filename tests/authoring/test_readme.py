"""From a new project to a fleet, by the README's own commands, outside the checkout."""

import json
import signal
import subprocess
import sys

import pytest

from tests.authoring.project import CHECKOUT, blocks, shell
from tests.deploy.kubelet import Kubelet
from tests.deploy.support import removed_afterwards
from trimtab import Deployment
from trimtab.testing import Cluster, eventually
from trimtab.testing.plugin import running_control_plane

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture
def control_plane(tmp_path_factory):
    """A new user's, without the CRD of the same name that examples/website.py installs."""
    with running_control_plane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


def test_a_project_goes_through_run_and_one_pod_to_a_fleet(control_plane, tmp_path):
    _, make, run, installs, _ = blocks("README.md", "sh")
    as_one_pod, as_a_fleet = installs.splitlines()
    programs, project = tmp_path / "venv/bin", tmp_path / "website"
    shell(f"{sys.executable} -m venv venv; venv/bin/pip install -q {CHECKOUT}", tmp_path)
    assert "2 passed" in shell(make, tmp_path, programs)
    where = {"KUBECONFIG": str(control_plane.kubeconfig), "KUBECACHEDIR": str(tmp_path / "cache")}

    def terminal(script):
        return shell(script, project, programs, control_plane.kubectl.parent, **where)

    def scale_to(replicas):
        patch = json.dumps({"spec": {"replicas": replicas}})
        terminal(f"kubectl patch website/sample --type=merge --patch='{patch}'")
        ready = f"jsonpath='{{.status.readyReplicas}}'={replicas}"
        terminal(f"kubectl wait website/sample --for={ready} --timeout=2m")
        return Cluster(control_plane.api, "default").get(Deployment, "sample")["metadata"]["uid"]

    home = Cluster(control_plane.api, "trimtab-website")
    # The project's own environment stands for its image.
    kubelet = Kubelet(control_plane, home, "website", tmp_path, python=programs / "python")
    with removed_afterwards(control_plane.api, "website"):
        command = [programs / "trimtab", *run.split()[1:]]
        running = subprocess.Popen(command, cwd=project, env=where)
        try:
            eventually(lambda: "website" in terminal("kubectl api-resources"), 120)
            terminal("kubectl apply -f sample.yaml")
            uid = scale_to(2)
            running.send_signal(signal.SIGINT)
            assert running.wait(60) == 0

            terminal(f"pip install -q .\n{as_one_pod}")
            pod = kubelet.start("standalone")
            assert scale_to(3) == uid

            assert "deployment/website-standalone in trimtab-website deleted" in terminal(
                as_a_fleet
            )
            kubelet.stop(pod)
            for role in ("redis", "watch", "worker", "beat", "flower"):
                kubelet.start(role)
            assert scale_to(4) == uid
            assert home.get(Deployment, "website-worker")["spec"]["replicas"] == 5
        finally:
            for process in (running, *kubelet.processes):
                process.kill()
            running.wait()
