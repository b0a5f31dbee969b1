"""A write to `/scale` changes an object without a call to any hook on its kind."""

import base64
from collections.abc import Collection

from trimtab.admission.handlers import ALLOWED, answer
from trimtab.engine.listers import Lister
from trimtab.errors import Denied
from trimtab.kube.codec import JSON, clone, decode
from trimtab.kube.fields import value_at, with_value
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.hooks import Hook
from trimtab.spec.versions import Versions


def as_an_update(versions: Versions, lister: Lister, request: JSON) -> JSON:
    """If the object changes after this read, the API server starts again and asks anew."""
    resource = request["resource"]
    asked = (each for each in versions.models if each.kind.version == resource["version"])
    model = next(asked, versions.stored)
    old = lister.api.get(model.kind, Key(request.get("namespace", ""), request["name"]))
    if old is None or model.scale is None:
        raise Denied(f"{model.kind.name} {request['name']} cannot be scaled in this version")
    new = with_value(old, model.scale.spec, value_at(request["object"], "spec.replicas") or 0)
    return request | {"object": new, "oldObject": old}


def judge_scaling(
    hook: Hook,
    versions: Versions,
    lister: Lister,
    request: JSON,
    fleet: Collection[ControllerSpec],
) -> JSON:
    model = versions.model_of(hook.type.kind.api_version)
    new, old = (versions.convert(request[each], model) for each in ("object", "oldObject"))
    if new == old or not hook.selector.matches(new):
        return ALLOWED
    instead = f"change the {model.kind.name} itself, not its scale"
    if hook.action == "verify":
        declared = lister.spec.controller.authorization
        if declared and declared.enabled(lister.spec.settings):
            before, after = (declared.fields(hook.type.from_json(clone(e))) for e in (old, new))
            if before != after:
                raise Denied(f"this needs a check of its author: {instead}")
        return ALLOWED
    verdict = answer(hook, lister, request | {"object": new, "oldObject": old}, fleet)
    patch = decode(base64.b64decode(verdict["patch"])) if "patch" in verdict else []
    if any(not each["path"].startswith("/metadata") for each in patch):
        raise Denied(f"the hook {hook.name} would amend this: {instead}")
    return merged(verdict, {"patch": None, "patchType": None})
