"""Admission hooks as they were declared, and the requests that Kubernetes can send them."""

import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from trimtab.kube.kinds import Kind
from trimtab.kube.objects import Object, view_of
from trimtab.kube.selectors import Selector
from trimtab.spec.permissions import Permissions

Operation = Literal["CREATE", "UPDATE", "DELETE", "CONNECT"]

DEFAULT_TIMEOUT = 10
MAX_TIMEOUT = 30
"""Both are Kubernetes' own, in seconds."""
_ALL = Selector()


class Subresource(NamedTuple):
    operation: Operation
    resources: Sequence[str]
    """Those that have it. If there are none, that depends on the kind's definition."""
    sends: Kind | None = None
    """What a request holds, if that is not the object itself."""


def _sent(name: str, group: str = "") -> Kind:
    return Kind(group, "v1", name, f"{name.lower()}s")


SUBRESOURCES = {
    "status": Subresource("UPDATE", ()),
    "scale": Subresource("UPDATE", (), _sent("Scale", "autoscaling")),
    "ephemeralcontainers": Subresource("UPDATE", ["pods"]),
    "resize": Subresource("UPDATE", ["pods"]),
    "eviction": Subresource("CREATE", ["pods"], _sent("Eviction", "policy")),
    "binding": Subresource("CREATE", ["pods"], _sent("Binding")),
    "exec": Subresource("CONNECT", ["pods"], _sent("PodExecOptions")),
    "attach": Subresource("CONNECT", ["pods"], _sent("PodAttachOptions")),
    "portforward": Subresource("CONNECT", ["pods"], _sent("PodPortForwardOptions")),
    "token": Subresource(
        "CREATE", ["serviceaccounts"], _sent("TokenRequest", "authentication.k8s.io")
    ),
    "finalize": Subresource("UPDATE", ["namespaces"]),
    "approval": Subresource("UPDATE", ["certificatesigningrequests.certificates.k8s.io"]),
}


@dataclass(frozen=True)
class Hook:
    """See `Controller.validate`."""

    action: Literal["mutate", "validate", "sign", "verify"]
    name: str
    type: type[Object]
    operations: Sequence[Operation]
    run: Callable[[Any, Any], Object | None]
    permissions: Permissions = ()
    selector: Selector = _ALL
    namespace_selector: Selector = _ALL
    subresource: str = ""
    is_required: bool = True
    timeout: int = DEFAULT_TIMEOUT

    @property
    def checks_authors(self) -> bool:
        return self.action in ("sign", "verify")

    @property
    def receives(self) -> builtins.type[Object]:
        """The class of the object in its requests."""
        sent = self.subresource and SUBRESOURCES[self.subresource].sends
        return view_of(sent) if sent else self.type

    @property
    def refuses_all_typos(self) -> bool:
        is_narrowed = self.subresource or self.selector or self.namespace_selector
        sees_writes = {"CREATE", "UPDATE"} <= set(self.operations)
        return self.action == "validate" and sees_writes and not is_narrowed


def usual_operations(action: str, subresource: str) -> Sequence[Operation]:
    if known := SUBRESOURCES.get(str(subresource)):
        return [known.operation]
    return ["CREATE"] if action == "mutate" else ["CREATE", "UPDATE"]
