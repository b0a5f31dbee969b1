"""From an AdmissionReview's request to its response."""

import base64
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial

import jsonpatch

from trimtab.admission.authorization import Admission
from trimtab.engine.listers import Lister
from trimtab.errors import Denied, Invalid, KnownError
from trimtab.kube.codec import JSON, clone, encode
from trimtab.kube.kinds import Kind
from trimtab.kube.merge_patch import merged
from trimtab.kube.models import Resource
from trimtab.kube.typos import Typo, faults_of, overlooking, typos_in
from trimtab.logs import log
from trimtab.sdk.review import Review
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.hooks import Hook
from trimtab.spec.permissions import remedy
from trimtab.spec.versions import ConversionFailed

ALLOWED = {"allowed": True}


class HookFailed(KnownError):
    """A hook reached no verdict. The webhook's `failurePolicy` decides what that means."""


def answer(hook: Hook, lister: Lister, request: JSON, fleet: Collection[ControllerSpec]) -> JSON:
    warnings: list[str] = []
    judge = partial(_run, hook, lister, request, fleet, warnings)
    verdict = response(hook.name, hook.receives.kind, request, judge)
    return verdict | {"warnings": warnings} if warnings else verdict


def response(name: str, kind: Kind, request: JSON, judge: Callable[[], JSON]) -> JSON:
    """Raises nothing but `HookFailed`."""
    try:
        return judge()
    except Invalid as error:
        return _invalid(kind, request, error)
    except ConversionFailed as error:
        return refusal(422, "Invalid", f"{kind.name} {error}")
    except Denied as error:
        reason = "Forbidden" if error.status == 403 else "BadRequest"
        return refusal(error.status, reason, str(error))
    except HookFailed:
        raise
    except KnownError as error:
        log.error("admission hook failed", hook=name, error=f"{error}{remedy(error)}")
        raise HookFailed(str(error)) from None
    except Exception as error:
        log.exception("admission hook raised", hook=name)
        raise HookFailed(f"the hook raised {type(error).__name__}") from None


def _run(
    hook: Hook,
    lister: Lister,
    request: JSON,
    fleet: Collection[ControllerSpec],
    warnings: list[str],
) -> JSON:
    submitted = request.get("object") or request["oldObject"]
    # On a create, the object may leave its namespace to the URL.
    if namespace := request.get("namespace") if hook.type.kind.namespaced else "":
        submitted = merged(submitted, {"metadata": {"namespace": namespace}})
    if hook.action == "sign":
        admitted = Admission(lister, request, submitted, fleet).sign(warnings)
    elif hook.action == "verify":
        Admission(lister, request, submitted, fleet).verify()
        admitted = submitted
    elif hook.action == "validate":
        with overlooking(_former_typos(hook, lister, request, submitted)):
            admitted = _admitted(hook, lister, request, submitted, warnings)
    else:
        admitted = _admitted(hook, lister, request, submitted, warnings)
    operations = jsonpatch.make_patch(submitted, admitted).patch
    if not operations:
        return ALLOWED
    patch = base64.b64encode(encode(operations)).decode()
    return {**ALLOWED, "patchType": "JSONPatch", "patch": patch}


def _former_typos(hook: Hook, lister: Lister, request: JSON, submitted: JSON) -> list[Typo]:
    """Raises `Invalid` for new ones. What was stored with one can still be edited and deleted."""
    if not issubclass(model := hook.receives, Resource):
        return []
    former = typos_in(lister.api, model, request.get("oldObject") or {})
    allowed, new = Counter(each.identity for each in former), []
    for typo in typos_in(lister.api, model, submitted):
        allowed[typo.identity] -= 1
        if allowed[typo.identity] < 0:
            new.append(typo)
    if new:
        raise Invalid(faults_of(new))
    return former


def _admitted(
    hook: Hook, lister: Lister, request: JSON, submitted: JSON, warnings: list[str]
) -> JSON:
    model, stored = hook.receives, request.get("oldObject")
    try:
        old = model.from_json(stored) if stored else None
    except Invalid:
        # What was stored malformed must stay possible to delete, release or correct.
        if stored and submitted.get("spec") == stored.get("spec"):
            return submitted
        if "CREATE" not in hook.operations:
            model.from_json(submitted)
            return submitted
        # A correction has yet to be judged, as a new object has.
        old, request = None, request | {"operation": "CREATE"}
    changed = hook.run(model.from_json(clone(submitted)), Review(lister, request, old, warnings))
    return submitted if hook.action == "validate" or changed is None else changed.to_json()


def _invalid(kind: Kind, request: JSON, error: Invalid) -> JSON:
    metadata = (request.get("object") or request.get("oldObject") or {}).get("metadata", {})
    name = metadata.get("name") or metadata.get("generateName") or request.get("name", "")
    message = str(Invalid(error.faults, subject=f'{kind.name} "{name}"'))
    causes = [
        {"reason": "FieldValueInvalid", "field": fault.field, "message": fault.problem}
        for fault in error.faults
    ]
    details = {"group": kind.group, "kind": kind.name, "name": name, "causes": causes}
    return merged(refusal(422, "Invalid", message), {"status": {"details": details}})


def refusal(code: int, reason: str, message: str) -> JSON:
    return {"allowed": False, "status": {"code": code, "reason": reason, "message": message}}
