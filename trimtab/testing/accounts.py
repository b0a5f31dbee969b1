"""Run roles under the service accounts that `trimtab manifests` gives them."""

from pathlib import Path

import yaml

from trimtab.config.setup import Setup
from trimtab.install import MANAGER, Layout
from trimtab.install.credentials import empty_secrets, fill_secrets, generated_in
from trimtab.install.labels import name_of
from trimtab.install.layout import Component, as_deployed, components
from trimtab.install.manifests import empty_pause_list
from trimtab.install.rbac import rbac
from trimtab.kube.builtin import ServiceAccount
from trimtab.kube.kinds import Key
from trimtab.sandbox.control_plane import ControlPlane

_TOKEN_SECONDS = 24 * 3600
_LAYOUT = Layout(image="unused")


def deployments_of(setup: Setup) -> list[Component]:
    return components(setup, _LAYOUT)


def grant_accounts(plane: ControlPlane, setup: Setup, directory: Path) -> dict[str, Path]:
    """Apply the RBAC, and name a kubeconfig for each Deployment. Without a token it has no file."""
    setup = as_deployed(setup)
    config, layout, parts = setup.config, _LAYOUT, deployments_of(setup)
    for each in (
        *rbac(setup, parts),
        empty_pause_list(config),
        *empty_secrets(config, layout, parts),
    ):
        plane.api.apply(each.kind, each.to_json(), MANAGER)
    list(fill_secrets(plane.api, config, generated_in(layout)))
    kubeconfigs = {part.name: directory / f"{part.name}.kubeconfig" for part in parts}
    for part in parts:
        if part.uses_api:
            account = Key(config.namespace, name_of(config, part.name))
            write_kubeconfig(plane, account, kubeconfigs[part.name])
    return kubeconfigs


def write_kubeconfig(plane: ControlPlane, account: Key, path: Path) -> Path:
    request = {"spec": {"expirationSeconds": _TOKEN_SECONDS}}
    reply = plane.api.request("POST", ServiceAccount.kind.path(*account, "token"), request)
    document = yaml.safe_load(plane.kubeconfig.read_text())
    document["users"][0]["user"] = {"token": reply["status"]["token"]}
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(document))
    return path
