"""Which pods to run, and what the node is told so that it can."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import BaseModel

from trimtab.kube.builtin import Pod
from trimtab.kube.codec import JSON


class ProcessPods(BaseModel, frozen=True, extra="forbid"):
    images: Sequence[str]
    """Globs. A pod runs only if each of its images matches one."""
    paths: Sequence[Path] = ()
    """More of the host's folders for pods to read. The `bin` of each is on their PATH."""
    host_paths: Sequence[Path] = ()
    """Pods may mount what is within these as `hostPath` volumes, and write there."""
    backoff_seconds: float = 10
    """The first wait between restarts, as a kubelet's."""
    sync_seconds: float = 2
    """How often volumes are refreshed, and a missing ConfigMap or Secret is looked for."""

    def unmatched_images(self, pod: Pod) -> list[str]:
        images = [each.get("image", "") for each in containers_of(pod)]
        return [each for each in images if not any(fnmatchcase(each, g) for g in self.images)]


class NodeSetup(BaseModel, frozen=True):
    pods: ProcessPods
    programs: dict[str, Path]
    state: Path
    """The control plane's folder, with its certificates."""
    api_port: int


def containers_of(pod: Pod) -> list[JSON]:
    return [*listed_in(pod, "initContainers"), *listed_in(pod, "containers")]


def listed_in(pod: Pod, field: str) -> list[JSON]:
    """As plain JSON, since the node picks probes, hooks and sources by computed names."""
    return list(pod.to_json()["spec"].get(field, []))


def is_sidecar(init_container: JSON) -> bool:
    return init_container.get("restartPolicy") == "Always"
