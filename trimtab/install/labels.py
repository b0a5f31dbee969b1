"""How our objects are named, and found again."""

from trimtab.config.schema import Config
from trimtab.kube.builtin import ObjectMeta
from trimtab.kube.merge_patch import merged
from trimtab.kube.objects import View
from trimtab.kube.selectors import Selector

MANAGED_BY = "app.kubernetes.io/managed-by"
MANAGER = "trimtab"
NAME = "app.kubernetes.io/name"
INSTANCE = "app.kubernetes.io/instance"
COMPONENT = "app.kubernetes.io/component"


def name_of(config: Config, part: str) -> str:
    return f"{config.installation}-{part}"


def labels_of(config: Config, component: str = "") -> dict[str, str]:
    ours = {NAME: "trimtab", INSTANCE: config.installation}
    return ours | ({COMPONENT: component} if component else {})


def metadata_of(config: Config, part: str, namespace: str | None = None) -> ObjectMeta:
    """In our own namespace, unless told another. `""` is for a cluster-scoped object."""
    namespace = config.namespace if namespace is None else namespace
    place: ObjectMeta = {"namespace": namespace} if namespace else {}
    return {"name": name_of(config, part), **place, "labels": labels_of(config)}


def as_managed(manifest: View) -> View:
    label = {"metadata": {"labels": {MANAGED_BY: MANAGER}}}
    return manifest.from_json(merged(manifest.to_json(), label))


def managed_selector(config: Config) -> str:
    return str(Selector.of(labels_of(config) | {MANAGED_BY: MANAGER}))
