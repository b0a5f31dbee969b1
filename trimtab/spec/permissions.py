"""How a controller asks for more than follows from the kinds that it declares."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, get_args

from trimtab.errors import ApiError, ConfigError, unknown
from trimtab.kube.objects import Object

Verb = Literal[
    "get",
    "list",
    "watch",
    "create",
    "update",
    "patch",
    "delete",
    "deletecollection",
    "bind",
    "escalate",
    "impersonate",
    "use",
    "approve",
    "sign",
    "*",
]


class Permission:
    """RBAC verbs on a kind, such as `Permission(Pod, "patch", subresource="status")`.

    Args:
        kind: A class, or a resource as kubectl names it: `"rayclusters.ray.io"`. `"*.*"` is all.
        names: Only objects of these names.
        namespace: By default, those that the controller watches. `""` is the whole cluster,
            which a cluster-scoped resource needs if it is not given as a class.
    """

    def __init__(
        self,
        kind: type[Object] | str,
        *verbs: Verb,
        subresource: str = "",
        names: Sequence[str] = (),
        namespace: str | None = None,
    ) -> None:
        resource = kind if isinstance(kind, str) else kind.kind.resource
        for verb in verbs or ("",):
            if verb not in get_args(Verb):
                problem = unknown(f"verb {verb!r}", verb, get_args(Verb))
                raise ConfigError(f"permission on {resource}: {problem}")
        plural, _, self.group = resource.partition(".")
        self.resource = f"{plural}/{subresource}" if subresource else plural
        self.verbs = verbs
        self.names = (names,) if isinstance(names, str) else tuple(names)
        self.namespace = namespace if isinstance(kind, str) or kind.kind.namespaced else ""


Permissions = Sequence[Permission] | Callable[[Any], Iterable[Permission]]
"""As they are declared: outright, or as a function of the controller's settings."""

_REFUSED_BY_RBAC = re.compile(
    r'cannot (\w+) resource "([^"/]+)/?([^"]*)" in API group "([^"]*)"( at the cluster scope)?'
)


def remedy(error: BaseException) -> str:
    """What to add to the message of a refusal by RBAC. Empty for any other error."""
    refused = isinstance(error, ApiError) and _REFUSED_BY_RBAC.search(str(error))
    if not refused:
        return ""
    verb, plural, subresource, group, everywhere = refused.groups()
    arguments = [f'"{plural}.{group}"' if group else f'"{plural}"', f'"{verb}"']
    arguments += [f'subresource="{subresource}"'] if subresource else []
    arguments += ['namespace=""'] if everywhere else []
    return f"; add Permission({', '.join(arguments)}) to its `permissions`, and install it again"
