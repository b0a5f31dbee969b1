"""TaskActions of every sort under faults: each ends as it would have, with one pod per attempt."""

from collections import Counter
from contextlib import contextmanager
from functools import partial
from typing import ClassVar

import pytest
from flyteidl2.core.execution_pb2 import TaskExecution

from tests.chaos.run import survive
from tests.chaos.subject import Subject
from tests.flyte import manifests
from tests.flyte.manifests import literals, primitive, retries, template
from tests.flyte.scenarios import cached
from tests.flyte.services import Cache, Connector, Events, phase_of
from tests.flyte.stores import FileStore
from tests.jobset.driver import script_pods
from trimtab import Pod
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.kinds import JobSet
from trimtab.controllers.flyte.locations import Location
from trimtab.testing import eventually

SCRIPTS = {"failing": {"trimtab/exit-code": "1"}, "endless": {"trimtab/run-seconds": "3600"}}
TEMPLATES = {
    "plain": template(),
    "failing": template(metadata=retries(2)),
    "endless": template(),
    "cached": cached(cache_serializable=True),
    "clustered": manifests.clustered(1),
    "sleep": template(type="core-sleep"),
    # A worker that dies inside CreateTask costs an attempt.
    "job": template(type="batch", metadata=retries(9)),
}
LAST_EVENTS = {"failing": "FAILED", "endless": "ABORTED"}


@contextmanager
def outage(service, run):
    """Long enough for a task to be held up by it."""
    subject = run.subject
    with getattr(subject, service).down():
        before = len(run.writes())
        yield
        eventually(lambda: len(run.writes()) >= before + subject.PER_STEP)


class TaskActions(Subject):
    PER_STEP = 3
    controllers = ("flyte", "jobset")
    kinds = (TaskAction, Pod, JobSet)
    faults: ClassVar = {
        f"{each} down": partial(outage, each) for each in ("events", "cache", "connector", "store")
    }

    def __init__(self, run):
        super().__init__(run)
        self.shapes, self._endless = {}, []
        self.events, self.cache = run.enter_context(Events()), run.enter_context(Cache())
        self.connector = run.enter_context(Connector("batch"))
        self.connector.job.phase = TaskExecution.SUCCEEDED
        self.store = FileStore(run.directory / "store")

    def settings(self):
        executor = {
            "EventsServiceURL": self.events.url,
            "cacheServiceURL": self.cache.url,
            "requeueDuration": "500ms",
        }
        connectors = {
            "defaultConnector": {"endpoint": self.connector.endpoint},
            "supportedTaskTypes": ["batch"],
            "pollInterval": "500ms",
        }
        plugins = {"connector-service": connectors}
        return {"flyte": {"executor": executor, "plugins": plugins, "storage": self.store.settings}}

    def prepare(self):
        """Simulated pods write nothing, so every possible action finds its outputs in place."""
        script_pods(self.cluster, run_seconds="0.5")
        top = Location.of("file:///run", self.store.root, "base")
        given = {"sleep": literals(d=primitive(duration="1s")), "cached": literals(x=1)}
        for shape, inputs in given.items():
            self.store.write(f"{top}/{shape}/inputs.pb", inputs.SerializeToString())
        for name in (f"cached{number}" for number in range(500)):
            folder = top.sharded_by(f"{self.cluster.namespace}/r1-{name}") / name / "1"
            self.store.write(f"{folder}/outputs.pb", literals(o0=2).SerializeToString())

    def step(self):
        if self._endless:
            self._abort(self._endless.pop())
        for shape in self.random.sample(sorted(TEMPLATES), self.PER_STEP):
            name = f"{shape}{len(self.shapes)}"
            self.shapes[name] = shape
            self._endless += [name] * (shape == "endless")
            manifest = manifests.action(
                TEMPLATES[shape],
                name,
                base="file:///run",
                metadata={"annotations": SCRIPTS.get(shape, {})},
                inputUri=f"file:///run/{shape}",
                cacheKey=str(len(self.shapes) // 12),
            )
            self.insist(self.cluster.create, manifest)

    def _abort(self, name):
        self.delete(TaskAction, f"r1-{name}")

    def _actions(self):
        found = map(TaskAction.from_json, self.cluster.list(TaskAction))
        return {each.spec.action_name: each for each in found}

    def has_converged(self):
        def is_done(name, action):
            if name in self._endless:
                return action.status.plugin_phase == "PhaseRunning"
            return "flyte.org/completed-time" in action.labels

        return all(is_done(*each) for each in self._actions().items())

    def has_ended(self):
        if self._endless:
            self._abort(self._endless.pop())
        owners = [each["metadata"]["labels"]["action"] for each in self.cluster.list(Pod)]
        is_tidy = len(owners) == len(set(owners)) and set(owners) <= set(self._actions())
        return self.has_converged() and is_tidy

    def end_state(self):
        actions = self._actions().items()
        return {
            "endings": {name: each.ending.reason for name, each in actions},
            "attempts": {n: a.status.attempts for n, a in actions if self.shapes[n] != "job"},
            "system failures": sum(each.status.system_failures for _, each in actions),
        }

    def _children_created(self):
        creations = (e for e in self.run.writes() if e.verb == "create")
        return Counter(each.name for each in creations if each.status == 201)

    def violations(self):
        pods, actions = self._children_created(), self._actions()
        jobs = Counter(each.output_prefix for each in self.connector.created)
        yield from (f"{name} was launched {n} times" for name, n in (pods + jobs).items() if n > 1)
        for name, action in actions.items():
            shape = self.shapes[name]
            made = {each for each in pods if each.startswith(f"r1-{name}-")}
            wanted = {f"r1-{name}-{number}" for number in range(action.status.attempts)}
            if shape in ("plain", "failing", "clustered") and made != wanted:
                yield f"{name} had the pods {made} in {action.status.attempts} attempts"
            if LAST_EVENTS.get(shape, "SUCCEEDED") not in map(phase_of, self.events.of(name)):
                yield f"the end of {name} was never announced"

    def facts(self):
        return {
            "actions": len(self.shapes),
            "pods and JobSets": self._children_created().total(),
            "jobs": len(self.connector.created),
        }


@pytest.mark.slow
@pytest.mark.chaos
@pytest.mark.timeout(1800)
def test_flyte_survives(tmp_path):
    always = [*TaskActions.faults, "worker paused", "worker killed"]
    facts = survive(TaskActions, tmp_path, count=14, always=always)
    assert facts["pods and JobSets"] > 0
