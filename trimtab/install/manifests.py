"""Every manifest, in the order to apply them. Pure: the same input gives the same output."""

from collections.abc import Iterator

from trimtab.admission.conversion import conversion_of
from trimtab.admission.registration import configurations
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.engine.pauses import PAUSE_LIST
from trimtab.errors import ConfigError
from trimtab.install.credentials import empty_secrets
from trimtab.install.files import files_of
from trimtab.install.labels import as_managed, metadata_of
from trimtab.install.layout import Layout, as_deployed, components
from trimtab.install.network import network
from trimtab.install.rbac import account, rbac
from trimtab.install.redis import redis_deployment
from trimtab.install.roles import role_workload
from trimtab.kube.builtin import ConfigMap, CustomResourceDefinition, Namespace
from trimtab.kube.crd import crd_for
from trimtab.kube.objects import View


def manifests(
    setup: Setup, layout: Layout | None = None, *, crds_only: bool = False, crds: bool = True
) -> list[View]:
    """Without a layout, only what roles need that run elsewhere: no Deployment and no RBAC."""
    objects = _crds(setup) if crds else []
    if not crds_only:
        # With no pod security label: only `install` can see whose pods are in it.
        objects.append(Namespace(metadata={"name": setup.config.namespace}))
        objects += _hosted(as_deployed(setup), layout) if layout else []
        objects += configurations(setup)
        for spec in setup.controllers.values():
            for make in spec.controller.prerequisites:
                objects += make(spec.settings)
    return list(map(as_managed, objects))


def empty_pause_list(config: Config) -> View:
    """Printed so that no role needs the right to create. Applying it again keeps its entries."""
    return ConfigMap(metadata=metadata_of(config, PAUSE_LIST))


def _crds(setup: Setup) -> list[View]:
    crds: list[View] = []
    for versions in setup.versions.values():
        crd = crd_for(versions.models)
        if versions.conversions:
            crd["spec"]["conversion"] = conversion_of(setup.config, versions)
        crds.append(CustomResourceDefinition.from_json(crd))
    return crds


def _hosted(setup: Setup, layout: Layout) -> Iterator[View]:
    config, parts = setup.config, components(setup, layout)
    if config.namespace == "default" or config.namespace.startswith("kube-"):
        raise ConfigError(
            f"namespace: give Trimtab one of its own; whoever may run a pod in "
            f"{config.namespace} could use Trimtab's accounts"
        )
    files = files_of(setup, layout, parts)
    yield from rbac(setup, parts)
    yield ConfigMap(metadata=metadata_of(config, "config"), data=files)
    yield empty_pause_list(config)
    yield from empty_secrets(config, layout, parts)
    yield from network(config, layout, parts)
    if layout.has_redis_deployment:
        yield account(config, "redis", token=False)
        yield redis_deployment(config, layout)
    for part in parts:
        yield from role_workload(setup, layout, part, files)
