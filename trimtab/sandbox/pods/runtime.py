"""The part of the node that runs pods. It lives inside the cluster network."""

import os
import resource
import signal
from collections.abc import Callable

from trimtab.kube.builtin import Pod, Service
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.sandbox.pods.addresses import KUBELET_PORT, NODE
from trimtab.sandbox.pods.cni import PodNetworks
from trimtab.sandbox.pods.filesystem import HostFiles
from trimtab.sandbox.pods.kubelet_api import serve_logs
from trimtab.sandbox.pods.namespaces import run
from trimtab.sandbox.pods.pod import RunningPod
from trimtab.sandbox.pods.pod_sandbox import Facilities
from trimtab.sandbox.pods.recorder import Recorder
from trimtab.sandbox.pods.services import Services
from trimtab.sandbox.pods.settings import NodeSetup, containers_of
from trimtab.sandbox.pods.tunnel import Tunnel
from trimtab.sandbox.simulation import MANUAL

ENDPOINT_SLICES = Kind("discovery.k8s.io", "v1", "EndpointSlice", "endpointslices")
_OPEN_FILES = 65536


class Runtime:
    kinds = (Service.kind, ENDPOINT_SLICES)
    """What it needs to hear of, beside pods."""

    def __init__(self, api: Api, setup: NodeSetup, known: Callable[[Kind], list[JSON]]) -> None:
        self.node_status = {
            "addresses": [{"type": "InternalIP", "address": NODE}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": KUBELET_PORT}},
        }
        self._pods: dict[Key, RunningPod] = {}
        self._node = Facilities(
            api=api,
            settings=setup.pods,
            programs=setup.programs,
            folder=setup.state / "pods",
            host_files=HostFiles(setup.pods.paths, setup.programs["kubectl"], setup.state),
            networks=PodNetworks(setup.programs),
            services=lambda: known(Service.kind),
        )
        self._services = Services(
            setup.api_port, self._node.services, lambda: known(ENDPOINT_SLICES)
        )
        self._state = setup.state

    def start(self) -> None:
        _reset_what_pods_inherit()
        # Only we see this mount, and it ends with us: nothing of a pod's reaches the host's disk.
        self._node.folder.mkdir(exist_ok=True)
        run([self._node.programs["mount"], "--no-mtab", "-t", "tmpfs", "pods", self._node.folder])
        self._services.serve()
        serve_logs(self._state, self._pods.get)
        Tunnel(self._state).serve()

    def notice(self, kind: Kind, key: Key, body: JSON | None) -> None:
        if kind in self.kinds:
            self._services.changed.set()
        elif kind == Pod.kind and not (body and body["spec"].get("nodeName")):
            self._forget(key)

    def takes(self, pod: Pod, annotations: JSON) -> bool:
        """Whether the pod is ours to move. Once it has finished, the simulation removes it."""
        running = self._pods.get(pod.key)
        if running and running.shared.pod.uid == pod.uid:
            running.observe(pod)
            return not pod.finished
        self._forget(pod.key)
        if pod.finished or annotations.get(MANUAL) == "true":
            return False
        unmatched = self._node.settings.unmatched_images(pod)
        if not unmatched:
            self._pods[pod.key] = RunningPod(pod, self._node)
        elif pod.phase == "Pending" and len(unmatched) < len(containers_of(pod)):
            message = f"Nothing is run, because no --run-image matches {', '.join(unmatched)}"
            Recorder(self._node.api, pod).warning("Simulated", message)
        return not unmatched

    def _forget(self, key: Key) -> None:
        if running := self._pods.pop(key, None):
            running.forget()


def _reset_what_pods_inherit() -> None:
    os.umask(0o022)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _OPEN_FILES), most))
    # A shell cannot trap a signal that was ignored when it started.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)
