"""Rewrite the objects of a CRD in its storage version, so that older versions can be removed."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from trimtab.errors import ApiError, Conflict, Invalid, NotFound
from trimtab.install.crds.ownership import is_ours
from trimtab.install.labels import MANAGER
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import PAGE_SIZE, Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.structural.crds import (
    converts,
    former_versions,
    root_of,
    served_versions,
    storage_version,
    versions_of,
)
from trimtab.kube.structural.managers import managed_versions, managed_without
from trimtab.kube.structural.narrowing import narrowings
from trimtab.spec.round_trip import faults_of_trip
from trimtab.spec.versions import ConversionFailed, Versions

THREADS = 8
CONFLICT_RETRIES = 5
SETTLE_SECONDS = 5
"""For every API server to hear of a new storage version. Until then one may write the old."""
_CRD = CustomResourceDefinition.kind
_METADATA = "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadataList"


class Line(NamedTuple):
    text: str
    is_failure: bool = False


def migrate(api: Api, versions: Versions, *, dry_run: bool = False) -> Iterator[Line]:
    """Safe to interrupt, and to run again."""
    name = versions.stored.kind.resource
    crd = api.get(_CRD, Key("", name))
    if crd is None:
        yield Line(f"{name}: not installed")
    elif storage_version(crd) != versions.stored.kind.version:
        ours = versions.stored.kind.version
        problem = f"the cluster stores {storage_version(crd)}, and this code {ours}"
        yield Line(f"{name}: {problem}; run `trimtab install` first", True)
    elif lost := _lost_without_conversion(crd):
        yield Line(f"{name}: its CRD has no conversion, and {lost}; nothing was rewritten", True)
    else:
        try:
            yield from _Migration(api, versions, crd, dry_run).run()
        except ApiError as error:
            yield Line(f"{name}: {error}", True)


def _lost_without_conversion(crd: JSON) -> str | None:
    roots = {name: root_of(each) for name, each in versions_of(crd).items()}
    target, sources = storage_version(crd), [] if converts(crd) else former_versions(crd)
    found = (each for source in sources for each in narrowings(roots[source], roots[target]))
    return next((f"{e.field} {e.misfit} in {target}" for e in found if e.misfit), None)


class _Migration:
    def __init__(self, api: Api, versions: Versions, crd: JSON, dry_run: bool) -> None:
        self._api, self._versions, self._crd, self._dry_run = api, versions, crd, dry_run
        self._kind = versions.stored.kind
        self._is_ours, self._known = is_ours(crd), {each.kind.version for each in versions.models}
        served = served_versions(crd)
        self._former = [
            replace(self._kind, version=each) for each in former_versions(crd) if each in served
        ]

    def run(self) -> Iterator[Line]:
        name, version = self._kind.resource, self._kind.version
        if former := former_versions(self._crd):
            self._let_the_crd_settle()
        # All names first: the token of a paged list expires within minutes.
        listed = self._objects() if former or self._is_ours else ()
        keys, failures = [Key.of(each) for each in listed if former or self._outdated(each)], 0
        if not (former or keys):
            yield Line(f"{name}: all are stored as {version} already")
            return
        with ThreadPoolExecutor(THREADS) as threads:
            for start in range(0, len(keys), PAGE_SIZE):
                page = keys[start : start + PAGE_SIZE]
                for key, problem in zip(page, threads.map(self._rewrite, page), strict=True):
                    if problem:
                        failures += 1
                        yield Line(f"{self._kind.name} {str(key).lstrip('/')}: {problem}", True)
        verb = "would be" if self._dry_run else "are"
        summary = f"{name}: {len(keys) - failures} of {len(keys)} {verb} stored as {version}"
        if failures:
            yield Line(
                f"{summary}; correct the others or their conversion, and run this again", True
            )
        elif self._dry_run or not former:
            yield Line(summary)
        elif self._trim():
            yield Line(f"{summary}; {', '.join(former)} can be removed")
        else:
            yield Line(f"{name}: its CRD changed meanwhile; run this again", True)

    def _let_the_crd_settle(self) -> None:
        entries = self._crd["metadata"].get("managedFields", [])
        times = [datetime.fromisoformat(e["time"]).timestamp() for e in entries if "time" in e]
        age = time.time() - max(times, default=0)
        time.sleep(SETTLE_SECONDS - min(max(age, 0), SETTLE_SECONDS))

    def _objects(self) -> Iterator[JSON]:
        """One object that cannot be converted fails its page, but not in its own version."""
        token, size = "", PAGE_SIZE
        while True:
            try:
                page = self._page([self._kind, *self._former], token, size)
            except ApiError as error:
                if size == 1 or error.status != 500:
                    raise
                size //= 2
                continue
            yield from page.get("items") or []
            token, size = page["metadata"].get("continue", ""), min(size * 2, PAGE_SIZE)
            if not token:
                return

    def _page(self, kinds: Sequence[Kind], token: str, size: int) -> JSON:
        query = {"limit": str(size), "continue": token}
        for kind in kinds[:-1]:
            with suppress(ApiError):
                return self._api.request("GET", kind.path(), query=query, accept=_METADATA)
        return self._api.request("GET", kinds[-1].path(), query=query, accept=_METADATA)

    def _rewrite(self, key: Key) -> str | None:
        """The patch stores the object as it is at that moment, so it undoes no other write."""
        for _ in range(CONFLICT_RETRIES):
            try:
                self._refuse_loss(key)
                patch = self._patch_for(key)
                self._api.patch(self._kind, key, patch, manager=MANAGER, dry_run=self._dry_run)
            except Conflict:
                continue
            except NotFound as error:
                # That is also the answer if its namespace is gone, or the version is not served.
                return str(error) if self._exists(key) else None
            except (ApiError, ConversionFailed, Invalid) as error:
                return str(error)
            return None
        return "it kept changing"

    def _outdated(self, body: JSON) -> set[str]:
        """The versions of its field managers that are about to be removed, or have been."""
        named = managed_versions(body)
        unknown = named - self._known if self._is_ours else set()
        return unknown | named.intersection(former_versions(self._crd))

    def _patch_for(self, key: Key) -> JSON:
        body = self._api.get(self._kind, key)
        if not (body and (outdated := self._outdated(body))):
            return {}
        guard = {"resourceVersion": body["metadata"]["resourceVersion"]}
        return {"metadata": guard | {"managedFields": managed_without(body, outdated)}}

    def _exists(self, key: Key) -> bool:
        return any(self._api.get(kind, key) for kind in (*self._former, self._kind))

    def _refuse_loss(self, key: Key) -> None:
        """The object may be older than the conversions, and so never have been checked."""
        for kind in self._former if self._versions.conversions else ():
            body = self._api.get(kind, key)
            if body and (
                faults := list(faults_of_trip(self._versions, body, self._versions.stored))
            ):
                raise Invalid(faults)

    def _trim(self) -> bool:
        key, only = Key.of(self._crd), {"storedVersions": [self._kind.version]}
        same = [self._crd["metadata"][each] for each in ("uid", "generation")]
        while live := self._api.get(_CRD, key):
            if [live["metadata"][each] for each in ("uid", "generation")] != same:
                break
            guard = {"resourceVersion": live["metadata"]["resourceVersion"]}
            with suppress(Conflict):
                self._api.patch(_CRD, key, {"metadata": guard, "status": only}, "status", MANAGER)
                return True
        return False
