"""A controller together with the settings that it runs under."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from trimtab.engine.declarations import Hook
from trimtab.engine.home import Home
from trimtab.engine.settings import LeaderElection, Settings
from trimtab.engine.streams import Stream, fingerprint, streams_of
from trimtab.errors import ConfigError
from trimtab.kube.kinds import Kind
from trimtab.kube.selectors import Selector
from trimtab.kube.typos import has_builtin_parts

if TYPE_CHECKING:
    from trimtab.engine.controller import Controller


class Enabled:
    def __init__(self, controller: "Controller[Any]", settings: Settings) -> None:
        self.controller = controller
        self.settings = settings
        self.home = Home()
        self.name = controller.name
        self.family = controller.parent.name if controller.parent else controller.name
        root = controller.parent or controller
        self.authorizations = [e.authorization for e in (root, *root.parts) if e.authorization]
        """Those of the whole family, since one part may act on another's kind."""
        self.concurrency = settings.concurrency or controller.concurrency
        self.user_agent = settings.user_agent or f"trimtab/{self.family}"
        self.election = settings.election()
        self.lease_periods = self.election or _periods_in(settings)

        primary, *others = controller.sources
        if not controller.parent:
            both = primary.selector.requirements + Selector.of(settings.selector).requirements
            primary = replace(primary, selector=Selector(both))
        declared = [primary, *others], controller.indexes, settings.namespaces
        self.fingerprint = fingerprint(self.name, *declared)
        self.streams = streams_of(*declared, salt=self.fingerprint)
        self.primary_selector = primary.selector
        self._check()

    @cached_property
    def hooks(self) -> list[Hook]:
        """Typos are refused before any validating hook, so a kind with templates always has one."""
        root = self.controller.parent or self.controller
        family = (hook for part in (root, *root.parts) for hook in part.hooks)
        validated = {hook.type.kind.resource for hook in family if hook.action == "validate"}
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

    def _check(self) -> None:
        if self.controller.reconciler is None:
            raise ConfigError(
                f"controller {self.name}: mark a function with @<controller>.reconcile"
            )
        for index in self.controller.indexes:
            if not self.streams_for(index.type.kind):
                raise ConfigError(
                    f"controller {self.name}: index {index.name} needs {index.type.kind.name} "
                    "to be owned or watched"
                )


def _periods_in(settings: Settings) -> LeaderElection:
    """For the installation's own Lease. Periods that do not fit are refused only in an election."""
    wanted = settings.leader_election
    return wanted if isinstance(wanted, LeaderElection) and wanted.is_ordered else LeaderElection()
