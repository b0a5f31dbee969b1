"""Workers read the kubeconfig of another cluster from a Secret that the user supplies."""

from collections.abc import Iterator

from trimtab.config.schema import Config
from trimtab.install.labels import name_of
from trimtab.install.layout import Component
from trimtab.kube.codec import JSON
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.remote import remotes_in

_FOLDER = "/var/run/trimtab-remotes"
_KEY = "kubeconfig"


def paths_in_pods(spec: ControllerSpec) -> JSON:
    """For each key of its settings that names a remote cluster, what a pod has there instead."""
    return {
        key: {"kubeconfig": f"{_FOLDER}/{_part(spec, key)}/{_KEY}"}
        for key in remotes_in(spec.settings)
    }


def remote_volumes(config: Config, component: Component) -> Iterator[tuple[str, JSON]]:
    """Each with the path that it is mounted at."""
    parts = [_part(spec, key) for spec in component.roots for key in remotes_in(spec.settings)]
    for number, part in enumerate(parts if component.runs("worker") else ()):
        secret = {"secretName": name_of(config, part)}
        yield f"{_FOLDER}/{part}", {"name": f"remote-{number}", "secret": secret}


def _part(spec: ControllerSpec, key: str) -> str:
    return f"{spec.name}-{key.replace('_', '-').lower()}"
