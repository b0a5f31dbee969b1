"""Run roles under the service accounts that `trimtab manifests` gives them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import AlreadyExists, NotFound
from trimtab.install import MANAGER, Layout
from trimtab.install.credentials import empty_secrets, fill_secrets, generated_in
from trimtab.install.labels import name_of
from trimtab.install.layout import Component, as_deployed, components
from trimtab.install.manifests import empty_pause_list
from trimtab.install.rbac import rbac
from trimtab.install.roles import needs_loading
from trimtab.kube.builtin import (
    ClusterRole,
    ClusterRoleBinding,
    Namespace,
    Role,
    RoleBinding,
    ServiceAccount,
)
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged
from trimtab.sandbox.control_plane import ControlPlane

Pools = dict[str, dict[str, str]]
"""For each Deployment of workers, the variables that choose its controllers."""

_TOKEN_SECONDS = 365 * 24 * 3600
"""As long as the sandbox's certificates last."""
_LAYOUT = Layout(image="unused")
_GRANTED_TO = "trimtab/sandbox-installation"


def deployments_of(setup: Setup) -> list[Component]:
    """Always with a webhook server, as the sandbox runs one for hooks that a reload may add."""
    parts = components(setup, _LAYOUT)
    if all(each.role != "webhook" for each in parts):
        parts.append(Component("webhook", "webhook", 1, list(setup.controllers.values())))
    return parts


def pools_of(setup: Setup, load: Sequence[str]) -> Pools:
    pools: Pools = {}
    for pool in (each for each in deployments_of(setup) if each.role == "worker"):
        env = pools[pool.name] = {}
        if len(pool.roots) < len(setup.roots):
            env["TRIMTAB_CONTROLLERS"] = ",".join(each.name for each in pool.roots)
            if not needs_loading(pool, load):
                env["TRIMTAB_LOAD"] = ""
    return pools


def create_namespaces(api: Api, setup: Setup) -> Iterator[str]:
    """Those that are to hold a Role. Says which were absent."""
    roles = (each for each in rbac(setup, deployments_of(setup)) if each.kind == Role.kind)
    for name in sorted({each.namespace for each in roles}):
        with suppress(AlreadyExists):
            api.create(Namespace.kind, Namespace(metadata={"name": name}).to_json())
            yield f"Created the namespace {name}, where a controller has permissions"


def apply_rbac(api: Api, setup: Setup) -> None:
    """Also takes away what an earlier call granted to this installation, and this one does not."""
    setup = as_deployed(setup)
    config, parts = setup.config, deployments_of(setup)
    wanted = list(rbac(setup, parts))
    label = {"metadata": {"labels": {_GRANTED_TO: config.installation}}}
    for each in wanted:
        api.apply(each.kind, merged(each.to_json(), label), MANAGER)
    kept = {(each.kind, each.key) for each in wanted}
    for kind in (each.kind for each in (RoleBinding, ClusterRoleBinding, Role, ClusterRole)):
        for key in map(Key.of, api.list(kind, selector=f"{_GRANTED_TO}={config.installation}")):
            if (kind, key) not in kept:
                with suppress(NotFound):
                    api.delete(kind, key)
    for each in (empty_pause_list(config), *empty_secrets(config, _LAYOUT, parts)):
        api.apply(each.kind, each.to_json(), MANAGER)
    list(fill_secrets(api, config, generated_in(_LAYOUT)))


def grant_accounts(plane: ControlPlane, setup: Setup, directory: Path) -> dict[str, Path]:
    """Apply the RBAC, and name a kubeconfig for each Deployment. Without a token it has no file."""
    apply_rbac(plane.api, setup)
    return {
        part.name: kubeconfig_for(plane, setup.config, part.name, directory)
        if part.uses_api
        else directory / f"{part.name}.kubeconfig"
        for part in deployments_of(setup)
    }


def kubeconfig_for(plane: ControlPlane, config: Config, deployment: str, directory: Path) -> Path:
    account = Key(config.namespace, name_of(config, deployment))
    return write_kubeconfig(plane, account, directory / f"{deployment}.kubeconfig")


def write_kubeconfig(plane: ControlPlane, account: Key, path: Path) -> Path:
    request = {"spec": {"expirationSeconds": _TOKEN_SECONDS}}
    reply = plane.api.request("POST", ServiceAccount.kind.path(*account, "token"), request)
    document = yaml.safe_load(plane.kubeconfig.read_text())
    document["users"][0]["user"] = {"token": reply["status"]["token"]}
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(document))
    return path
