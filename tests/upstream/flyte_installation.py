"""Flyte's program with its chart's config and rights, on PostgreSQL and SeaweedFS, and its SDK."""

import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from tests.flyte.real import CHECKOUT, SCRIPTS
from tests.flyte.stores import SeaweedFS
from tests.upstream.flyte_chart import HOME, NAME, Release, source
from tests.upstream.operators import binary
from trimtab import Key, Pod, merged
from trimtab.controllers.flyte import TaskAction
from trimtab.kinds import Namespace, PodTemplate
from trimtab.kube.discovery import await_served
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.pods.addresses import NODE
from trimtab.sandbox.pods.settings import ProcessPods
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready, stop_all
from trimtab.sandbox.programs import find_programs
from trimtab.testing import Cluster, Fleet

SDK = (CHECKOUT / "build" / "flyte-ray").resolve()
PATIENCE = 400
WITHOUT_EXECUTOR = {
    "executor": {"leaderElect": True},
    "webhook": {"disableCreateMutatingWebhookConfig": True},
}
"""What the manual says to put under the chart's `configuration.inline`."""

_QUIET = {"DO_NOT_TRACK": "1", "FLYTE_DISABLE_SENTRY": "true", "RAY_USAGE_STATS_ENABLED": "0"}
_INSTALLED = ("CustomResourceDefinition", "ServiceAccount", "ClusterRole", "ClusterRoleBinding")
# Outside a pod, its election finds no namespace.
_AS_IN_A_POD = f"""
account=/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs tmpfs /run && mkdir -p $account && printf {HOME} > $account/namespace && exec "$@"
"""


@contextmanager
def installation(directory):
    binary("FLYTE"), binary("FLYTE_COPILOT"), source()
    if not all(map(shutil.which, ("postgres", "weed"))):
        pytest.skip("Flyte needs PostgreSQL and SeaweedFS on PATH")
    with ExitStack() as cleanup:
        yield Installation(directory, cleanup)


class Installation:
    def __init__(self, directory, cleanup):
        self._directory, self._program, self._port = directory, None, free_port()
        self.gates = self._folder("files/gates")
        shutil.copy(binary("FLYTE_COPILOT"), self.gates.with_name("copilot"))
        self._store = cleanup.enter_context(SeaweedFS(self._folder("store")))
        self._database = cleanup.enter_context(_postgres(self._folder("postgres")))
        images = ["flyte-local", "*/flyte-binary-v2:*"]
        pods = ProcessPods(images=images, paths=[SDK], host_paths=[self.gates.parent])
        state = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        self.plane = ControlPlane(find_programs(), state, self._folder("logs"), pods=pods)
        cleanup.callback(self.plane.stop)
        self.plane.start()
        self.plane.await_ready()
        for port in (self._port, self._store.port):
            self.plane.network.admit(port, to_pods=True)
        self.cluster = Cluster(self.plane.api, HOME)
        self._install()
        cleanup.callback(lambda: self._program and self._program.kill())

    def upgrade(self, inline):
        """As `helm upgrade` does to its Deployment, whose strategy is Recreate."""
        stop_all(filter(None, [self._program]), grace=40)
        config = self._release(inline).mount_config(self._directory / "config.d")
        account = write_kubeconfig(self.plane, Key(HOME, NAME), self._directory / "account")
        env = _QUIET | {"KUBECONFIG": str(account), "PATH": "/usr/bin:/bin"}
        command = ["unshare", "--mount", "sh", "-c", _AS_IN_A_POD, "-", binary("FLYTE")]
        log = self._directory / "flyte.log"
        self._program = Process("flyte", [*command, "--config", config], log, env)
        await_ready("Flyte", self._is_ready, [self._program])

    @property
    def log(self):
        return self._program.log.read_text()

    def fleet(self, *others):
        """With a copy of the release's config as it was before the takeover."""
        folder, url = self._folder("fleet"), f"http://127.0.0.1:{self._port}"
        self._release({}).mount_config(folder / "flyte")
        settings = {
            "config": "flyte/*.yaml",
            "leader_election": {"enabled": True, "namespace": HOME},
            "executor": {"EventsServiceURL": url, "cacheServiceURL": url},
        }
        config = {"controllers": {"flyte": settings}}
        return Fleet(self.plane, folder, controllers=["flyte", *others], config=config)

    def serve(self, fleet):
        fleet.install()
        fleet.use_service_accounts()
        fleet.roles.run_workers_in(self.plane.network)
        fleet.start("webhook", "watch", "worker")

    def start(self, task, **inputs):
        return self.sdk("start", task, json.dumps(inputs))

    def sdk(self, *words):
        command = [SDK / "bin" / "python", SCRIPTS / "workflows.py", f"127.0.0.1:{self._port}"]
        env = _QUIET | {"HOME": str(self._directory), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [*command, *words], env=env, capture_output=True, text=True, timeout=PATIENCE
        )
        if done.returncode:
            pytest.fail(done.stdout + done.stderr)
        return json.loads(done.stdout.splitlines()[-1])

    def show_pods(self):
        for pod in self.cluster.list(Pod):
            name, spec = pod["metadata"]["name"], pod["spec"]
            print(name, pod["status"], file=sys.stderr)
            for each in (*spec.get("initContainers", []), *spec["containers"]):
                path = f"{Pod.kind.path(HOME, name, 'log')}?tailLines=30&container={each['name']}"
                print(self.plane.api.transport.send("GET", path, {}, None, 30).data.decode())

    def _is_ready(self):
        try:
            with urlopen(f"http://127.0.0.1:{self._port}/readyz", timeout=5):
                return True
        except OSError:
            return False

    def _install(self):
        self.cluster.create(Namespace(metadata={"name": HOME}).to_json())
        release = self._release({})
        for each in release.objects:
            if each["kind"] in _INSTALLED:
                each["metadata"].pop("namespace", None)
                self.cluster.create(each)
        await_served(self.plane.api, TaskAction.kind.resource)
        for_pods = json.dumps(release.named("Secret", f"{NAME}-copilot-storage-config-secret"))
        self.cluster.create(json.loads(for_pods.replace("127.0.0.1", NODE)))

        def mounting(name, volume, path):
            mounts = [{"name": volume, "mountPath": path}]
            return [{"name": name, "image": "-", "workingDir": "/var/tmp", "volumeMounts": mounts}]

        # It stands in for what images would bring.
        spec = {
            "volumes": [
                {"name": name, "hostPath": {"path": str(self.gates.with_name(name))}}
                for name in ("gates", "copilot")
            ],
            "containers": mounting("default", "gates", "/gates"),
            "initContainers": mounting("default-init", "copilot", "/usr/bin/flyte-copilot"),
        }
        self.cluster.create(
            PodTemplate(metadata={"name": "local"}, template={"spec": spec}).to_json()
        )

    def _release(self, inline):
        store = self._store.settings["stow"]["config"]
        variables = _QUIET | {
            "_U_EP_OVERRIDE": f"{NODE}:{self._port}",
            "_U_INSECURE": "true",
            "_U_USE_ACTIONS": "1",
            "FLYTE_AWS_ENDPOINT": f"http://{NODE}:{self._store.port}",
            "FLYTE_AWS_ACCESS_KEY_ID": store["access_key_id"],
            "FLYTE_AWS_SECRET_ACCESS_KEY": store["secret_key"],
        }
        k8s = {
            "default-env-vars": [{name: value} for name, value in variables.items()],
            "default-pod-template-name": "local",
        }
        local = {
            "plugins": {"k8s": k8s},
            "executor": {"metricsBindAddress": "0", "healthProbeBindAddress": "0"},
            "webhook": {"certDir": str(self._folder("certs")), "cacheInvalidationPort": 0},
        }
        s3 = {
            "endpoint": store["endpoint"],
            "disableSSL": True,
            "authType": "accesskey",
            "accessKey": store["access_key_id"],
            "secretKey": store["secret_key"],
        }
        runs = {
            "server": {"host": "127.0.0.1", "port": self._port},
            "storagePrefix": self._store.top,
        }
        values = {
            "flyte-core-components": {"runs": runs, "secret": {"webhookURL": ""}},
            "configuration": {
                "database": {"postgres": {"port": self._database, "dbname": "postgres"}},
                "storage": {"metadataContainer": "bucket", "providerConfig": {"s3": s3}},
                "logging": {"level": 3},
                "inline": merged(local, inline),
            },
        }
        return Release(self._directory, values)

    def _folder(self, name):
        (self._directory / name).mkdir(parents=True, exist_ok=True)
        return self._directory / name


@contextmanager
def _postgres(folder):
    """Yields its port. It refuses to run as root, which we are in our namespace."""
    as_user, port = ["unshare", "--map-user=1000", "--map-group=1000"], free_port()
    data = ["-D", folder / "data"]
    subprocess.run(
        [*as_user, "initdb", "-U", "postgres", "-N", *data], check=True, stdout=subprocess.DEVNULL
    )
    command = [*as_user, "postgres", *data, "-F", "-h", "127.0.0.1", "-k", "", "-p", str(port)]
    server = Process("postgres", command, folder / "log")
    try:
        await_ready("PostgreSQL", lambda: "ready to accept" in server.log.read_text(), [server])
        yield port
    finally:
        stop_all([server], grace=5)
