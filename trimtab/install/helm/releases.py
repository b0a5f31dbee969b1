"""Keeps `trimtab install` and `uninstall` away from what Helm manages."""

from http import HTTPStatus

from trimtab.config.schema import Config
from trimtab.errors import ApiError, ConfigError
from trimtab.install.labels import MANAGED_BY, labels_of
from trimtab.kube.builtin import ClusterRole
from trimtab.kube.client import Api
from trimtab.kube.selectors import Selector


def refuse_helm_release(api: Api, config: Config, helm_command: str) -> None:
    """Its ClusterRoles give a release away, whichever namespace it is in."""
    selector = str(Selector.of(labels_of(config) | {MANAGED_BY: "Helm"}))
    try:
        roles = api.list(ClusterRole.kind, selector=selector)
    except ApiError as error:
        if error.status == HTTPStatus.FORBIDDEN:
            return  # The command will say which rights it needs.
        raise
    for role in map(ClusterRole.from_json, roles):
        if name := role.annotations.get("meta.helm.sh/release-name"):
            namespace = role.annotations.get("meta.helm.sh/release-namespace")
            raise ConfigError(
                f"nothing was changed: installation {config.installation} is the Helm release "
                f"{name} in {namespace}; use `helm {helm_command}`"
            )
