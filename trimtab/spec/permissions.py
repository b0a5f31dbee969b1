"""How a controller asks for more than follows from the kinds that it declares."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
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


def for_reading(permissions: Iterable[Permission]) -> Iterator[Permission]:
    """As much of them as a `Reader` can use."""
    reads: tuple[Verb, ...] = ("get", "list")
    for each in map(copy.copy, permissions):
        each.verbs = tuple(verb for verb in reads if {verb, "*"}.intersection(each.verbs))
        if each.verbs and "/" not in each.resource:
            yield each


Permissions = Sequence[Permission] | Callable[[Any], Iterable[Permission]]
"""As they are declared: outright, or as a function of the controller's settings."""

_REFUSED = re.compile(
    r'cannot (\w+) resource "([^"/]+)/?([^"]*)" in API group "([^"]*)"'
    r'(?:( at the cluster scope)| in the namespace "([^"]*)")?'
)
_ESCALATING = re.compile(
    r"(cluster)?role(binding)?s\.rbac\.authorization\.k8s\.io .* is forbidden: "
    r"(?:.* is attempting to grant RBAC permissions not currently held"
    r'(?: by binding (\w+) "([^"]*)")?|must have cluster-admin privileges)'
)


def remedy(error: BaseException, kind: str = "") -> str:
    """What to add to the message of a refusal by RBAC. Empty for any other error.

    `kind` is the name of the class that was asked for, if that is known.
    """
    message = str(error) if isinstance(error, ApiError) else ""
    if refused := _REFUSED.search(message):
        verb, plural, subresource, group, everywhere, namespace = refused.groups()
        arguments = [kind or (f'"{plural}.{group}"' if group else f'"{plural}"'), f'"{verb}"']
        arguments += [f'subresource="{subresource}"'] if subresource else []
        # A Namespace is said to be in itself.
        is_everywhere = everywhere or (plural, group) == ("namespaces", "")
        arguments += ['namespace=""'] if is_everywhere else []
        where = f' (with namespace="{namespace}", unless it watches that one)'
        where = where if namespace and not is_everywhere else ""
    elif escalating := _ESCALATING.search(message):
        arguments, where = _to_grant(*escalating.groups()), ""
    else:
        return ""
    permission = f"Permission({', '.join(arguments)})"
    return f"; add {permission} to its `permissions`{where}, and install it again"


def _to_grant(cluster: str | None, binding: str | None, role: str | None, name: str) -> list[str]:
    if not binding:
        # RBAC cannot limit this one by name when the role is created.
        return ["ClusterRole" if cluster else "Role", '"escalate"']
    if role:
        return [role, '"bind"', f'names=["{name}"]']
    return ["ClusterRole" if cluster else "Role or ClusterRole", '"bind"', "names=[its roleRef]"]
