"""Validating webhooks that authors do not write, for the side doors that a CRD opens.

One object that cannot be converted fails every list and watch that holds it, so it is refused as
it is written. And a write to `/scale` changes an object without a call to any hook on its kind.
"""

import base64
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from trimtab.admission.answers import answer
from trimtab.config.setup import Setup
from trimtab.engine.backend import Backend
from trimtab.engine.declarations import Hook
from trimtab.engine.enabled import Enabled
from trimtab.engine.permissions import remedy
from trimtab.engine.round_trip import faults_of_storing
from trimtab.engine.versions import KEPT, ConversionFailed, Versions, kept_in
from trimtab.errors import Denied, Fault, Invalid, TrimtabError
from trimtab.kube.codec import JSON, clone, decode, encode
from trimtab.kube.crd import version_schema
from trimtab.kube.fields import steps_of, value_at, with_value
from trimtab.kube.kinds import Key
from trimtab.kube.models import Resource
from trimtab.kube.structural.nodes import node_at
from trimtab.logs import log

SHOWN_FAULTS = 10
_RULES = "x-kubernetes-validations"
_ALLOWED = {"allowed": True}

Fleet = Collection[Enabled]


@dataclass(frozen=True)
class Guard:
    name: str
    path: str
    versions: Versions
    subresources: list[str]
    """An empty one is the object itself."""
    hook: Hook | None
    """The one that it runs for `/scale`. Without one, it checks conversions."""

    def answer(self, backend: Backend, request: JSON, fleet: Fleet) -> JSON:
        """Never raises."""
        try:
            if request.get("subResource") == "scale":
                request = _as_an_update(self.versions, backend, request)
            if self.hook:
                verdict = _judge_scaling(self.hook, self.versions, backend, request, fleet)
            else:
                verdict = _judge_conversions(self.versions, request)
        except (Invalid, ConversionFailed) as error:
            verdict = _refusal(422, "Invalid", f"{self.versions.stored.kind.name} {error}")
        except Denied as error:
            verdict = _refusal(403, "Forbidden", str(error))
        except TrimtabError as error:
            log.error("admission hook failed", hook=self.name, error=f"{error}{remedy(error)}")
            verdict = _refusal(500, "InternalError", str(error))
        except Exception as error:
            log.exception("admission hook raised", hook=self.name)
            verdict = _refusal(500, "InternalError", f"the hook raised {type(error).__name__}")
        return verdict | {"uid": request["uid"]}


def guards_of(setup: Setup, enabled: Enabled) -> Iterator[Guard]:
    for resource, versions in setup.versions.items():
        if versions.controller == enabled.name:
            subresources = ["", "status", *(["scale"] if _scales(versions) else [])]
            path = f"/{enabled.name}/convertible-{resource.replace('.', '-')}"
            yield Guard(f"convertible.{resource}", path, versions, subresources, None)
    for hook in enabled.controller.hooks:
        if hook.action == "sign" or "UPDATE" not in hook.operations:
            continue
        resource = hook.type.kind.resource
        versions = setup.versions.get(resource) or Versions()
        if not versions.models and issubclass(hook.type, Resource):
            versions.models.append(hook.type)
        if _scales(versions):
            path = f"/{enabled.name}/{hook.action}-scale-{resource.replace('.', '-')}"
            yield Guard(f"scale.{hook.action}.{hook.name}", path, versions, ["scale"], hook)


def _scales(versions: Versions) -> bool:
    return any(model.scale for model in versions.models)


def _as_an_update(versions: Versions, backend: Backend, request: JSON) -> JSON:
    """If the object changes after this read, the API server starts again and asks anew."""
    resource = request["resource"]
    asked = (each for each in versions.models if each.kind.version == resource["version"])
    model = next(asked, versions.stored)
    old = backend.api.get(model.kind, Key(request.get("namespace", ""), request["name"]))
    if old is None or model.scale is None:
        raise Denied(f"{model.kind.name} {request['name']} cannot be scaled in this version")
    new = with_value(old, model.scale.spec, value_at(request["object"], "spec.replicas") or 0)
    return request | {"object": new, "oldObject": old}


def _judge_scaling(
    hook: Hook, versions: Versions, backend: Backend, request: JSON, fleet: Fleet
) -> JSON:
    model = versions.model_of(hook.type.kind.api_version)
    new, old = (versions.convert(request[each], model) for each in ("object", "oldObject"))
    if new == old or not hook.selector.matches(new):
        return _ALLOWED
    instead = f"change the {model.kind.name} itself, not its scale"
    if hook.action == "verify":
        declared = backend.enabled.controller.authorization
        if declared and declared.enabled(backend.enabled.settings):
            before, after = (declared.fields(hook.type.from_json(clone(e))) for e in (old, new))
            if before != after:
                raise Denied(f"this needs a check of its author: {instead}")
        return _ALLOWED
    verdict = answer(hook, backend, request | {"object": new, "oldObject": old}, fleet)
    patch = decode(base64.b64decode(verdict["patch"])) if "patch" in verdict else []
    if any(not each["path"].startswith("/metadata") for each in patch):
        raise Denied(f"the hook {hook.name} would amend this: {instead}")
    return _ALLOWED if verdict["allowed"] else verdict


def _judge_conversions(versions: Versions, request: JSON) -> JSON:
    new, old = request["object"], request.get("oldObject") or {}
    if faults := list(_faults_of_kept_fields(versions, new, old)):
        raise _invalid(new, faults)
    # What was stored before must stay possible to release, to report on and to delete.
    is_the_same = bool(old) and _content(new) == _content(old)
    try:
        _require_convertible(versions, new)
    except (Invalid, ConversionFailed):
        if not is_the_same or _is_convertible(versions, old):
            raise
    return _ALLOWED


def _content(body: JSON) -> JSON:
    return body | {"metadata": None, "status": None}


def _is_convertible(versions: Versions, body: JSON) -> bool:
    try:
        _require_convertible(versions, body)
    except (Invalid, ConversionFailed):
        return False
    return True


def _require_convertible(versions: Versions, body: JSON) -> None:
    if faults := list(faults_of_storing(versions, clone(body))):
        raise _invalid(body, faults)


def _faults_of_kept_fields(versions: Versions, new: JSON, old: JSON) -> Iterator[Fault]:
    """Their annotation must not be a way to lose them, or around the checks of their version."""
    for model in versions.models:
        version = model.kind.version
        before, after = kept_in(old, version), kept_in(new, version)
        for path in before | after:
            node = node_at(version_schema(model), path)
            if node is None:
                continue
            was, now = (each.get(path, node.get("default")) for each in (before, after))
            if was == now:
                continue
            advice = f"leave the annotation {KEPT}{version} as it is, or write {version}"
            if after.get(path) is None:
                yield Fault(path, f"would be lost; {advice}")
            elif steps_of(path)[0] == "status" or _has_rules(version_schema(model), path):
                yield Fault(path, f"can be set only in {version}; {advice}")


def _has_rules(schema: JSON, path: str) -> bool:
    for step in steps_of(path):
        if _RULES in schema:
            return True
        schema = schema["properties"][step]
    return _RULES.encode() in encode(schema)


def _invalid(body: JSON, faults: list[Fault]) -> Invalid:
    name = body["metadata"].get("name") or body["metadata"].get("generateName", "")
    return Invalid(list(dict.fromkeys(faults))[:SHOWN_FAULTS], subject=f'"{name}"')


def _refusal(code: int, reason: str, message: str) -> JSON:
    return {"allowed": False, "status": {"code": code, "reason": reason, "message": message}}
