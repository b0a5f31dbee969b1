"""Controllers in the test's own process, against a real API server."""

from collections.abc import Iterator, Sequence
from typing import Any

from trimtab.config.files import checked, in_file
from trimtab.config.registry import find_controllers
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.engine.controller import Controller
from trimtab.engine.declarations import Requeue
from trimtab.engine.enabled import Enabled
from trimtab.engine.settings import ConfigMapSettings
from trimtab.errors import ConfigError, NotFound
from trimtab.kube.builtin import ServiceAccount
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.objects import Object
from trimtab.testing.cluster import Cluster
from trimtab.testing.loop import Probe
from trimtab.testing.observer import Item
from trimtab.testing.passes import Pass
from trimtab.testing.runs import Run, RunCluster
from trimtab.testing.waiting import eventually
from trimtab.testing.writes import Write


class Harness:
    """Installs the controllers' CRDs, and runs them in this thread, only when it is asked to.

    Args:
        cluster: They watch its namespace, unless `settings` names others.
        controller: A `Controller`, or the name of an installed one.
        others: More of them, under their default settings.
        settings: The first one's section of a config file.
    """

    def __init__(
        self,
        cluster: Cluster,
        controller: Controller[Any] | str,
        *others: Controller[Any] | str,
        settings: JSON | None = None,
    ) -> None:
        self._cluster = cluster
        config = Config.model_construct()
        sections = [(controller, settings or {}), *((each, {}) for each in others)]
        enabled = [part for each in sections for part in _enabled(*each, config, cluster.namespace)]
        self._run = cluster.run if isinstance(cluster, RunCluster) else Run()
        self._loop = self._run.start(cluster, Setup(config, {each.name: each for each in enabled}))
        # Until a new namespace has this, it refuses pods.
        eventually(lambda: cluster.exists(ServiceAccount, "default"))

    def reconcile(self, obj: str | Object | JSON) -> Pass:
        """Run one pass over an object, or the first controller's of this name.

        Whatever the reconcile raises is raised here.
        """
        __tracebackhide__ = True
        item = self._item_of(obj)
        attempt, outcome = self._loop.run(item)
        if attempt.error:
            raise attempt.error
        if outcome.result == "gone":
            kind = attempt.enabled.controller.primary.kind.name
            raise NotFound(f"{item.controller} sees no {kind} {item.key}; create it first", 404)
        requeue = Requeue(outcome.delay) if outcome.result == "requeue_after" else None
        return Pass(attempt.writes, requeue)

    def settle(self, until: Probe | None = None, *, timeout: float = 120) -> list[Write]:
        """Reconcile as a fleet would until all is quiet and `until()` holds, for the writes."""
        __tracebackhide__ = True
        return self._run.settle(self._loop, until, timeout)

    def _item_of(self, obj: str | Object | JSON) -> Item:
        body = obj.to_json() if isinstance(obj, Object) else obj
        for name, enabled in self._loop.controllers.items():
            kind = enabled.controller.primary.kind
            if isinstance(body, str) or body["kind"] == kind.name:
                key = Key("", body) if isinstance(body, str) else Key.of(body)
                namespace = (key.namespace or self._cluster.namespace) if kind.namespaced else ""
                return Item(name, Key(namespace, key.name))
        assert not isinstance(body, str)
        raise ConfigError(f"no controller of this Harness reconciles a {body['kind']}")


def _enabled(
    given: Controller[Any] | str, section: JSON, config: Config, namespace: str
) -> Iterator[Enabled]:
    found: Sequence[object] = find_controllers([given], []) if isinstance(given, str) else [given]
    if not isinstance(found[0], Controller):
        raise ConfigError(f"Harness takes a Controller or the name of one, not {given!r}")
    controller = found[0].parent or found[0]
    wishes = {"namespaces": [namespace], **section, "register_webhooks": False}
    settings = checked(controller.settings, wishes, in_file(None, "settings"))
    if why := settings.lacks():
        raise ConfigError(f"{controller.name}: {why}")
    if isinstance(settings, ConfigMapSettings):
        settings._installation, settings._home = config.installation, config.namespace
    for each in (controller, *controller.parts):
        yield Enabled(each, settings)
