"""Controllers in the test's own process, against a real API server."""

from dataclasses import replace
from typing import Any

from trimtab.config.files import checked, in_file
from trimtab.config.registry import find_controllers
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, NotFound
from trimtab.kube.builtin import ServiceAccount
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object
from trimtab.sdk.controller import Controller, declaration_of
from trimtab.spec.controller import ControllerSpec, specs_of
from trimtab.spec.declarations import Requeue
from trimtab.spec.installation import Home
from trimtab.spec.settings import SettingsContext
from trimtab.testing.backend import Pass
from trimtab.testing.cluster import Cluster
from trimtab.testing.runs import Run, RunCluster
from trimtab.testing.waiting import eventually
from trimtab.testing.watcher import Item
from trimtab.testing.workqueue import Probe
from trimtab.testing.writes import Write


class Harness:
    """Installs the controllers' CRDs, and runs them in this thread, only when it is asked to.

    Args:
        cluster: They watch its namespace, unless `settings` names others.
        controller: A `Controller`, or the name of an installed one.
        others: More of them, under their default settings.
        settings: The first one's section of a config file.
        admission: Without it, no hook runs, and every object counts as approved.
    """

    def __init__(
        self,
        cluster: Cluster,
        controller: Controller[Any] | str,
        *others: Controller[Any] | str,
        settings: JSON | None = None,
        admission: bool = True,
    ) -> None:
        self._cluster = cluster
        home = Home(f"{cluster.namespace[-58:].lstrip('-')}-home")
        specs: dict[str, ControllerSpec] = {}
        deployed: dict[str, ControllerSpec] = {}
        for given, section in [(controller, settings or {}), *((each, {}) for each in others)]:
            for name, spec in _specs(given, section, cluster.namespace, home).items():
                specs[name], deployed[name] = spec, _as_deployed(spec, section)
        setup = Setup(Config.model_construct(namespace=home.namespace), specs)
        self._run = cluster.run if isinstance(cluster, RunCluster) else Run()
        self._queue = self._run.start(cluster, setup, Setup(setup.config, deployed), admission)
        # Until a new namespace has this, it refuses pods.
        eventually(lambda: cluster.exists(ServiceAccount, "default"))

    def reconcile(self, obj: str | Object | JSON) -> Pass:
        """Run one pass over an object, or the first controller's of this name.

        Whatever the reconcile raises is raised here.
        """
        __tracebackhide__ = True
        item = self._item_of(obj)
        backend, outcome = self._queue.run(item)
        if backend.error:
            raise backend.error
        if outcome.result == "gone":
            kind = backend.spec.controller.primary.kind.name
            raise NotFound(f"{item.controller} sees no {kind} {item.key}; create it first", 404)
        requeue = Requeue(outcome.delay) if outcome.result == "requeue_after" else None
        return Pass(backend.writes, requeue)

    def settle(self, until: Probe | None = None, *, timeout: float = 120) -> list[Write]:
        """Reconcile as a fleet would until all is quiet and `until()` holds, for the writes."""
        __tracebackhide__ = True
        return self._run.settle(self._queue, until, timeout)

    def _item_of(self, obj: str | Object | JSON) -> Item:
        body = obj.to_json() if isinstance(obj, Object) else obj
        for name, spec in self._queue.controllers.items():
            kind = spec.controller.primary.kind
            if isinstance(body, str) or body["kind"] == kind.name:
                key = Key("", body) if isinstance(body, str) else Key.of(body)
                namespace = (key.namespace or self._cluster.namespace) if kind.namespaced else ""
                return Item(name, Key(namespace, key.name))
        assert not isinstance(body, str)
        raise ConfigError(f"no controller of this Harness reconciles a {body['kind']}")


def _specs(
    given: Controller[Any] | str, section: JSON, namespace: str, home: Home
) -> dict[str, ControllerSpec]:
    if not isinstance(given, Controller | str):
        raise ConfigError(f"Harness takes a Controller or the name of one, not {given!r}")
    root = find_controllers([given], [])[0] if isinstance(given, str) else declaration_of(given)
    wishes = {"namespaces": [namespace], **section, "register_webhooks": False}
    settings = checked(root.settings, wishes, in_file(None, "settings"), SettingsContext(home))
    if why := settings.lacks():
        raise ConfigError(f"{root.name}: {why}")
    return specs_of(root, settings, home)


def _as_deployed(spec: ControllerSpec, section: JSON) -> ControllerSpec:
    """Its rights and hooks follow the namespaces that it was given, which by default are all."""
    namespaces = spec.settings.namespaces if "namespaces" in section else []
    outside = {"namespaces": namespaces, "register_webhooks": True}
    return replace(spec, settings=spec.settings.model_copy(update=outside))
