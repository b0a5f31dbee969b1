"""What the containers of one pod share: its network, volumes and files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from trimtab.kube.builtin import Pod
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.sandbox.pods.cni import PodNetworks
from trimtab.sandbox.pods.endpoints import hostname_of, hosts_file, resolver_file
from trimtab.sandbox.pods.environment import command_of, environment_of, expand
from trimtab.sandbox.pods.filesystem import HostFiles, account_files
from trimtab.sandbox.pods.namespaces import Network
from trimtab.sandbox.pods.process import Launch
from trimtab.sandbox.pods.references import CannotRun, References
from trimtab.sandbox.pods.settings import ProcessPods
from trimtab.sandbox.pods.volumes import Mount, Volumes

_MAX_MESSAGE_BYTES = 4096
_IMAGE_USER = 65532
"""Stands in for the user that an image would name, where a pod asks only not to be root."""


@dataclass(frozen=True)
class Facilities:
    """What the node has for every pod."""

    api: Api
    settings: ProcessPods
    programs: Mapping[str, Path]
    folder: Path
    host_files: HostFiles
    networks: PodNetworks
    services: Callable[[], Iterable[JSON]]


@dataclass(frozen=True)
class PodSandbox:
    node: Facilities
    folder: Path
    network: Network
    address: str
    volumes: Volumes

    def launch(self, pod: Pod, container: JSON) -> tuple[Launch, Mapping[str, str]]:
        """How to run a container now, and the variables that its `$(NAME)` can refer to."""
        references = References(pod, self.address, self.node.api.get)
        variables = environment_of(container, references, self.node.services())
        if "KUBERNETES_SERVICE_HOST" not in variables:
            raise CannotRun("services have not yet been read")
        security = pod.spec.get("securityContext", {}) | container.get("securityContext", {})
        user = security.get("runAsUser", _IMAGE_USER if security.get("runAsNonRoot") else 0)
        group = security.get("runAsGroup", 0)
        sub_paths = [
            mount.get("subPath") or expand(mount.get("subPathExpr", ""), variables)
            for mount in container.get("volumeMounts", [])
        ]
        mounts = [
            *self._own_files(pod, container, account_files(user, group)),
            *self.volumes.mounts(pod, container, sub_paths),
        ]
        directory, hostname = container.get("workingDir") or "/", hostname_of(pod)
        options = [
            *self.node.host_files.arguments(mounts),
            *("--dir", directory, "--hostname", hostname, "--uid", str(user), "--gid", str(group)),
            *(("--remount-ro", "/") if security.get("readOnlyRootFilesystem") else ()),
        ]
        image = {"PATH": self.node.host_files.search_path, "HOME": "/root", "HOSTNAME": hostname}
        launch = Launch(
            self.network.enter,
            self.node.programs["bwrap"],
            options,
            command_of(container, variables),
            image | variables,
            directory,
        )
        return launch, variables

    def _own_files(self, pod: Pod, container: JSON, accounts: Mapping[str, str]) -> list[Mount]:
        own, shared_memory = self._folder_of(container), self.folder / "shm"
        own.mkdir(parents=True, exist_ok=True)
        shared_memory.mkdir(exist_ok=True)
        searches = pod.spec.get("dnsConfig", {}).get("searches", [])
        settings = {
            "hosts": hosts_file(pod, self.address),
            "hostname": f"{hostname_of(pod)}\n",
            "resolv.conf": resolver_file(pod.namespace, searches),
            **accounts,
        }
        for name, text in (settings | {"message": ""}).items():
            (own / name).write_text(text)
        return [
            *(Mount(own / name, f"/etc/{name}", read_only=False) for name in settings),
            Mount(own / "message", container["terminationMessagePath"], read_only=False),
            Mount(shared_memory, "/dev/shm", read_only=False),
        ]

    def termination_message(self, container: JSON) -> bytes:
        path = self._folder_of(container) / "message"
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - _MAX_MESSAGE_BYTES, 0))
            return file.read(_MAX_MESSAGE_BYTES)

    def _folder_of(self, container: JSON) -> Path:
        return self.folder / "containers" / str(container["name"])
