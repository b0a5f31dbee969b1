"""The less usual deployment, run for real: own Redis over TLS, a pool, secure metrics."""

import base64
import os
from contextlib import ExitStack

import pytest
import urllib3
import yaml

from tests.deploy.kubelet import Kubelet
from tests.deploy.support import IMAGE, config_flag, kubectl, removed_afterwards, trimtab
from tests.test_docs import python_in
from tests.test_redis import PASSWORD, running
from trimtab import ConfigMap, Key, Secret
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.testing import Cluster, eventually

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Unverified HTTPS")]


def test_a_loaded_controller_runs_in_its_pool_on_the_users_redis(control_plane, cluster, tmp_path):
    (tmp_path / "greeting.py").write_text(python_in("README.md"))
    config = config_flag(tmp_path, installation="own", namespace="own-system")
    with ExitStack() as cleanup:
        cleanup.enter_context(removed_afterwards(control_plane.api, "own"))
        redis = cleanup.enter_context(running(tmp_path))
        trimtab(
            *("install", IMAGE, config, f"--load={tmp_path}/greeting.py", "--worker-pool=greeting"),
            *("--redis-secret=mine", "--redis-ca"),
            env=os.environ | {"KUBECONFIG": str(control_plane.kubeconfig)},
        )
        home = Cluster(control_plane.api, "own-system")
        texts = {
            "url": redis.url,
            "password": PASSWORD,
            "ca.crt": (tmp_path / "ca.crt").read_text(),
        }
        data = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
        home.create(Secret(metadata={"name": "mine"}, data=data).to_json())
        kubelet = Kubelet(control_plane, home, "own", tmp_path)
        cleanup.callback(lambda: [process.kill() for process in kubelet.processes])
        watcher = kubelet.start("watch")
        kubelet.start("worker-greeting")

        greeting = {"apiVersion": "example.com/v1", "kind": "Greeting", "spec": {"name": "you"}}
        cluster.create(greeting | {"metadata": {"name": "hi"}})
        eventually(lambda: cluster.get(ConfigMap, "hi")["data"] == {"text": "Hello, you!"})

        file = write_kubeconfig(control_plane, Key("default", "default"), tmp_path / "scraper")
        token = yaml.safe_load(file.read_text())["users"][0]["user"]["token"]

        def scrape():
            url = f"https://{watcher.env['TRIMTAB_METRICS__ADDRESS']}/metrics"
            pool = urllib3.PoolManager(cert_reqs="CERT_NONE")
            return pool.request("GET", url, headers={"Authorization": f"Bearer {token}"})

        assert scrape().status == 403
        binding = ("--clusterrole=own-metrics-reader", "--serviceaccount=default:default")
        kubectl(control_plane, "create", "clusterrolebinding", "own-scraper", *binding)
        eventually(lambda: b"workqueue_depth{" in scrape().data)
