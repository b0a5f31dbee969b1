"""Takes one pod through its life: volumes, network, init containers, containers, and the end."""

import shutil
from contextlib import ExitStack
from datetime import UTC, datetime

from trimtab.errors import ApiError, Conflict, NotFound
from trimtab.kube.builtin import Pod
from trimtab.kube.codec import JSON
from trimtab.logs import log
from trimtab.sandbox.pods.container import Container
from trimtab.sandbox.pods.namespaces import NamespaceError
from trimtab.sandbox.pods.pod_sandbox import Facilities, PodSandbox
from trimtab.sandbox.pods.recorder import Recorder
from trimtab.sandbox.pods.references import References
from trimtab.sandbox.pods.relay import in_background
from trimtab.sandbox.pods.settings import is_sidecar, listed_in
from trimtab.sandbox.pods.shared_state import SharedState
from trimtab.sandbox.pods.status import lost, status_of
from trimtab.sandbox.pods.volumes import Volumes

_RETRY_SECONDS = 0.5
_OVERDUE = "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"


class RunningPod:
    def __init__(self, pod: Pod, node: Facilities) -> None:
        self.shared = SharedState(pod)
        self.containers: dict[str, Container] = {}
        self._node = node
        self._events = Recorder(node.api, pod)
        self._folder = node.folder / pod.uid
        self._volumes = Volumes(node.api, self._folder / "volumes", node.settings.host_paths)
        self.observe(pod)
        if pod.status.get("containerStatuses"):
            self.shared.state = lost(pod, datetime.now(UTC))
        else:
            in_background(self._live)
        in_background(self._report)

    def observe(self, pod: Pod) -> None:
        self.shared.pod = pod
        if pod.terminating:
            self.shared.stop_within(pod.metadata.get("deletionGracePeriodSeconds", 0))
        elif pod.finished:
            self.shared.stop_within(self._usual_grace)
        self.shared.wake()

    def forget(self) -> None:
        """The pod is no longer in the API."""
        self.shared.gone = True
        self.shared.stop_within(0)

    @property
    def _usual_grace(self) -> int:
        return int(self.shared.pod.spec["terminationGracePeriodSeconds"])

    def _live(self) -> None:
        try:
            with ExitStack() as cleanup:
                cleanup.callback(shutil.rmtree, self._folder, ignore_errors=True)
                if sandbox := self._prepare(cleanup):
                    cleanup.callback(in_background(self._refresh_volumes).join)
                    cleanup.callback(self._stop_containers)
                    self._run_containers(sandbox)
        except Exception as error:
            log.exception("cannot run a pod", pod=str(self.shared.pod.key))
            self.shared.post(failure=("SandboxError", repr(error)))
        self.shared.post(over=True)

    def _prepare(self, cleanup: ExitStack) -> PodSandbox | None:
        while not self.shared.stopping:
            if self._fill_volumes():
                try:
                    network, address = cleanup.enter_context(self._node.networks.attached())
                except (NamespaceError, OSError) as error:
                    message = f"Failed to create pod sandbox: {error}"
                    self._events.warning("FailedCreatePodSandBox", message)
                else:
                    self.shared.post(address=address)
                    return PodSandbox(self._node, self._folder, network, address, self._volumes)
            self._rest()
        return None

    def _fill_volumes(self) -> bool:
        references = References(self.shared.pod, self.shared.state.address, self._node.api.get)
        problems = list(self._volumes.fill(references))
        for problem in problems:
            self._events.warning("FailedMount", problem)
        return not problems

    def _refresh_volumes(self) -> None:
        while self._rest():
            self._fill_volumes()

    def _rest(self) -> bool:
        return not self.shared.wait(lambda: self.shared.stopping, self._node.settings.sync_seconds)

    def _run_containers(self, sandbox: PodSandbox) -> None:
        """Returns when the pod has done its work, cannot do it, or must stop."""
        shared, pod = self.shared, self.shared.pod
        if not all(self._initialize(each, sandbox) for each in listed_in(pod, "initContainers")):
            return
        shared.post(initialized=True)
        policy = pod.spec["restartPolicy"]
        mains = [self._start(each, policy, sandbox) for each in listed_in(pod, "containers")]
        shared.wait(lambda: shared.stopping or all(each.done for each in mains))

    def _initialize(self, spec: JSON, sandbox: PodSandbox) -> bool:
        shared, name = self.shared, spec["name"]
        if is_sidecar(spec):
            self._start(spec, "Always", sandbox)
            shared.wait(lambda: shared.stopping or shared.container(name).started)
            return not shared.stopping
        policy = "Never" if shared.pod.spec["restartPolicy"] == "Never" else "OnFailure"
        container = self._start(spec, policy, sandbox)
        shared.wait(lambda: shared.stopping or container.done)
        return not shared.stopping and shared.container(name).succeeded

    def _start(self, spec: JSON, policy: str, sandbox: PodSandbox) -> Container:
        container = Container(spec, policy, sandbox, self.shared, self._events)
        self.containers[container.name] = container
        return container

    def _stop_containers(self) -> None:
        """Sidecars outlast the others, and stop in the reverse of their order."""
        if not self.shared.stopping:
            self.shared.stop_within(self._usual_grace)
        initializers = listed_in(self.shared.pod, "initContainers")
        names = {each["name"] for each in initializers if is_sidecar(each)}
        started = list(self.containers.values())
        self._stop([each for each in started if each.name not in names])
        for sidecar in reversed([each for each in started if each.name in names]):
            self._stop([sidecar])

    def _stop(self, containers: list[Container]) -> None:
        for container in containers:
            container.stop()
        self.shared.wait(lambda: all(each.done for each in containers))

    def _report(self) -> None:
        shared = self.shared
        while not (shared.gone or shared.pod.finished):
            self._report_once()

    def _report_once(self) -> None:
        """Write the status if it differs, and then wait for a reason to look again."""
        shared = self.shared
        patience = self._enforce_deadline()
        pod, state = shared.pod, shared.state
        status = status_of(pod, state, datetime.now(UTC))
        if any(pod.status.get(field) != value for field, value in status.items()):
            patch = {"metadata": {"resourceVersion": pod.resource_version}, "status": status}
            try:
                self._node.api.patch(Pod.kind, pod.key, patch, "status")
            except (Conflict, NotFound):
                pass  # The change that caused it is on its way.
            except ApiError as error:
                log.warning("will retry", object=str(pod.key), error=str(error))
                patience = _RETRY_SECONDS
        shared.wait(lambda: shared.gone or shared.pod is not pod or shared.state != state, patience)

    def _enforce_deadline(self) -> float | None:
        """Returns the seconds that are left of `activeDeadlineSeconds`."""
        allowed = self.shared.pod.spec.get("activeDeadlineSeconds")
        if allowed is None or self.shared.stopping:
            return None
        left: float = allowed - (datetime.now(UTC) - self.shared.state.began).total_seconds()
        if left > 0:
            return left
        self._events.normal(*_OVERDUE)
        self.shared.post(failure=_OVERDUE)
        self.shared.stop_within(self._usual_grace)
        return None
