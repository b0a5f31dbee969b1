"""Nobody gains rights by wrapping an object: whoever asks for an item must be able to create it."""

from collections.abc import Iterator
from typing import NamedTuple

from trimtab import Denied, NotFound, Reader, Review
from trimtab.controllers.codeflare.children import refuse_typos
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.models import GROUP, AppWrapper
from trimtab.controllers.codeflare.status import admitted_at
from trimtab.controllers.codeflare.templates import ITEMS, MAX_ITEMS, Identity, identity_of, text_at

_RBAC = "rbac.authorization.k8s.io"
_RBAC_GROUPS = (_RBAC, "authorization.openshift.io")


class Right(NamedTuple):
    verb: str
    resource: str
    namespace: str
    name: str = ""

    def __str__(self) -> str:
        where = self.namespace and f"in {self.namespace}"
        return " ".join(filter(None, (self.verb, self.resource, self.name, where)))


def _templates(wrapper: AppWrapper) -> object:
    return None if wrapper.ended else [item.template for item in wrapper.items]


def _identities(wrapper: AppWrapper) -> list[Identity]:
    return [identity_of(item.template) for item in wrapper.items]


@wrappers.authorize(
    "guard.appwrappers.workload.codeflare.dev",
    fields=_templates,
    begun=lambda wrapper: wrapper.admitted or admitted_at(wrapper.status) > 0,
    describe=lambda wrapper: (
        "creates " + ", ".join(f"{each.kind} {each.name}" for each in _identities(wrapper))
    ),
    enabled=lambda settings: settings.guard,
    manual=True,
)
def guard(wrapper: AppWrapper, review: Review[AppWrapper]) -> None:
    if len(wrapper.items) > MAX_ITEMS:
        raise Denied(f"{ITEMS}: may hold at most {MAX_ITEMS} items")
    if review.old and review.old.admitted:
        # An eviction deletes the items that the spec names, so this one would outlast it.
        for each in set(_identities(review.old)) - set(_identities(wrapper)):
            raise Denied(f"{ITEMS}: {each.kind} {each.name} cannot be dropped while it runs")
    for position, item in enumerate(wrapper.items):
        field, identity = f"{ITEMS}[{position}]", identity_of(item.template)
        if (identity.group, identity.kind) == (GROUP, wrapper.kind.name):
            raise Denied(f"{field}: an AppWrapper cannot wrap another")
        for right in _rights_for(item.template, wrapper.namespace, review):
            verb, resource, namespace, name = right
            if not review.author.may(verb, resource, namespace=namespace, name=name):
                raise Denied(f"{field}: {review.author.name} may not {right}")
    if not (review.old and review.old.status.first_dispatched):
        refuse_typos(wrapper, review)


def _rights_for(template: object, home: str, reader: Reader) -> Iterator[Right]:
    identity = identity_of(template)
    namespace = text_at(template, "metadata", "namespace") or home
    try:
        kind = reader.kind(identity.api_version, identity.kind).kind
    except NotFound:
        # It may be installed, under any plural, by the time that the wrapper is admitted.
        yield Right("create", f"*.{identity.group}".rstrip("."), namespace)
        return
    scope = namespace if kind.namespaced else ""
    yield Right("create", kind.resource, scope)

    # The API server lets nobody grant more than they have, but it would be judging the controller.
    if kind.group in _RBAC_GROUPS and kind.name == "Role":
        yield Right("escalate", f"roles.{_RBAC}", namespace, identity.name)
    if kind.group in _RBAC_GROUPS and kind.name == "RoleBinding":
        roles = "roles" if text_at(template, "roleRef", "kind") == "Role" else "clusterroles"
        yield Right("bind", f"{roles}.{_RBAC}", namespace, text_at(template, "roleRef", "name"))
