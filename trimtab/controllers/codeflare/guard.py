"""Nobody gains rights by wrapping an object: whoever asks for an item must be able to create it."""

from collections.abc import Iterator
from typing import NamedTuple

from trimtab import JSON, Denied, NotFound, Permission, Reader, Review, View
from trimtab.controllers.codeflare.config import CodeFlareSettings
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.models import GROUP
from trimtab.controllers.codeflare.templates import ITEMS, MAX_ITEMS, dig, identity_of, text_at

_RBAC = "rbac.authorization.k8s.io"
_RBAC_GROUPS = (_RBAC, "authorization.openshift.io")


class AppWrapper(View, group=GROUP, version="v1beta1"):
    """Plain JSON, because hooks are skipped for a stored object that their model refuses."""

    @property
    def templates(self) -> list[object]:
        items = dig(self.spec, "resources", "GenericItems") or []
        return [dig(item, "generictemplate") for item in items]


class SubjectAccessReview(View, group="authorization.k8s.io", version="v1", namespaced=False):
    pass


class Right(NamedTuple):
    verb: str
    group: str
    version: str
    resource: str
    namespace: str
    name: str = ""

    def __str__(self) -> str:
        resource = ".".join(filter(None, (self.resource, self.group)))
        where = self.namespace and f"in {self.namespace}"
        return " ".join(filter(None, (self.verb, resource, self.name, where)))


@wrappers.validate(
    AppWrapper,
    "guard.appwrappers.workload.codeflare.dev",
    permissions=[Permission(SubjectAccessReview, "create")],
)
def guard(wrapper: AppWrapper, review: Review[AppWrapper]) -> None:
    unchanged = review.old and review.old.templates == wrapper.templates
    if unchanged or not review.settings(CodeFlareSettings).guard:
        return
    if len(wrapper.templates) > MAX_ITEMS:
        raise Denied(f"{ITEMS}: may hold at most {MAX_ITEMS} items")
    granted: set[Right] = set()
    for position, template in enumerate(wrapper.templates):
        field, identity = f"{ITEMS}[{position}]", identity_of(template)
        if (identity.group, identity.kind) == (GROUP, wrapper.kind.name):
            # Its items would be checked against the controller's rights.
            raise Denied(f"{field}: an AppWrapper cannot wrap another")
        for right in sorted(set(_rights_for(template, wrapper.namespace, review)) - granted):
            if not _has(review.user, right, review):
                raise Denied(f"{field}: {review.user.get('username')} may not {right}")
            granted.add(right)


def _rights_for(template: object, home: str, reader: Reader) -> Iterator[Right]:
    identity = identity_of(template)
    namespace = text_at(template, "metadata", "namespace") or home
    try:
        kind = reader.kind(identity.api_version, identity.kind).kind
    except NotFound:
        # It may be installed, under any plural, by the time that the wrapper is admitted.
        yield Right("create", identity.group, "*", "*", namespace)
        return
    scope = namespace if kind.namespaced else ""
    yield Right("create", kind.group, kind.version, kind.plural, scope)

    # The API server lets nobody grant more than they have, but it would be judging the controller.
    if kind.group in _RBAC_GROUPS and kind.name == "Role":
        yield Right("escalate", _RBAC, "v1", "roles", namespace, identity.name)
    if kind.group in _RBAC_GROUPS and kind.name == "RoleBinding":
        roles = "roles" if text_at(template, "roleRef", "kind") == "Role" else "clusterroles"
        yield Right("bind", _RBAC, "v1", roles, namespace, text_at(template, "roleRef", "name"))


def _has(user: JSON, right: Right, reader: Reader) -> bool:
    who = {"user": user.get("username"), **{k: user.get(k) for k in ("uid", "groups", "extra")}}
    answer = reader.ask(SubjectAccessReview(spec=who | {"resourceAttributes": right._asdict()}))
    return answer.status.get("allowed") is True
