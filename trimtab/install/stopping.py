"""Stops the running roles that an `install` replaces, each at the moment when that is safe."""

import time
from collections.abc import Iterator, Sequence

from trimtab.config.setup import Setup
from trimtab.errors import TrimtabError
from trimtab.install.labels import COMPONENT, managed_selector, name_of
from trimtab.install.layout import STANDALONE
from trimtab.install.uninstall import POLL_SECONDS, Part, stop
from trimtab.kube.builtin import Deployment
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.objects import View

STOP_SECONDS = 600


def stop_workers_that_lose_rights(api: Api, setup: Setup, wanted: Sequence[View]) -> Iterator[str]:
    """Before their rights shrink: a controller may take a refusal for final, and fail an object."""
    config = setup.config
    next_run = {each.name: _controllers_of(each) for each in wanted if each.kind == Deployment.kind}
    # A pool that is no longer asked for keeps its rights, and so does the layout that is left.
    next_run = {name_of(config, f"worker-{e.name}"): {e.name} for e in setup.roots} | next_run
    live = _deployments(api, setup)
    for each in _of_other_layout(live, wanted):
        next_run[each.name] = {spec.name for spec in setup.roots}
    losing = [
        Part(each.kind, each.key)
        for each in live
        if each.labels.get(COMPONENT, "").startswith(("worker", STANDALONE))
        and _controllers_of(each) - next_run.get(each.name, set())
    ]
    yield from stop(api, losing, STOP_SECONDS)


def _controllers_of(deployment: View) -> set[str]:
    containers = deployment.spec["template"]["spec"]["containers"]
    variables = (variable for each in containers for variable in each.get("env", []))
    values = (each.get("value", "") for each in variables if each["name"] == "TRIMTAB_CONTROLLERS")
    return {name for value in values for name in value.split(",")}


def stop_other_layout(api: Api, setup: Setup, wanted: Sequence[View]) -> Iterator[str]:
    """The fleet that a single pod replaces, or the reverse. It serves until the new one is up."""
    if not (old := _of_other_layout(_deployments(api, setup), wanted)):
        return
    deadline = time.monotonic() + STOP_SECONDS
    for key in (each.key for each in wanted if each.kind == Deployment.kind):
        yield f"waiting for {Part(Deployment.kind, key)} to be available"
        while not _is_available(api.get(Deployment.kind, key)):
            if time.monotonic() > deadline:
                raise TrimtabError(
                    f"{Part(Deployment.kind, key)} has no ready pod, so {old[0].name} was not "
                    "stopped; run this again when it has one"
                )
            time.sleep(POLL_SECONDS)
    # Redis goes last, as workers need it until their last reconcile has ended.
    for is_redis in (False, True):
        due = (each for each in old if (each.labels.get(COMPONENT) == "redis") == is_redis)
        yield from stop(api, [Part(each.kind, each.key) for each in due], STOP_SECONDS)


def _is_available(body: JSON | None) -> bool:
    found = Deployment.from_json(body) if body else None
    return found is not None and (found.ready_replicas > 0 or found.replicas == 0)


def _deployments(api: Api, setup: Setup) -> list[Deployment]:
    found = api.list(Deployment.kind, setup.config.namespace, managed_selector(setup.config))
    return list(map(Deployment.from_json, found))


def _of_other_layout(live: Sequence[Deployment], wanted: Sequence[View]) -> list[Deployment]:
    single_pod = any(map(is_single_pod, wanted))
    return [each for each in live if is_single_pod(each) != single_pod]


def is_single_pod(manifest: View) -> bool:
    return manifest.labels.get(COMPONENT) == STANDALONE
