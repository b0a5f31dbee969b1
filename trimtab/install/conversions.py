"""Keep a CRD's objects readable as it comes to depend on our webhook server, or ceases to."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from trimtab.admission.conversion import converted_kinds, converter_of
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.engine.round_trip import faults_of_storing
from trimtab.engine.versions import ConversionFailed, Versions
from trimtab.errors import ApiError, ConfigError, Conflict, Invalid
from trimtab.install.labels import MANAGED_BY, MANAGER
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import MERGE_PATCH, Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.structural.crds import former_versions, storage_version
from trimtab.logs.escapes import printable

OURS = f"{MANAGED_BY}={MANAGER}"
SHOWN_OBJECTS = 5
_CRD = CustomResourceDefinition.kind


def refuse_unconvertible(api: Api, setup: Setup, allowed: Collection[str] = ()) -> Iterator[str]:
    """Once it is too late, the API server can neither list, correct nor delete such an object.

    The objects of the CRDs in `allowed` may lose fields, but must still convert.
    """
    for versions in converted_kinds(setup):
        name = versions.stored.kind.resource
        bodies = _stored_objects(api, versions)
        problems = (_problem(versions, each, may_lose=name in allowed) for each in bodies)
        found: list[str] = []
        try:
            for problem in islice(filter(None, problems), SHOWN_OBJECTS):
                found.append(printable(problem))
        except ApiError as error:
            # This may be the very install that repairs a conversion.
            yield f"{name} could not all be tried with their conversions ({error.summary})"
        if found:
            head = f"nothing was changed: correct these {name}, or their conversions"
            raise ConfigError("\n".join([head, *found]))


def _stored_objects(api: Api, versions: Versions) -> Iterator[JSON]:
    """In each version that they may be stored in, the oldest first."""
    crd = api.get(_CRD, Key("", versions.stored.kind.resource))
    if crd and CustomResourceDefinition.from_json(crd).labels.get(MANAGED_BY) == MANAGER:
        kinds = {model.kind.version: model.kind for model in versions.models}
        served = {each["name"] for each in crd["spec"]["versions"] if each["served"]}
        for version in crd.get("status", {}).get("storedVersions") or []:
            for page in api.pages(kinds[version]) if version in served & kinds.keys() else ():
                yield from page.items


def _problem(versions: Versions, body: JSON, *, may_lose: bool) -> str | None:
    try:
        faults = list(faults_of_storing(versions, body))
    except (ConversionFailed, Invalid) as error:
        return f"{str(Key.of(body)).lstrip('/')}: {error}"
    return f"{str(Key.of(body)).lstrip('/')}: {faults[0]}" if faults and not may_lose else None


def converted_for(api: Api, config: Config, controllers: Collection[str]) -> list[JSON]:
    crds = api.list(_CRD, selector=OURS) if controllers else []
    return [each for each in crds if converter_of(config, each) in controllers]


def refuse_stranding(crds: Sequence[JSON]) -> None:
    for crd in crds:
        if former := former_versions(crd):
            raise ConfigError(
                f"nothing was changed: {Key.of(crd).name} may have objects stored as "
                f"{', '.join(former)}, which could not be read without this webhook server; "
                "run `trimtab migrate` first"
            )


def describe_retirement(crd: JSON, verb: str) -> str:
    name, version = Key.of(crd).name, storage_version(crd)
    return f"customresourcedefinition/{name} {verb} only {version}, as nothing will convert it"


def retire_conversions(api: Api, crds: Sequence[JSON], *, dry_run: bool = False) -> Iterator[str]:
    """A served version that cannot be read would hold up garbage collection, and namespaces."""
    for crd in crds:
        while live := api.get(_CRD, Key.of(crd)):
            refuse_stranding([live])
            versions = [each | {"served": each["storage"]} for each in live["spec"]["versions"]]
            patch = {
                "metadata": {"resourceVersion": live["metadata"]["resourceVersion"]},
                "spec": {"versions": versions, "conversion": {"strategy": "None", "webhook": None}},
            }
            query = {"fieldManager": MANAGER, "dryRun": "All" if dry_run else ""}
            try:
                path = _CRD.path(*Key.of(crd))
                api.request("PATCH", path, patch, query=query, content_type=MERGE_PATCH)
            except Conflict:
                continue
            yield describe_retirement(live, "now serves")
            break
