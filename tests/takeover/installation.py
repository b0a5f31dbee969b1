"""A deployment of all five controllers, whose containers run as processes of either version."""

import json
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.deploy.kubelet import Kubelet, Service
from tests.deploy.support import kubectl
from tests.eno.stage import IMPATIENT, SETTINGS, running_plane
from tests.flyte.services import Cache, Events
from tests.flyte.stores import FileStore
from tests.jobset.driver import name_of
from tests.ray.fake import Heads
from tests.ray.fleets import QUICK
from tests.support.proxy import Proxy
from tests.support.release import export_release
from trimtab import Deployment, Pod, Secret
from trimtab.controllers.eno import portable
from trimtab.kube.transport import Transport
from trimtab.testing import Cluster, eventually

CONTROLLERS = ("jobset", "ray", "eno", "codeflare", "flyte")
PATIENCE_SECONDS = 180
STILL_RUNS = "test.example/still-runs"


class Version(NamedTuple):
    image: str
    python_path: str
    executor: str
    """Stands for `executor_image`, since the sandbox has no images."""


class Node(Kubelet):
    """Runs the code that a container's image names. Workers' calls to Ray reach the stand-in."""

    def __init__(self, plane, home, directory, versions, cleanup):
        super().__init__(plane, home, "trimtab", directory)
        self.heads, self._cleanup = Heads(), cleanup
        self._python_paths = {each.image: each.python_path for each in versions}

    def _run(self, pod, container, root, env, *rest):
        env = env | {"PYTHONPATH": self._python_paths.get(container["image"], "")}
        if container["name"] == "worker":
            proxy = Proxy(Transport(env["KUBECONFIG"]), root)
            self._cleanup.enter_context(closing(proxy)).pods = self.heads
            env["KUBECONFIG"] = str(proxy.kubeconfig)
        return super()._run(pod, container, root, env, *rest)


class Installation(ExitStack):
    def start(self, directory):
        enter, self._directory = self.enter_context, directory
        path = export_release(directory)
        executor = Path(path.partition(":")[0], *portable.__name__.split("."))
        self.released = Version("registry.example/trimtab:released", path, str(executor))
        self.current = Version("registry.example/trimtab:current", "", portable.__path__[0])

        self.plane = enter(running_plane(directory, paths=[executor]))
        self.home = Cluster(self.plane.api, "trimtab-system")
        self.events, self._cache = enter(Events()), enter(Cache())
        self.store = FileStore(directory / "store")
        self.store.root.mkdir()
        self._service = enter(Service())
        self.callback(self._service.shutdown)
        self.node = Node(self.plane, self.home, directory, (self.released, self.current), self)
        self.callback(lambda: [each.kill() for each in self.node.processes])
        self._proxy = enter(closing(Proxy(self.plane.api.transport, directory)))
        self._proxy.pods = self.node.heads  # `plan` calls Ray too.
        self.running, self._templates = {}, {}
        self.kubectl("create", "namespace", "flyte")
        self.kubectl("create", "serviceaccount", "scraper", "--namespace=default")

    def kubectl(self, *words):
        return kubectl(self.plane, *words)

    def use(self, version):
        """From now on, commands and the config file are this version's."""
        self.version = version
        executor = {
            "installer_command": ["true"],
            "executor_command": [sys.executable, "-I", version.executor],
        }
        services = {"EventsServiceURL": self.events.url, "cacheServiceURL": self._cache.url}
        flyte = {"executor": services | {"requeueDuration": "1s"}, "storage": self.store.settings}
        ray = QUICK | {"poll_jobs": 1, "poll_services": 1}
        config = {
            "webhook": {"url": self._service.url},
            "controllers": {"ray": ray, "eno": SETTINGS | IMPATIENT | executor, "flyte": flyte},
        }
        (self._directory / "trimtab.yaml").write_text(yaml.safe_dump(config))

    def trimtab(self, *words, exits=0):
        """As an administrator runs it."""
        env = {"KUBECONFIG": str(self._proxy.kubeconfig), "PYTHONPATH": self.version.python_path}
        flags = f"--controllers={','.join(CONTROLLERS)}", f"--config={self._directory}/trimtab.yaml"
        return _trimtab([*words, *flags], os.environ | env, exits)

    def in_watcher(self, *words):
        """As `kubectl exec` runs it."""
        return _trimtab(words, self.running["watch"].env, 0)

    def install(self):
        """A simulated pod ends at once, so a worker's is held for as long as its process runs."""
        workers = self._pods_of("worker") if self.running else []
        for name in workers:
            self.home.patch(Pod, name, {"metadata": {"finalizers": [STILL_RUNS]}})
        with ThreadPoolExecutor(1) as pool:
            install = pool.submit(self.trimtab, "install", f"--image={self.version.image}")
            if workers:
                eventually(lambda: install.done() or self._is_deleted("worker"), PATIENCE_SECONDS)
                if self._is_deleted("worker"):
                    self._stop("worker")
            for name in workers:
                self.home.patch(Pod, name, {"metadata": {"finalizers": None}})
        return install.result()

    def roll(self):
        """As Deployments do, with one replica each. Returns those that were replaced."""
        wanted = {
            name_of(each).removeprefix("trimtab-"): each["spec"]["template"]
            for each in self.home.list(Deployment)
        }
        for name in self.running.keys() - wanted.keys():
            self._stop(name)
        changed = {name for name in wanted if wanted[name] != self._templates.get(name)}
        replaced = changed & self.running.keys()
        with ThreadPoolExecutor(len(wanted)) as pool:
            starts = [pool.submit(self._replace, name) for name in changed]
        for each in starts:
            each.result()
        self._templates = wanted
        return replaced

    def _replace(self, name):
        new = self.node.start(name)
        if name == "webhook":
            self._service.backend = new.port
        if name in self.running:
            self._stop(name)
        self.running[name] = new

    def _stop(self, name):
        self.node.stop(self.running.pop(name))
        self._templates.pop(name, None)

    def _pods_of(self, name):
        labels = self.home.get(Deployment, f"trimtab-{name}")["spec"]["selector"]["matchLabels"]
        selector = ",".join(f"{label}={value}" for label, value in labels.items())
        return list(map(name_of, self.home.list(Pod, selector)))

    def _is_deleted(self, name):
        return "deletionTimestamp" in self.home.get(Deployment, f"trimtab-{name}")["metadata"]

    def redis(self):
        template = self.home.get(Deployment, "trimtab-redis")["spec"]["template"]
        return template, self._pods_of("redis"), self.running["redis"].process.pid

    def secrets(self):
        found = self.home.list(Secret)
        return {(name_of(e), key): value for e in found for key, value in e["data"].items()}

    def history(self, target, namespace):
        answer = json.loads(self.in_watcher("explain", target, "-n", namespace, "-o", "json"))
        return {(target, each["controller"]): each["reconciles"] for each in answer["controllers"]}

    def scrape(self):
        address = self.running["watch"].env["TRIMTAB_METRICS__ADDRESS"]
        if self.version == self.released:
            return urllib3.request("GET", f"http://{address}/metrics")
        token = self.kubectl("create", "token", "scraper", "--namespace=default").strip()
        with urllib3.PoolManager(cert_reqs="CERT_NONE") as pool:  # It signs its own certificate.
            headers = {"Authorization": f"Bearer {token}"}
            return pool.request("GET", f"https://{address}/metrics", headers=headers)

    def counters(self):
        """Those of the whole fleet. A process's own start again with it."""
        return Counter(
            {
                (sample.name, *sorted(sample.labels.items())): sample.value
                for family in text_string_to_metric_families(self.scrape().data.decode())
                if family.type == "counter" and not family.name.startswith(("process_", "python_"))
                for sample in family.samples
                if sample.name.endswith("_total")
            }
        )

    def logs(self):
        return "".join(each.log.read_text() for each in self.node.processes)


def _trimtab(words, env, exits):
    command = [sys.executable, "-P", "-m", "trimtab", *words]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout
