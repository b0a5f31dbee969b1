"""The frozen description of a controller that every role works from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from trimtab.errors import ConfigError
from trimtab.kube.kinds import Kind
from trimtab.kube.selectors import Selector
from trimtab.kube.typos import has_builtin_parts
from trimtab.spec.declarations import Authorization, Declaration, Narrowing, Source, Total
from trimtab.spec.hooks import Hook, Operation
from trimtab.spec.installation import Home
from trimtab.spec.limit_uses import limits_behind
from trimtab.spec.limits import Limit, limits_of, undeclared
from trimtab.spec.settings import LeaderElection, Settings
from trimtab.spec.streams import Stream, fingerprint, streams_of


@dataclass(frozen=True, eq=False)
class ControllerSpec:
    """What an author declared, the settings that it runs under, and what follows from both."""

    name: str
    controller: Declaration
    root: str
    """The name of its parent, or else its own. Parts share their root's settings and Lease."""
    root_and_parts: Sequence[Declaration]
    settings: Settings
    limits: Mapping[str, Limit]
    """Those of the root and all parts by name, under the settings."""
    home: Home
    primary_selector: Selector
    streams: Sequence[Stream]
    fingerprint: str

    @property
    def concurrency(self) -> int:
        return self.settings.concurrency or self.controller.concurrency

    @property
    def user_agent(self) -> str:
        return self.settings.user_agent or f"trimtab/{self.root}"

    @cached_property
    def election(self) -> LeaderElection | None:
        return self.settings.election()

    @property
    def lease_periods(self) -> LeaderElection:
        """Periods that do not fit are refused only in an election, so fall back without one."""
        wanted = self.election or self.settings.leader_election
        is_usable = isinstance(wanted, LeaderElection) and (self.election or wanted.is_ordered)
        return wanted if is_usable else LeaderElection()

    @cached_property
    def authorizations(self) -> Sequence[Authorization[Any]]:
        """Those of the root and all parts, since one may act on another's kind."""
        return [each.authorization for each in self.root_and_parts if each.authorization]

    @cached_property
    def hooks(self) -> Sequence[Hook]:
        """Typos are refused before any validating hook, so one sees all writes of templates."""
        declared = (hook for each in self.root_and_parts for hook in each.hooks)
        validated = {hook.type.kind.resource for hook in declared if hook.refuses_all_typos}
        added = []
        for model in self.controller.defines:
            if (name := model.kind.resource) not in validated and has_builtin_parts(model):
                validated.add(name)
                on: Sequence[Operation] = ("CREATE", "UPDATE")
                added.append(
                    Hook(
                        "validate", f"fields.{name}", model, on, lambda *_: None, is_required=False
                    )
                )
        return [*self.controller.hooks, *added]

    def streams_for(self, kind: Kind, namespace: str = "") -> list[Stream]:
        """The streams that may hold objects of this kind in this namespace, or in any."""
        streams = self._streams_by_kind.get(kind, ())
        return [each for each in streams if not namespace or each.namespace in ("", namespace)]

    def streams_summed_by(self, total: Total[Any]) -> list[Stream]:
        return [stream for stream in self.streams if total in stream.totals]

    def trims(self, kind: Kind) -> bool:
        """Whether the cache holds only some fields of this kind."""
        return any(each.fields and each.type.kind == kind for each in self.controller.narrowings)

    @cached_property
    def _streams_by_kind(self) -> Mapping[Kind, Sequence[Stream]]:
        return {
            s.kind: [each for each in self.streams if each.kind == s.kind] for s in self.streams
        }


def specs_of(root: Declaration, settings: Settings, home: Home) -> dict[str, ControllerSpec]:
    """A controller and its parts, by name. Raises `ConfigError` for one that cannot run."""
    return {each.name: _spec_of(each, root, settings, home) for each in root.with_parts}


def _spec_of(
    controller: Declaration, root: Declaration, settings: Settings, home: Home
) -> ControllerSpec:
    primary, *others = controller.sources
    if controller is root:
        both = primary.selector.requirements + Selector.of(settings.selector).requirements
        primary = replace(primary, selector=Selector(both))
    _check(replace(controller, sources=[primary, *others]))
    others = [each for each in others if each.enabled is None or each.enabled(settings)]
    watched = replace(controller, sources=[primary, *others]), settings.namespaces
    digest = fingerprint(*watched)
    return ControllerSpec(
        name=controller.name,
        controller=replace(controller, sources=[controller.sources[0], *others]),
        root=root.name,
        root_and_parts=root.with_parts,
        settings=settings,
        limits=_limits(controller, root, settings),
        home=home,
        primary_selector=primary.selector,
        streams=tuple(streams_of(*watched, salt=digest)),
        fingerprint=digest,
    )


def _limits(controller: Declaration, root: Declaration, settings: Settings) -> dict[str, Limit]:
    declared = [limit for each in root.with_parts for limit in each.limits]
    runs = [each.run for each in (controller.finalizer, *controller.sweeps.values()) if each]
    for limit in limits_behind([controller.reconciler, *runs]):
        if limit not in declared:
            raise undeclared(controller.name, limit)
    # A subclass may use this key for something else, if it declares no limit.
    is_ours = (
        type(settings).model_fields["limits"].annotation
        == Settings.model_fields["limits"].annotation
    )
    if declared and not is_ours:
        raise ConfigError(f"controller {root.name}: rename the field `limits` of its settings")
    return limits_of(root.name, declared, settings.limits if is_ours else {})


def _check(controller: Declaration) -> None:
    if controller.reconciler is None:
        raise ConfigError(
            f"controller {controller.name}: mark a function with @<controller>.reconcile"
        )
    watched = {source.type.kind for source in controller.sources}
    for index in controller.indexes:
        if index.type.kind not in watched:
            raise ConfigError(
                f"controller {controller.name}: index {index.name} needs {index.type.kind.name} "
                "to be owned or watched"
            )
    whole = {source.type.kind for source in controller.sources if not source.selector}
    for total in controller.totals:
        if total.type.kind not in whole:
            raise ConfigError(
                f"controller {controller.name}: total {total.name} needs {total.type.kind.name} "
                "to be owned or watched, with no selector"
            )
    for narrowing in controller.narrowings:
        if problem := _narrowing_problem(narrowing, controller.sources):
            name = narrowing.type.kind.name
            raise ConfigError(f"controller {controller.name}: cache({name}) {problem}")


def _narrowing_problem(narrowing: Narrowing, sources: Sequence[Source]) -> str | None:
    relations = {each.relation for each in sources if each.type.kind == narrowing.type.kind}
    if not relations:
        return "needs that kind to be owned or watched"
    if "primary" in relations:
        return "cannot narrow the primary kind; give the controller a `selector`"
    if "owned" in relations and narrowing.fields:
        return "takes no `fields` for an owned kind, since children are compared whole"
    return None
