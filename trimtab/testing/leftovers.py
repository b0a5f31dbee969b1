"""What tests have made in a named cluster, and its removal.

The record is a file on this machine, so that the next run can clean up after one that was killed.
Kept in the cluster, it would let whoever can edit it have an administrator delete anything.
"""

import hashlib
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from trimtab.errors import ApiError, Conflict, NotFound
from trimtab.kube.builtin import Namespace
from trimtab.kube.client import MERGE_PATCH, Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Kind

TEST_LABEL = "trimtab/test"
"""On the namespaces that are generated for tests."""
PATIENCE_SECONDS = 60
POLL_SECONDS = 0.1


class Leftover(NamedTuple):
    path: str
    uid: str
    finalizers: Sequence[str] = ()
    """If there are any, only these are removed, and not the object."""


def read(api: Api, path: str) -> JSON | None:
    with suppress(NotFound):
        return api.request("GET", path)
    return None


class Leftovers:
    """One process's. CRDs are shared by all the runs on this machine, and the last removes them."""

    def __init__(self, api: Api) -> None:
        self.pending: list[Leftover] = []
        self._api = api
        self._uids: set[str] = set()
        self._namespaces: set[str] = set()
        self._generated: set[str] = set()
        self._terminating: list[Leftover] = []
        cluster = hashlib.sha256(api.transport.host.encode()).hexdigest()[:16]
        self._folder = user_state_path("trimtab") / "test-clusters" / cluster
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file = self._folder / f"{secrets.token_hex(8)}.run"
        self._lock = _lock_of(self._file)
        # Or a run could begin, and find its CRDs, just as the last one deletes them.
        self._coming_or_going = FileLock(self._folder.with_suffix(".lock"))
        with self._coming_or_going:
            self._lock.acquire()
            self._file.touch()

    def add(self, path: str, body: JSON) -> None:
        """An object that this run has just created."""
        metadata = body["metadata"]
        self._uids.add(metadata["uid"])
        if body["kind"] == "Namespace" and body["apiVersion"] == "v1":
            self._namespaces.add(metadata["name"])
            if TEST_LABEL in metadata.get("labels", {}):
                self._generated.add(metadata["name"])
        self._record(Leftover(path, metadata["uid"]))

    def add_finalizers(self, path: str, body: JSON, finalizers: Sequence[str]) -> None:
        """No controller will be there to remove them. Other operators' must run their course."""
        self._record(Leftover(path, body["metadata"]["uid"], finalizers))

    def add_crd(self, path: str, body: JSON) -> None:
        (self._folder / f"{body['metadata']['uid']}.crd").write_text(path)

    def holds(self, body: JSON) -> bool:
        """Whether this run made the object, or its namespace."""
        metadata = body["metadata"]
        return metadata["uid"] in self._uids or metadata.get("namespace") in self._namespaces

    def holds_crd(self, crd: JSON) -> bool:
        """Whether tests installed it, and only this run has objects of it."""
        is_recorded = (self._folder / f"{crd['metadata']['uid']}.crd").exists()
        return is_recorded and all(map(self.holds, self._objects_of(crd)))

    def remove(self, since: int) -> None:
        """Waits only for objects whose names the next test might use again."""
        removed = self.pending[since:]
        self._begin_removal(removed)
        del self.pending[since:]
        self._terminating += (each for each in removed if not each.finalizers)
        self._await_removal(
            each for each in removed if not any(name in each.path for name in self._generated)
        )

    def release(self, path: str) -> None:
        """Remove the finalizers that this run gave one object."""
        self._begin_removal([e for e in self.pending if e.finalizers and e.path == path])

    def remove_abandoned(self) -> None:
        """What runs that have ended left behind."""
        for file in self._folder.glob("*.run"):
            with suppress(Timeout, FileNotFoundError), _lock_of(file):
                # The last line is empty, or was cut short.
                lines = file.read_bytes().split(b"\n")[:-1]
                self._clear(file, [Leftover(*decode(line)) for line in lines])

    def close(self) -> list[str]:
        """Returns the paths of the objects that have not gone."""
        try:
            left = self._clear(self._file, [*self._terminating, *self.pending])
        finally:
            self._lock.release()
        with self._coming_or_going:
            if not self._are_tests_running():
                left += self._remove_crds()
        return [each.path for each in left]

    def _record(self, leftover: Leftover) -> None:
        self.pending.append(leftover)
        with self._file.open("ab") as file:
            file.write(encode(list(leftover)) + b"\n")

    def _clear(self, file: Path, leftovers: Sequence[Leftover]) -> list[Leftover]:
        self._begin_removal(leftovers)
        if not (left := self._await_removal(leftovers)):
            file.unlink()
            file.with_suffix(".lock").unlink(missing_ok=True)
        return left

    def _begin_removal(self, leftovers: Sequence[Leftover]) -> None:
        for each in reversed(leftovers):
            # What a webhook or a policy protects is reported at the end, and stops nothing else.
            with suppress(ApiError):
                if each.finalizers:
                    self._release(each)
                else:
                    same = {"uid": each.uid}
                    options = {"propagationPolicy": "Background", "preconditions": same}
                    self._api.request("DELETE", each.path, options)

    def _release(self, leftover: Leftover) -> None:
        while body := self._live(leftover):
            listed = body["metadata"].get("finalizers", [])
            others = [each for each in listed if each not in leftover.finalizers]
            if others == listed:
                return
            patch = {"finalizers": others, "resourceVersion": body["metadata"]["resourceVersion"]}
            with suppress(Conflict):
                self._api.request(
                    "PATCH", leftover.path, {"metadata": patch}, content_type=MERGE_PATCH
                )
                return

    def _await_removal(self, leftovers: Iterable[Leftover]) -> list[Leftover]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        left = [each for each in leftovers if not each.finalizers]
        while (left := list(filter(self._live, left))) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS * len(left))
        return left

    def _live(self, leftover: Leftover) -> JSON | None:
        body = read(self._api, leftover.path)
        return body if body and body["metadata"]["uid"] == leftover.uid else None

    def _are_tests_running(self) -> bool:
        """On this machine, or on another, which shows only in its namespaces."""
        try:
            for file in self._folder.glob("*.run"):
                with _lock_of(file):
                    pass
        except Timeout:
            return True
        namespaces = self._api.list(Namespace.kind, selector=TEST_LABEL)
        return any("deletionTimestamp" not in each["metadata"] for each in namespaces)

    def _remove_crds(self) -> list[Leftover]:
        """Deleting a CRD deletes its objects, so one that has any is kept."""
        in_use, unused = [], []
        for file in self._folder.glob("*.crd"):
            with suppress(FileNotFoundError):
                recorded = Leftover(file.read_text(), file.stem)
                if (crd := self._live(recorded)) and any(self._objects_of(crd)):
                    in_use.append(recorded)
                else:
                    unused.append(recorded)
        self._begin_removal(unused)
        left = self._await_removal(unused)
        for each in set(unused) - set(left):
            (self._folder / f"{each.uid}.crd").unlink(missing_ok=True)
        return in_use + left

    def _objects_of(self, crd: JSON) -> Iterator[JSON]:
        spec, names = crd["spec"], crd["spec"]["names"]
        version = max(spec["versions"], key=lambda each: (each["served"], each["storage"]))["name"]
        kind = Kind(spec["group"], version, names["kind"], names["plural"])
        try:
            for page in self._api.pages(kind, metadata_only=True):
                yield from page.items
        except ApiError:
            yield {"metadata": {"uid": "unknown"}}  # What cannot be listed may be anyone's.


def _lock_of(file: Path) -> FileLock:
    """A run holds its own for as long as it lives."""
    return FileLock(file.with_suffix(".lock"), timeout=0)
