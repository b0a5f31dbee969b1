"""The real codeflare-sdk, with the `ray` controller and simulated pods.

The SDK imports Ray, which may look for the internet, so it runs only where there is no route out.
"""

import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.codeflare.manifests import reserving
from tests.codeflare.site import Wrapped
from trimtab import Node, Pod, View
from trimtab.controllers.codeflare import AppWrapper
from trimtab.sandbox.node import DEFAULT_NODE
from trimtab.testing import Cluster, Fleet, eventually

SDK_PYTHON = Path(__file__).parents[2] / "build" / "codeflare-sdk" / "bin" / "python"
IS_CUT_OFF = [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (IS_CUT_OFF and SDK_PYTHON.exists()), reason="make test-codeflare-sdk"),
]


class RayCluster(View, group="ray.io", version="v1"):
    pass


def test_the_sdk_brings_a_ray_cluster_up_and_takes_it_down(control_plane, tmp_path):
    cluster = Cluster.in_new_namespace(control_plane.api)
    (tmp_path / ".kube").mkdir()
    shutil.copy(control_plane.kubeconfig, tmp_path / ".kube" / "config")
    env = {"HOME": str(tmp_path), "PATH": os.defpath}
    env |= {"RAY_USAGE_STATS_ENABLED": "0", "DO_NOT_TRACK": "1"}

    def sdk(action):
        command = [SDK_PYTHON, Path(__file__).with_name("sdk_client.py"), cluster.namespace, action]
        return subprocess.check_output(command, env=env, cwd=tmp_path, text=True).split()[-1]

    cluster.patch(Node, DEFAULT_NODE, {"status": {"allocatable": {"cpu": "5"}}}, "status")
    with Fleet(control_plane, tmp_path, controllers=["codeflare", "ray"]) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("watch", "worker", "webhook")
        fleet.await_serving()
        in_the_way = eventually(lambda: Wrapped(cluster, reserving("in-the-way", 2))).runs()

        assert sdk("up") == "QUEUEING"
        in_the_way.delete()
        # The SDK raises KeyError for a RayCluster that has no status yet.
        eventually(lambda: cluster.get(RayCluster, "wrapped")["status"])
        assert sdk("ready") == "READY"
        eventually(lambda: cluster.get(AppWrapper, "wrapped")["status"]["running"] == 3)
        Wrapped(cluster, reserving("the-rest", 1)).runs()

        sdk("down")
        eventually(lambda: not cluster.list(RayCluster) and not cluster.list(Pod), 120)
        assert sdk("status") == "UNKNOWN"
