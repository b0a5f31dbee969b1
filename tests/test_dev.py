import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import urllib3

from tests.support import web
from tests.support.dev import COMPLETED, running_dev
from trimtab.testing import eventually

TRIMTAB = Path(sys.executable).with_name("trimtab")


def test_dev_completes_the_demo_restarts_a_role_and_leaves_nothing_behind(tmp_path):
    for shadow in ("tasks.py", "watchers.py", "beat_schedule.py"):
        (tmp_path / shadow).write_text("raise SystemExit('the user's own module was imported')")
    own_kubeconfig = tmp_path / "own-kubeconfig"
    own_kubeconfig.write_text("not: [even, yaml")

    own = {"TRIMTAB_CONTEXT": "production", "HTTPS_PROXY": "http://127.0.0.1:1"}
    with running_dev(
        TRIMTAB, tmp_path, env=os.environ | own | {"KUBECONFIG": str(own_kubeconfig)}
    ) as dev:
        dev.await_output(COMPLETED)
        summary = dev.summary
        roles = [each["role"] for each in summary["processes"]]
        assert set(roles) >= {"redis", "etcd", "apiserver", "watch", "beat", "webhook", "flower"}
        assert roles.count("worker") == 2
        assert {"worker-codeflare", "worker-eno"} <= set(roles)
        assert f"export KUBECONFIG={summary['kubeconfig']}" in dev.output
        listed = re.search(r"kubectl get (\S+)", dev.output)[1].split(",")
        assert len(listed) == len(set(listed))
        assert {"jobsets", "rayclusters", "rayjobs", "rayservices"} <= set(listed)
        assert "resourceslices.eno.azure.io" in listed  # Kubernetes has that plural too.

        kubectl = [
            summary["kubectl"],
            f"--kubeconfig={summary['kubeconfig']}",
            f"--cache-dir={tmp_path}/cache",
        ]
        table = subprocess.check_output([*kubectl, "get", "jobset", "demo"], text=True)
        assert table.splitlines()[1].split()[:4] == ["demo", "Completed", "0", "True"]
        counted = b'jobset_completed_total{jobset_name="demo",namespace="default"} 1.0'
        eventually(lambda: counted in web.get(summary["metrics_url"]).data)
        scraped = web.get(summary["metrics_url"]).data.decode()
        assert "controller_runtime_webhook_requests_total{" in scraped
        series = [line.rpartition(" ")[0] for line in scraped.splitlines() if line[0] != "#"]
        assert len(series) == len(set(series))
        advice = "\n".join(line for line in dev.output.splitlines() if line.startswith("    "))
        status = subprocess.check_output(["sh", "-ec", advice], text=True, env={"HOME": tmp_path})
        assert "QUEUED" in status
        flower = urllib3.util.parse_url(summary["flower_url"])
        login = urllib3.make_headers(basic_auth=flower.auth)
        assert web.get(summary["flower_url"], headers=login).status == 200

        sockets = [
            c
            for each in summary["processes"]
            for c in psutil.Process(each["pid"]).net_connections()
        ]
        assert {c.laddr.ip for c in sockets if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}

        second = subprocess.run(
            [TRIMTAB, "dev", "--dir", dev.directory], capture_output=True, text=True
        )
        assert (second.returncode, "pass another --dir" in second.stderr) == (2, True)

        (watcher,) = dev.pids("watch")
        os.kill(watcher, signal.SIGKILL)
        eventually(lambda: dev.pids("watch") != [watcher])
        assert dev.stop(signal.SIGINT) == (0, [])
        assert "Traceback" not in dev.output
        assert "RBAC refused" not in dev.output
    assert not (dev.directory / "sandbox.json").exists()
    assert own_kubeconfig.read_text() == "not: [even, yaml"


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)]
)
def test_dev_leaves_nothing_behind_when_it_is_stopped_while_starting(tmp_path, number):
    with running_dev(TRIMTAB, tmp_path, "--no-demo", "--workers", "1") as dev:
        dev.await_output("Starting Trimtab")
        _, survivors = dev.stop(number)

        def is_over(process):
            try:
                return process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        eventually(lambda: all(map(is_over, survivors)), timeout=10)
