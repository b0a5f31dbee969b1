"""What a cluster needs before the roles can run: CRDs and webhook configurations."""

import time
from collections.abc import Iterator

from trimtab.admission.registration import configurations
from trimtab.config.setup import Setup
from trimtab.errors import AlreadyExists, ApiError
from trimtab.kube.builtin import CustomResourceDefinition, Namespace
from trimtab.kube.client import Api
from trimtab.kube.compare import merged
from trimtab.kube.crd import crd_for
from trimtab.kube.models import Resource
from trimtab.kube.objects import View

MANAGED_BY = "app.kubernetes.io/managed-by"
MANAGER = "trimtab"
ESTABLISHED_SECONDS = 30


def manifests(setup: Setup, *, crds_only: bool = False) -> list[View]:
    versions: dict[str, list[type[Resource]]] = {}
    for enabled in setup.controllers.values():
        for model in enabled.controller.defines:
            known = versions.setdefault(model.kind.resource, [])
            if all(other.kind != model.kind for other in known):
                known.append(model)
    objects: list[View] = [
        CustomResourceDefinition.from_json(crd_for(v)) for v in versions.values()
    ]
    if not crds_only:
        objects += Namespace(metadata={"name": setup.config.namespace}), *configurations(setup)
    label = {"metadata": {"labels": {MANAGED_BY: MANAGER}}}
    return [each.from_json(merged(each.to_json(), label)) for each in objects]


def install(api: Api, setup: Setup, *, crds_only: bool = False) -> Iterator[str]:
    """Apply each manifest, and say what became of it."""
    for manifest in manifests(setup, crds_only=crds_only):
        name = f"{manifest.kind.name.lower()}/{manifest.name}"
        if isinstance(manifest, CustomResourceDefinition):
            applied = _apply_crd(api, manifest)
            _await_established(api, manifest)
            yield f"{name} {'applied' if applied else 'kept: someone else installed it'}"
        else:
            api.apply(manifest.kind, manifest.to_json(), MANAGER)
            yield f"{name} applied"


def _apply_crd(api: Api, crd: View) -> bool:
    live = api.get(crd.kind, crd.key)
    if live is None:
        try:
            api.create(crd.kind, crd.to_json(), MANAGER)
        except AlreadyExists:
            return _apply_crd(api, crd)
        return True
    metadata = live["metadata"]
    # Our label survives `kubectl apply` of another CRD over ours, so ask who wrote the schema.
    authors = {
        entry["manager"]
        for entry in metadata.get("managedFields", [])
        if "f:versions" in entry.get("fieldsV1", {}).get("f:spec", {})
    }
    if metadata.get("labels", {}).get(MANAGED_BY) != MANAGER or authors - {MANAGER}:
        return False
    guard = {"metadata": {"resourceVersion": metadata["resourceVersion"]}}
    api.apply(crd.kind, merged(crd.to_json(), guard), MANAGER)
    return True


def _await_established(api: Api, crd: View) -> None:
    deadline = time.monotonic() + ESTABLISHED_SECONDS
    while time.monotonic() < deadline:
        conditions = (api.get(crd.kind, crd.key) or {}).get("status", {}).get("conditions") or []
        if any(each["type"] == "Established" and each["status"] == "True" for each in conditions):
            return
        time.sleep(0.05)
    raise ApiError(f"CRD {crd.name} was not established within {ESTABLISHED_SECONDS} s")
