"""Keep a CRD's objects readable as it comes to depend on our webhook server, or ceases to."""

from collections.abc import Collection, Iterator, Sequence
from http import HTTPStatus
from typing import NamedTuple

from trimtab.admission.conversion import converted_kinds, converter_of
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import ApiError, ConfigError, Conflict, Invalid
from trimtab.install.crds.ownership import is_ours
from trimtab.install.labels import MANAGER
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.structural.crds import (
    former_versions,
    served_versions,
    storage_version,
    stored_versions,
)
from trimtab.logs.escapes import printable
from trimtab.spec.round_trip import faults_of_storing
from trimtab.spec.versions import ConversionFailed, Versions

SHOWN_OBJECTS = 5
MAX_PROBLEM = 500
"""A conversion's message may quote whatever a tenant wrote."""
CRDS_PER_PAGE = 20
_CRD = CustomResourceDefinition.kind


class Trial(NamedTuple):
    """What came of trying a release's conversions on the stored objects of one CRD."""

    crd: str
    problems: Sequence[str]
    """Each is a reason to refuse the release."""
    caveat: str = ""


def try_conversions(api: Api, setup: Setup, allowed: Collection[str]) -> list[Trial]:
    """It only reads. The objects of the CRDs in `allowed` may lose fields, but must convert."""
    return [
        _trial(api, each, may_lose=each.stored.kind.resource in allowed)
        for each in converted_kinds(setup)
    ]


def refuse_unconvertible(api: Api, setup: Setup, allowed: Collection[str]) -> Iterator[str]:
    """Once it is too late, the API server can neither list, correct nor delete such an object."""
    for crd, problems, caveat in try_conversions(api, setup, allowed):
        if problems:
            head = f"nothing was changed: correct these {crd}, or their conversions"
            raise ConfigError("\n".join([head, *map(printable, problems)]))
        if caveat:
            yield f"{crd} {caveat}"


def _trial(api: Api, versions: Versions, *, may_lose: bool) -> Trial:
    name, caveat = versions.stored.kind.resource, ""
    found: dict[str, str] = {}
    try:
        for body in _stored_objects(api, versions):
            if problem := _problem(versions, body, may_lose=may_lose):
                found.setdefault(str(Key.of(body)).lstrip("/"), problem[:MAX_PROBLEM])
            if len(found) == SHOWN_OBJECTS:
                break
    except ApiError as error:
        caveat = f"could not all be tried with their conversions ({error.summary})"
        # After any other error, this may be the very install that repairs a conversion.
        if error.status == HTTPStatus.FORBIDDEN and not may_lose:
            return Trial(name, [f"they {caveat}: you need to list them in every namespace"])
    return Trial(name, [f"{key}: {problem}" for key, problem in found.items()], caveat)


def _stored_objects(api: Api, versions: Versions) -> Iterator[JSON]:
    """In each version that they may be stored in, the oldest first."""
    crd = api.get(_CRD, Key("", versions.stored.kind.resource))
    if crd and is_ours(crd):
        kinds = {model.kind.version: model.kind for model in versions.models}
        for version in stored_versions(crd):
            if version in kinds and version in served_versions(crd):
                yield from (body for page in api.pages(kinds[version]) for body in page.items)


def _problem(versions: Versions, body: JSON, *, may_lose: bool) -> str | None:
    try:
        faults = list(faults_of_storing(versions, body))
    except (ConversionFailed, Invalid) as error:
        return str(error)
    return str(faults[0]) if faults and not may_lose else None


def converted_by(api: Api, config: Config) -> list[JSON]:
    """The CRDs that ask this installation's webhook server, whatever their labels."""
    crds = (each for page in api.pages(_CRD, size=CRDS_PER_PAGE) for each in page.items)
    return [each for each in crds if converter_of(config, each)]


def converted_for(api: Api, config: Config, controllers: Collection[str]) -> list[JSON]:
    crds = converted_by(api, config) if controllers else []
    return [each for each in crds if converter_of(config, each) in controllers]


def refuse_stranding(crds: Sequence[JSON]) -> None:
    for crd in crds:
        if not is_ours(crd):
            raise ConfigError(
                f"nothing was changed: {Key.of(crd).name} is someone else's CRD, but could not be "
                "read without this webhook server; change its spec.conversion first"
            )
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
            try:
                api.patch(_CRD, Key.of(crd), patch, manager=MANAGER, dry_run=dry_run)
            except Conflict:
                continue
            yield describe_retirement(live, "now serves")
            break
