"""An upgrade and its rollback, with real processes of both versions running side by side."""

import signal
from pathlib import Path

import pytest

from tests.support import probes
from tests.support.journal import most_at_once
from trimtab import ConfigMap
from trimtab.testing import eventually

NAMES = ("a", "b", "c", "d")
INDEXED = """
def spelt(name):
    return name.{case}()

@alpha.index(ConfigMap)
def by_probe(config):
    return [spelt(config.name.partition("-")[0])]

alpha._set(reconciler=None)

@alpha.reconcile
def compare_index_with_children(probe, ctx):
    found, owned = ctx.find(by_probe, spelt(probe.name)), ctx.owned(ConfigMap)
    note(ctx, event="index", missed=len(owned) - len(found))
    return act(probe, ctx, "alpha")
"""
NEXT_LAYOUT = """
from trimtab.store import client
client.LAYOUT += 1
from trimtab.store import scripts
as_written = scripts.read_module
scripts.read_module = lambda name: as_written(name).replace("':' .. name", "':next:' .. name")
assert ":next:" in scripts.read_module("call")
scripts.scripts.cache_clear()
"""
OLD = INDEXED.format(case="lower")
NEW = {"index helper": INDEXED.format(case="upper"), "layout": OLD + NEXT_LAYOUT}


class Rollout:
    def __init__(self, rig, directory):
        self.rig, self.directory, self.step = rig, directory, 0
        for name in NAMES:
            rig.create(name)

    def start(self, version):
        path = self.directory / f"version_{self.step}.py"
        path.write_text(Path(probes.__file__).read_text() + version)
        env = {"TRIMTAB_LOAD": str(path)}
        started = [self.rig.roles.start(role, env=env) for role in ("watch", "worker")]
        self.rig.roles.await_ready(*started)
        return started

    def change(self):
        self.step += 1
        for name in NAMES:
            self.rig.change(name, value=str(self.step), children=self.step, seconds=0.1)

    def served_by(self):
        def complete(name):
            runs = self.rig.journal.finished(name, str(self.step))
            return [run for run in runs if run.children == self.step and not run.error]

        eventually(lambda: all(map(complete, NAMES)), 120)
        return {complete(name)[-1].pid for name in NAMES}

    def replace(self, processes, version):
        """As Deployments do: the new are ready before the old are told to stop."""
        successors = self.start(version)
        self.change()
        assert self.served_by() == {each.pid for each in processes if each.role == "worker"}
        assert [each.exit_status for each in (*processes, *successors)] == [None] * 4
        for process in processes:
            self.change()
            process.signal(signal.SIGTERM)
            eventually(lambda process=process: process.exit_status is not None)
        self.change()
        assert self.served_by() == {successors[1].pid}
        return successors


@pytest.mark.slow
@pytest.mark.parametrize("changed", NEW)
def test_two_versions_overlap_in_either_order(launch, cluster, proxy, tmp_path, changed):
    election = {"names": [cluster.namespace], "namespace": cluster.namespace}
    rig = launch(roles=(), alpha={"leader_election": election})
    rollout = Rollout(rig, tmp_path)
    old = rollout.start(OLD)
    rollout.change()
    rollout.served_by()

    new = rollout.replace(old, NEW[changed])
    rollout.replace(new[::-1], OLD)

    children = [each for each in cluster.list(ConfigMap) if "ownerReferences" in each["metadata"]]
    assert len(children) == rollout.step * len(NAMES)
    assert not [each for each in proxy.writes() if each.method == "DELETE"]
    assert {each["missed"] for each in rig.journal.entries("index")} == {0}
    assert {most_at_once(rig.journal.runs(name)) for name in NAMES} == {1}
    assert "Traceback" not in rig.log("watch") + rig.log("worker")
