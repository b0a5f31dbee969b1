"""Validating webhooks that authors do not write, for the side doors that a CRD opens."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from trimtab.admission.convertibility import judge_conversions
from trimtab.admission.handlers import response
from trimtab.admission.scaling import as_an_update, judge_scaling
from trimtab.config.setup import Setup
from trimtab.engine.listers import Lister
from trimtab.kube.codec import JSON
from trimtab.kube.models import Resource
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.hooks import Hook
from trimtab.spec.versions import Versions


@dataclass(frozen=True)
class Guard:
    name: str
    path: str
    versions: Versions
    subresources: list[str]
    """An empty one is the object itself."""
    hook: Hook | None
    """The one that it runs for `/scale`. Without one, it checks conversions."""

    def answer(self, lister: Lister, request: JSON, fleet: Collection[ControllerSpec]) -> JSON:
        def judge() -> JSON:
            is_scale = request.get("subResource") == "scale"
            update = as_an_update(self.versions, lister, request) if is_scale else request
            if self.hook:
                return judge_scaling(self.hook, self.versions, lister, update, fleet)
            return judge_conversions(self.versions, update)

        return response(self.name, self.versions.stored.kind, request, judge)


def guards_of(setup: Setup, spec: ControllerSpec) -> Iterator[Guard]:
    for resource, versions in setup.versions.items():
        if versions.controller == spec.name:
            subresources = ["", "status", *(["scale"] if _scales(versions) else [])]
            path = f"/{spec.name}/convertible-{resource.replace('.', '-')}"
            yield Guard(f"convertible.{resource}", path, versions, subresources, None)
    taken = set()
    for hook in spec.controller.hooks:
        if hook.action == "sign" or hook.subresource or "UPDATE" not in hook.operations:
            continue
        resource = hook.type.kind.resource
        versions = setup.versions.get(resource) or Versions()
        if not versions.models and issubclass(hook.type, Resource):
            versions.models.append(hook.type)
        if _scales(versions):
            # As with the hooks' own paths, only the first is named after its kind.
            name = f"scale.{hook.action}.{hook.name}"
            by_kind = f"{hook.action}-scale-{resource.replace('.', '-')}"
            path = f"/{spec.name}/{name if by_kind in taken else by_kind}"
            taken.add(by_kind)
            yield Guard(name, path, versions, ["scale"], hook)


def _scales(versions: Versions) -> bool:
    return any(model.scale for model in versions.models)
