"""KubeRay's operator and a fleet on one control plane, with the same stand-in dashboards."""

import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import urlsplit

from tests.ray import manifests
from tests.ray.fleets import foreign_crd
from tests.support.proxy import Proxy, Server
from tests.upstream.operators import Operator, binary, loopback
from trimtab.controllers.ray import RayCronJob
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.kube.builtin import Namespace
from trimtab.kube.discovery import await_served
from trimtab.sandbox.node import node_manifest
from trimtab.testing import Cluster
from trimtab.testing.plugin import running_control_plane

HOME = "ray-system"
POLLS = {"poll_jobs": 3, "poll_services": 2}
"""As upstream's, because many objects are polled at once."""
_TPU_LABELS = {
    "cloud.google.com/gke-tpu-accelerator": "tpu-v4-podslice",
    "cloud.google.com/gke-tpu-topology": "2x2x2",
}


class _Relay(BaseHTTPRequestHandler):
    """The operator's HTTP proxy, which is asked for Services by name and for pods by address."""

    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = 200, b"success"
        if url.path != "/-/healthz":
            service, namespace, *_ = url.hostname.split(".")
            dashboard = self.server.heads.dashboard(namespace, service)
            status, reply = dashboard.answer(self.command, url.path, self.headers, body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


@contextmanager
def kuberay(plane, directory, heads, setup):
    """Not started yet."""
    program = binary("KUBERAY_OPERATOR")
    arguments = [
        f"--metrics-addr={loopback()}",
        f"--health-probe-bind-address={loopback()}",
        "--reconcile-concurrency=4",
        f"--leader-election-namespace={HOME}",
        *setup.flags,
    ]
    with (
        Server(("127.0.0.1", 0), _Relay) as server,
        closing(Proxy(plane.api.transport, Path(mkdtemp(dir=directory)))) as newer,
    ):
        server.heads = heads
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        env = {"HTTP_PROXY": f"http://127.0.0.1:{server.server_port}", "TZ": "UTC"}
        if RaySettings(**setup.settings).has(Gate.SUBMITTER_RESTART):
            # The operator asks for 1.35, though 1.34 has the same API behind a gate.
            newer.version, env["KUBECONFIG"] = "v1.35.0", str(newer.kubeconfig)
            newer.token = None  # Go sends none over plain HTTP.
        try:
            with Operator(program, arguments, plane, directory, env) as operator:
                yield operator
        finally:
            server.shutdown()


@contextmanager
def ray_plane(directory, setup):
    """A control plane with upstream's CRDs, and a node for the sample that needs TPUs."""
    binary("KUBERAY_OPERATOR")
    crds = manifests.source_crds() if RayCronJob in setup.children else manifests.upstream_crds()
    crds += (foreign_crd(each.kind) for each in setup.children if _is_foreign(each.kind))
    with running_control_plane(directory, feature_gates="ContainerRestartRules=true") as plane:
        whole = Cluster(plane.api, "")
        for crd in crds:
            await_served(plane.api, whole.create(crd)["metadata"]["name"])
        whole.create(Namespace(metadata={"name": HOME}).to_json())
        whole.create(node_manifest("tpu", _TPU_LABELS, {"google.com/tpu": "64"}))
        yield plane


def _is_foreign(kind):
    return kind.group not in ("", "ray.io", "networking.k8s.io")
