"""What a synthesizer pod does: read the inputs, run the function, store and commit its output."""

import http.client
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from . import keys
from .api import Api, Refused, path_of
from .function import Output, resource_list, run_function
from .keys import JSON
from .literals import timestamp
from .manifests import identity_of, target_type
from .revisions import in_lockstep, revision_of
from .slicing import is_authentic, slices_for

COMMIT_ATTEMPTS = 10
_CONFLICT = 409


class Obsolete(Exception):
    """Nobody wants this synthesis any more. That is no failure."""


class Execution:
    def __init__(self, api: Api, environment: Mapping[str, str]) -> None:
        self._api = api
        self._environment = environment
        self._namespace = environment["COMPOSITION_NAMESPACE"]
        self._path = self._path_of("compositions", environment["COMPOSITION_NAME"])

    def run(self) -> str | None:
        """Returns the synthesizer's error, if it had one. Raises `Obsolete` or `Refused`."""
        composition = self._composition()
        flight, generation = (
            composition["status"]["inFlightSynthesis"],
            composition["metadata"]["generation"],
        )
        if flight.get("observedCompositionGeneration") != generation:
            # Its author was checked for the bindings that it had then.
            raise Obsolete("the Composition has been edited since this synthesis began")
        synthesizer = self._synthesizer(composition)
        _require_lockstep(composition["status"].get("inputRevisions", []), synthesizer, composition)

        refs = synthesizer["spec"].get("refs") or []
        inputs = dict(self._inputs(refs, composition["spec"].get("bindings") or []))
        revisions = [revision_of(key, each["metadata"]) for key, each in inputs.items()]
        optional = [ref["key"] for ref in refs if ref.get("optional")]
        self._api.hang_up()
        output = run_function(
            synthesizer["spec"].get("command") or ["synthesize"],
            resource_list(list(inputs.values()), optional),
            self._environment,
        )
        slices: list[JSON] = []
        if output.error is None and self._environment.get(keys.CONFINED) == "true":
            output = self._confined(output, synthesizer["metadata"]["name"])
        if output.error is None:
            output, slices = self._store(composition, output)
        self._commit(synthesizer, revisions, output, slices)
        return output.error

    def _composition(self) -> JSON:
        composition = self._api.get(self._path)
        if composition is None or "deletionTimestamp" in composition["metadata"]:
            raise Obsolete("the Composition has been deleted")
        flight = composition.get("status", {}).get("inFlightSynthesis") or {}
        if flight.get("uuid") != self._environment["SYNTHESIS_UUID"] or flight.get("canceled"):
            raise Obsolete("this synthesis is no longer in flight")
        return composition

    def _synthesizer(self, composition: JSON) -> JSON:
        name = composition["spec"]["synthesizer"]["name"]
        synthesizer = self._api.get(path_of(keys.API_VERSION, "", "synthesizers", name))
        if synthesizer is None or synthesizer["spec"].get("image") != self._environment["IMAGE"]:
            raise Obsolete("the Synthesizer is gone, or has another image")
        return synthesizer

    def _inputs(self, refs: Sequence[JSON], bindings: Sequence[JSON]) -> Iterator[tuple[str, JSON]]:
        bound = {each["key"]: each["resource"] for each in bindings}
        for ref in refs:
            key, resource = ref["key"], ref["resource"]
            where: JSON = bound.get(key) or resource
            api_version = f"{resource.get('group', '')}/{resource.get('version', '')}".lstrip("/")
            found = where.get("name") and self._api.get_any(
                api_version, resource["kind"], where.get("namespace", ""), where["name"]
            )
            if found:
                found["metadata"].setdefault("annotations", {})[keys.INPUT_KEY] = key
                yield key, found
            elif not ref.get("optional"):
                raise Refused(404, f"the input {key} does not exist")

    def _confined(self, output: Output, synthesizer: str) -> Output:
        resource = cache(self._api.resource)
        for item in output.items:
            _, kind, namespace, name = identity_of(item)
            if namespace != self._namespace or not (resource(*target_type(item)) or {}).get(
                "namespaced"
            ):
                return Output.failure(
                    f"{kind} {name} is not an object of the namespace {self._namespace}, and the "
                    f"Composition's author is not known to have `use` on Synthesizer {synthesizer}"
                )
        return output

    def _store(self, composition: JSON, output: Output) -> tuple[Output, list[JSON]]:
        listed = (composition["status"].get("currentSynthesis") or {}).get("resourceSlices") or []
        outgoing = (self._api.get(self._path_of("resourceslices", each["name"])) for each in listed)
        intact = (each for each in outgoing if each and is_authentic(each, composition))
        named = {e["metadata"]["name"]: e for e in slices_for(composition, output.items, intact)}
        for each in named.values():
            try:
                self._api.request("POST", self._path_of("resourceslices"), each)
            except Refused as error:
                if "because it is being terminated" in str(error):
                    raise Obsolete("the namespace is terminating") from None
                if error.status == 413 or "too large" in str(error) or "larger than" in str(error):
                    return Output.failure("a resource is too large to be stored"), []
                if error.status != _CONFLICT:  # An earlier start of this container stored it.
                    raise
        return output, [{"name": name} for name in named]

    def _commit(
        self, synthesizer: JSON, revisions: list[JSON], output: Output, slices: list[JSON]
    ) -> None:
        facts = {
            "synthesized": timestamp(datetime.now(UTC)),
            "observedSynthesizerGeneration": synthesizer["metadata"]["generation"],
            "resourceSlices": slices,
            "inputRevisions": revisions,
            "results": output.results,
        }
        for attempt in range(1, COMMIT_ATTEMPTS + 1):
            composition = self._composition()
            _require_lockstep(revisions, self._synthesizer(composition), composition)
            status = concluded(composition["status"], facts, succeeded=output.error is None)
            try:
                self._api.request("PUT", f"{self._path}/status", composition | {"status": status})
            except Refused as error:
                if error.status != _CONFLICT or attempt == COMMIT_ATTEMPTS:
                    raise
            else:
                return

    def _path_of(self, *rest: str) -> str:
        return path_of(keys.API_VERSION, self._namespace, *rest)


def concluded(status: JSON, facts: JSON, *, succeeded: bool) -> JSON:
    synthesis = _filled(status["inFlightSynthesis"] | facts)
    if not succeeded:
        return status | {"inFlightSynthesis": synthesis}
    moved = {"previousSynthesis": status.get("currentSynthesis"), "currentSynthesis": synthesis}
    return _filled(status | moved | {"inFlightSynthesis": None})


def _filled(fields: JSON) -> JSON:
    return {name: value for name, value in fields.items() if value not in (None, [])}


def _require_lockstep(revisions: Sequence[JSON], synthesizer: JSON, composition: JSON) -> None:
    theirs, ours = (each["metadata"]["generation"] for each in (synthesizer, composition))
    if not in_lockstep(revisions, synthesizer=theirs, composition=ours):
        raise Obsolete("the inputs are out of lockstep")


def _pod_environment() -> dict[str, str]:
    """As the container was given it: Python adds LC_CTYPE to its own."""
    try:
        block = os.fsdecode(Path("/proc/self/environ").read_bytes())
    except OSError:
        return dict(os.environ)
    return dict(each.partition("=")[::2] for each in block.split("\0") if each)


def main() -> None:
    # As PID 1 it would ignore the signal, and hold its pod for the whole grace period.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    try:
        error = Execution(Api.in_cluster(), _pod_environment()).run()
    except Obsolete as why:
        print(f"executor: nothing to do: {why}", file=sys.stderr)
    except (Refused, OSError, http.client.HTTPException) as failure:
        sys.exit(f"executor: {failure}")
    else:
        if error is not None:
            # The text is the synthesizer's own, and may quote an input.
            sys.exit("executor: the synthesis failed; see the Composition's status")
