"""What authors get wrong in an admission hook's options, each with its remedy."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from trimtab.errors import ConfigError, unknown
from trimtab.kube.builtin import Namespace
from trimtab.kube.models import Resource
from trimtab.kube.names import is_dns_subdomain
from trimtab.kube.objects import Object
from trimtab.kube.schema import builtin_definition, builtin_name
from trimtab.kube.selectors import Selector
from trimtab.spec.hooks import MAX_TIMEOUT, SUBRESOURCES, Hook

MAX_NAME = 230
"""Of Kubernetes' 253, since the names of further webhooks add a prefix to it."""
_OPTIONS = [
    "operations",
    "subresource",
    "selector",
    "namespace_selector",
    "required",
    "timeout",
    "permissions",
]
_BUILT_IN_SCALES = (
    "deployments.apps",
    "replicasets.apps",
    "statefulsets.apps",
    "replicationcontrollers",
)


def refuse_options(names: Iterable[str]) -> None:
    for name in names:
        if name.replace("_", "").lower() == "failurepolicy":
            raise ConfigError(f"in place of `{name}`, give required=False for Ignore, or nothing")
        raise ConfigError(unknown(f"option `{name}`", name, _OPTIONS))


def selector(given: object) -> Selector:
    labels = Selector.of(given) if isinstance(given, str | Mapping) else None
    if labels is None or not labels.is_satisfiable:
        raise ConfigError('write a selector as kubectl takes it, such as "app=web,!canary"')
    return labels


def check(hook: Hook, earlier: Collection[Hook]) -> None:
    if problem := next(_problems_of(hook, earlier), None):
        raise ConfigError(problem)


def _problems_of(hook: Hook, earlier: Collection[Hook]) -> Iterator[str]:
    """Take only the first, since later checks rely on those before."""
    kind = hook.type.kind
    yield from _of_name(hook, earlier)
    if kind.group == "admissionregistration.k8s.io":
        yield f"Kubernetes calls no hook for a {kind.name}; watch that kind instead"
    yield from _of_subresource(hook) if hook.subresource else _of_operations(hook)
    if hook.action == "mutate" and (fixed := {"DELETE", "CONNECT"} & set(hook.operations)):
        yield f"a {min(fixed)} cannot be changed; use `validate` to refuse it or to warn"
    if hook.namespace_selector and not (kind.namespaced or kind == Namespace.kind):
        yield f"a {kind.name} is in no namespace; use `selector` in place of `namespace_selector`"
    if type(hook.timeout) is not int or not 1 <= hook.timeout <= MAX_TIMEOUT:
        yield f"`timeout` takes whole seconds from 1 to {MAX_TIMEOUT}, as in timeout=5"
    if not isinstance(hook.is_required, bool):
        yield "`required` takes True, for the failurePolicy Fail, or False, for Ignore"
    if not (callable(hook.permissions) or isinstance(hook.permissions, Collection)):
        yield '`permissions` takes a list, as in permissions=[Permission(Pod, "get")]'


def _of_name(hook: Hook, earlier: Collection[Hook]) -> Iterator[str]:
    name, dots = hook.name, 1 if hook.checks_authors else 2
    is_well_formed = isinstance(name, str) and is_dns_subdomain(name) and len(name) <= MAX_NAME
    if not (is_well_formed and name.count(".") >= dots):
        yield 'name it as a lower-case domain of three or more parts, such as "size.example.com"'
    if (hook.action, name) in [(each.action, each.name) for each in earlier]:
        yield f"another `{hook.action}` hook has that name; rename one"


def _of_operations(hook: Hook) -> Iterator[str]:
    known = ["CREATE", "UPDATE", "DELETE"]
    given = hook.operations
    if isinstance(given, str) or not (isinstance(given, Collection) and given):
        yield '`operations` takes a list, as in operations=["CREATE", "DELETE"]'
    for each in (each for each in given if each not in known):
        if each == "CONNECT":
            yield 'CONNECT needs a subresource, as in subresource="exec"'
        yield unknown(f"operation {each!r}", str(each).upper(), known)


def _of_subresource(hook: Hook) -> Iterator[str]:
    name, kind = hook.subresource, hook.type.kind.name
    if not isinstance(name, str):
        yield "`subresource` takes one name; register the function again for each further one"
    if name not in (known := _subresources_of(hook.type)):
        if name == "scale" and issubclass(hook.type, Resource):
            yield f"{kind} has no scale; give its class `scale = ScalePaths()`"
        if not known:
            yield f"{kind} has no subresources; leave `subresource` out"
        yield unknown(f"subresource {name!r} of {kind}", name, known)
    subresource = SUBRESOURCES[name]
    if list(hook.operations) != [subresource.operation]:
        yield f"a request for {name} is always {subresource.operation}; leave `operations` out"
    if subresource.sends and hook.selector:
        yield (
            f"`selector` would be matched against the {subresource.sends.name}, not the {kind}; "
            f"test the labels of review.get({kind}, review.name) in the hook instead"
        )


def _subresources_of(model: type[Object]) -> Sequence[str]:
    resource = model.kind.resource
    if issubclass(model, Resource):
        has = {"status": model.has_status_subresource, "scale": bool(model.scale)}
    elif name := builtin_name(model.kind):
        fields = builtin_definition(name)["properties"]
        has = {"status": "status" in fields, "scale": resource in _BUILT_IN_SCALES}
    else:
        has = {"status": True, "scale": True}  # Only the cluster knows.
    return [
        name for name, each in SUBRESOURCES.items() if has.get(name, resource in each.resources)
    ]
