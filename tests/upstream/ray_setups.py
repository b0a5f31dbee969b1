"""Each configuration under which the two operators are compared, with what is played under it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tests.upstream import (
    ray_cluster_stories,
    ray_cron_stories,
    ray_gang_stories,
    ray_job_stories,
    ray_sample_stories,
    ray_service_stories,
    ray_stories,
)
from tests.upstream.ray_differences import DELIBERATE as IN_GENERAL
from tests.upstream.stories import by_name
from trimtab.controllers.ray.scheduling import scheduler_of
from trimtab.controllers.ray.settings import Gate, RaySettings

_FEATURES = ray_job_stories, ray_cron_stories, ray_service_stories, ray_cluster_stories


class Setup(NamedTuple):
    settings: Mapping
    stories: Mapping
    in_flight: Sequence
    """Each leaves something unfinished, and returns the function that sees it to its end."""
    children: Sequence = ()
    """Kinds that only this setup has."""

    @property
    def flags(self):
        gates = self.settings.get("feature_gates", {})
        return [
            f"--batch-scheduler={self.settings.get('batch_scheduler', '')}",
            "--feature-gates=" + ",".join(f"{name}={on}" for name, on in gates.items()),
        ]


def _listed(name):
    return [each for module in _FEATURES for each in getattr(module, name, ())]


def _named(name):
    return {key: each for module in _FEATURES for key, each in getattr(module, name, {}).items()}


def _with_scheduler(name):
    kind = scheduler_of(RaySettings(batch_scheduler=name)).group_kind
    stories, in_flight = ray_gang_stories.stories_for(name), ray_gang_stories.in_flight_for(name)
    return Setup({"batch_scheduler": name}, stories, in_flight, [kind] if kind else [])


def _with_gates(on):
    return {"feature_gates": {gate.value: on for gate in Gate if gate != Gate.SUBMITTER_RESTART}}


SETUPS = {
    "defaults": Setup({}, ray_stories.STORIES | ray_job_stories.BY_DEFAULT, ray_stories.IN_FLIGHT),
    "gates-on": Setup(
        _with_gates(True), _named("STORIES"), _listed("IN_FLIGHT"), _listed("CHILDREN")
    ),
    "gates-off": Setup(
        _with_gates(False),
        _named("WITH_GATES_OFF") | ray_sample_stories.WITHOUT_ALPHA_GATES,
        _listed("IN_FLIGHT_GATES_OFF"),
    ),
    "all-samples": Setup(_with_gates(True), ray_sample_stories.STORIES, (), _listed("CHILDREN")),
    "submitter-restart": Setup(
        {"feature_gates": {Gate.SUBMITTER_RESTART.value: True}},
        by_name(ray_job_stories.sidecar_that_restarts),
        [ray_job_stories.sidecar_between_restarts],
    ),
    **{name: _with_scheduler(name) for name in ray_gang_stories.LABELS},
}
DELIBERATE = [*IN_GENERAL, *ray_gang_stories.DELIBERATE, *_listed("DELIBERATE")]
