"""The frozen description of a controller that every role works from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from trimtab.errors import ConfigError
from trimtab.kube.kinds import Kind
from trimtab.kube.selectors import Selector
from trimtab.kube.typos import has_builtin_parts
from trimtab.spec.declarations import Authorization, Declaration, Hook
from trimtab.spec.installation import Home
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
        """Typos are refused before any validating hook, so a kind with templates always has one."""
        declared = (hook for each in self.root_and_parts for hook in each.hooks)
        validated = {hook.type.kind.resource for hook in declared if hook.action == "validate"}
        added = []
        for model in self.controller.defines:
            if (name := model.kind.resource) not in validated and has_builtin_parts(model):
                validated.add(name)
                added.append(
                    Hook(
                        "validate",
                        f"fields.{name}",
                        model,
                        ("CREATE", "UPDATE"),
                        Selector(()),
                        lambda *_: None,
                        is_required=False,
                    )
                )
        return [*self.controller.hooks, *added]

    def streams_for(self, kind: Kind, namespace: str = "") -> list[Stream]:
        """The streams that may hold objects of this kind in this namespace, or in any."""
        return [
            stream
            for stream in self.streams
            if stream.kind == kind and (not namespace or stream.namespace in ("", namespace))
        ]


def specs_of(root: Declaration, settings: Settings, home: Home) -> dict[str, ControllerSpec]:
    """A controller and its parts, by name. Raises `ConfigError` for one that cannot run."""
    return {each.name: _spec_of(each, root, settings, home) for each in root.with_parts}


def _spec_of(
    controller: Declaration, root: Declaration, settings: Settings, home: Home
) -> ControllerSpec:
    _check(controller)
    primary, *others = controller.sources
    if controller is root:
        both = primary.selector.requirements + Selector.of(settings.selector).requirements
        primary = replace(primary, selector=Selector(both))
    watched = [primary, *others], controller.indexes, settings.namespaces
    digest = fingerprint(controller.name, *watched)
    return ControllerSpec(
        name=controller.name,
        controller=controller,
        root=root.name,
        root_and_parts=root.with_parts,
        settings=settings,
        home=home,
        primary_selector=primary.selector,
        streams=tuple(streams_of(*watched, salt=digest)),
        fingerprint=digest,
    )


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
