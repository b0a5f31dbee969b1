"""Keeps a failing hook from blocking what the cluster, or Trimtab, needs in order to recover.

Such a hook is registered twice. Its second webhook takes those requests, and ignores failures.
So the hook still judges them whenever it works.
"""

from trimtab.kube.builtin import Namespace
from trimtab.kube.codec import JSON
from trimtab.kube.objects import View
from trimtab.kube.selectors import Requirement, Selector
from trimtab.spec.hooks import Hook

NAMESPACE_LABEL = "kubernetes.io/metadata.name"
SYSTEM_NAMESPACES = ("kube-node-lease", "kube-system")
_SYSTEM_USERS = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"]
_SYSTEM_GROUPS = ["system:bootstrappers", "system:nodes", "system:serviceaccounts:kube-system"]


def sparing_recovery(webhook: JSON, hook: Hook, namespaces: Selector, home: str) -> list[JSON]:
    """`namespaces` are those that the webhook covers, and `home` is Trimtab's."""
    is_on_others_kind = issubclass(hook.type, View) and not hook.checks_authors
    if not (is_on_others_kind and hook.is_required) or _is_opt_in(hook.selector):
        return [webhook]
    lenient = webhook | {"name": f"system.{webhook['name']}", "failurePolicy": "Ignore"}
    if not (hook.type.kind.namespaced or hook.type.kind == Namespace.kind):
        test = _is_by_the_system(home, hook)
        return [webhook | _only_if(f"!({test})"), lenient | _only_if(test)]
    if _is_opt_in(namespaces):
        return [webhook]
    outside = Requirement(NAMESPACE_LABEL, "NotIn", SYSTEM_NAMESPACES)
    inside = outside._replace(operator="In")
    return [webhook | _only_in(namespaces, outside), lenient | _only_in(namespaces, inside)]


def _is_opt_in(selector: Selector) -> bool:
    return any(each.operator in ("In", "Exists") for each in selector.requirements)


def _is_by_the_system(home: str, hook: Hook) -> str:
    """Or by someone who could delete the webhook anyway, as whoever installs Trimtab can."""
    groups = [*_SYSTEM_GROUPS, f"system:serviceaccounts:{home}"]
    resource = f"{hook.action.removesuffix('e')}ingwebhookconfigurations"
    return (
        f"request.userInfo.username in {_SYSTEM_USERS}"
        f" || request.userInfo.groups.exists(group, group in {groups})"
        f" || authorizer.group('admissionregistration.k8s.io').resource('{resource}')"
        ".check('delete').allowed()"
    )


def _only_if(expression: str) -> JSON:
    return {"matchConditions": [{"name": "requester", "expression": expression}]}


def _only_in(namespaces: Selector, also: Requirement) -> JSON:
    return {"namespaceSelector": Selector((*namespaces.requirements, also)).to_json()}
