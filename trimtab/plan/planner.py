"""List what the controllers watch, run a pass of every key, and gather what they would do."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple

from trimtab.config import config_maps
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.engine.outcome import Outcome
from trimtab.engine.reconcile import run
from trimtab.engine.standalone import Memory
from trimtab.errors import ApiError, ConfigError, Invalid, NotFound
from trimtab.install import manifests
from trimtab.install.conversions import try_conversions
from trimtab.install.crds.updating import Update, review
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, encode
from trimtab.kube.crd import crd_for
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.merge_patch import merge_diff
from trimtab.kube.redaction import redacting
from trimtab.kube.structural.crds import served_versions
from trimtab.kube.transport import Transport
from trimtab.plan import schemas
from trimtab.plan.backend import PlanBackend
from trimtab.plan.crd_updates import findings_of, findings_of_trial
from trimtab.plan.diffs import diff_of
from trimtab.plan.recorder import Notes, Recorder, Step
from trimtab.plan.report import Call, Denial, Plan, Subject, Trouble, Verb, Write
from trimtab.plan.snapshot import Listing
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import SWEEP_NAMESPACE
from trimtab.spec.streams import cacheable

Progress = Callable[[str, int, int | None], None]
"""Told what is under way, how many are done, and of how many if that is known."""

USER_AGENT = "trimtab/plan"
_GRACE_SECONDS = 2
_REFUSALS = ("UnsupportedFeature", "Invalid")
"""How the reason of a Warning Event begins, if a controller refuses an object without raising."""


class _Pass(NamedTuple):
    outcome: Outcome
    notes: Notes
    diffs: Sequence[str] = ()


class Planner:
    def __init__(
        self, options: Options, progress: Progress, allow_data_loss: Collection[str] = ()
    ) -> None:
        self._allow_data_loss = allow_data_loss
        self._progress = progress
        recorder = Recorder(Api(Transport(), USER_AGENT))
        self._api, self._notes = recorder.api, recorder.notes
        self._api.request("GET", "/version")  # Loading the settings would wait out an outage.
        self._unconfigured = False
        try:
            self.setup = Setup.load(options, api=self._api)
        except ConfigError:
            if not self._notes.denials:
                raise
            self.setup, self._unconfigured = Setup.load(options), True
        self._plan = Plan()
        self._listings: dict[str, Listing] = {}
        self._memory: Memory = {}
        self._denials: set[Denial] = set()
        controllers = (each.controller for each in self.setup.controllers.values())
        self._models = {model.kind: model for each in controllers for model in each.defines}
        self._written: defaultdict[Kind, list[JSON]] = defaultdict(list)

    def plan(self) -> Plan:
        plan = self._plan
        self._list_streams()
        spec = self.setup.controllers.values()
        readable = list(filter(self._can_read, spec))
        plan.skipped_controllers = [each.name for each in spec if each not in readable]
        work = [(each, key) for each in readable for key in self._keys_of(each)]
        plan.objects = len({s for e, key in work if (s := _subject(e, key)).kind != "sweep"})

        diffs = [diff_of(step) for step in self._notes.steps]
        start_up = Subject(kind="start-up", name="settings")
        self._gather("trimtab", start_up, _Pass(Outcome("success"), self._notes, diffs))
        pool = ThreadPoolExecutor(self.setup.config.threads)
        try:
            passes = pool.map(lambda each: self._plan_pass(*each), work)
            for done, ((each, key), planned) in enumerate(zip(work, passes, strict=True), 1):
                self._gather(each.name, _subject(each, key), planned)
                self._progress("Planning", done, len(work))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

        try:
            self._check_crds()
        except ApiError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
        denials = self._denials | self._notes.denials
        plan.missing_permissions = sorted(denials, key=lambda d: (d.resource, d.verb, d.namespace))
        return plan

    def _list_streams(self) -> None:
        """Streams of several controllers that select the same objects share one list."""
        alike: defaultdict[tuple[Kind, str, str], list[tuple[str, Listing]]] = defaultdict(list)
        for spec in self.setup.controllers.values():
            for stream in spec.streams:
                where = stream.kind, stream.namespace, str(stream.selector)
                alike[where].append((spec.name, Listing(stream)))
        for (kind, namespace, selector), readers in alike.items():
            try:
                with suppress(NotFound), self._notes.needing("list", kind, namespace):
                    for body in self._bodies(kind, namespace, selector):
                        self._keep(kind, body, readers)
            except ApiError as error:
                if error.status != HTTPStatus.FORBIDDEN:
                    raise
            else:
                self._listings |= {listing.stream.id: listing for _, listing in readers}

    def _bodies(self, kind: Kind, namespace: str, selector: str) -> Iterator[JSON]:
        count = 0
        for page in self._api.pages(kind, namespace, selector, metadata_only=kind.is_secret):
            yield from (cacheable(kind, body) for body in page.items)
            count += len(page.items)
            self._progress(f"Listing {kind.resource}", count, None)

    def _keep(self, kind: Kind, body: JSON, readers: Sequence[tuple[str, Listing]]) -> None:
        try:
            encoded = encode(body)
        except Invalid as error:
            about = {"controller": readers[0][0], "reconciling": _named(kind.name, Key.of(body))}
            self._plan.errors.append(Trouble(**about, reason=error.reason, message=str(error)))
            return
        for _, listing in readers:
            listing.add(body, encoded)

    def _can_read(self, spec: ControllerSpec) -> bool:
        """A list that was refused must never look like "there are no children"."""
        if self._unconfigured and config_maps.is_configured_by_one(spec):
            return False
        return all(stream.id in self._listings for stream in spec.streams)

    def _keys_of(self, spec: ControllerSpec) -> list[Key]:
        """Those that would be enqueued as the fleet starts, and the sweeps that beat would send."""
        listings = [self._listings[stream.id] for stream in spec.streams]
        routed = {key for listing in listings for key in listing.routed}
        primary = spec.controller.primary.kind, spec.primary_selector
        keys = {
            key
            for listing in listings
            if (listing.stream.kind, listing.stream.selector) == primary
            for key in listing.bodies
            if str(key) in routed
        }
        sweeps = [
            key
            for sweep in spec.controller.sweeps.values()
            if str(key := Key(SWEEP_NAMESPACE, sweep.name)) in routed
            or sweep.interval(spec.settings)
        ]
        return [*sorted(keys), *sweeps]

    def _plan_pass(self, spec: ControllerSpec, key: Key) -> _Pass:
        planned = self._within_timeout(spec, key, self._listings)
        if planned.outcome.result == "conflict":  # The snapshot may be behind by now.
            return self._within_timeout(spec, key, {})
        return planned

    def _within_timeout(
        self, spec: ControllerSpec, key: Key, listings: dict[str, Listing]
    ) -> _Pass:
        """In a thread that can be left behind, so that a reconcile that hangs stops no other."""
        timeout, finished = spec.settings.timeout, []
        deadline = time.monotonic() + timeout
        recorder = Recorder(Api(self._api.transport, USER_AGENT, deadline=deadline))
        notes = recorder.notes

        def one_pass() -> None:
            with redacting():
                outcome = run(PlanBackend(spec, recorder, listings, self._memory), key)
                finished.append(_Pass(outcome, notes, [diff_of(s) for s in notes.steps]))

        thread = threading.Thread(target=one_pass, daemon=True)
        thread.start()
        thread.join(timeout + _GRACE_SECONDS)
        return finished[0] if finished else _Pass(Outcome.overdue(timeout), Notes())

    def _gather(self, controller: str, subject: Subject, planned: _Pass) -> None:
        plan, (outcome, notes, diffs) = self._plan, planned
        about = {"controller": controller, "reconciling": subject}
        self._denials |= notes.denials
        plan.paused += outcome.result == "paused"
        plan.calls += [Call(**about, action=action) for action in notes.calls]
        writes = []
        for step, diff in zip(notes.steps, diffs, strict=True):
            target = _named(step.kind.name, Key.of(step.after or step.before or {}))
            verb, context = _verb_of(step), step.context
            writes.append(Write(**about, verb=verb, object=target, diff=diff, context=context))
            if step.after and step.kind in self._models and not context:
                self._written[step.kind].append(merge_diff(step.before or {}, step.after))
        # Parallel writes come in any order, and two plans should be easy to compare.
        plan.writes += sorted(writes, key=lambda write: str(write.object))
        warnings = [event for event in notes.events if event.get("type") == "Warning"]
        troubles = [
            Trouble(**about, reason=event.get("reason", ""), message=event.get("note", ""))
            for event in warnings
        ]
        plan.warnings += troubles
        ending = Trouble(**about, reason=outcome.reason, message=outcome.error)
        if outcome.result == "terminal" and warnings:
            plan.unserved.append(ending)
        elif outcome.error:
            plan.errors.append(ending)
        elif notes.unread:
            plan.errors += [
                Trouble(**about, reason="RemoteUnread", message=f"cannot read {context}: {why}")
                for context, why in notes.unread.items()
            ]
        else:
            plan.unserved += [each for each in troubles if each.reason.startswith(_REFUSALS)][:1]

    def _check_crds(self) -> None:
        controllers = [each.controller for each in self.setup.controllers.values()]
        used = {source.type.kind for each in controllers for source in each.sources}
        for crd in manifests(self.setup, crds_only=True):
            update = review(self._api, crd.to_json())
            self._plan.crd_updates += findings_of(update, self._allow_data_loss)
            for kind in self._models:
                if kind in used and kind.resource == update.name:
                    self._check_gaps(kind, update)
        for trial in try_conversions(self._api, self.setup, self._allow_data_loss):
            self._plan.crd_updates += findings_of_trial(trial)

    def _check_gaps(self, kind: Kind, update: Update) -> None:
        installed = update.live
        if installed and kind.version not in served_versions(installed):
            troubles = self._plan.unserved if update.is_kept else self._plan.errors
            troubles.append(_of_another_version(kind, is_kept=update.is_kept))
        ours = crd_for([self._models[kind]])
        self._plan.crds += schemas.gaps_in(installed, ours, kind, self._written[kind])


def _subject(spec: ControllerSpec, key: Key) -> Subject:
    if key.namespace == SWEEP_NAMESPACE:
        return Subject(kind="sweep", name=key.name)
    return _named(spec.controller.primary.kind.name, key)


def _named(kind: str, key: Key) -> Subject:
    return Subject(kind=kind, namespace=key.namespace, name=key.name)


def _of_another_version(kind: Kind, *, is_kept: bool) -> Trouble:
    """Whatever objects its CRD holds, no list of ours shows them."""
    return Trouble(
        controller="trimtab",
        reconciling=Subject(kind=CustomResourceDefinition.kind.name, name=kind.resource),
        reason="UnsupportedVersion",
        message=f"it does not serve {kind.version}" + ("" if is_kept else " until it is updated"),
    )


def _verb_of(step: Step) -> Verb:
    return "delete" if step.after is None else "update" if step.before else "create"
