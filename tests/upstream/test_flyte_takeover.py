"""From Flyte's executor to Trimtab and back, by the manual's steps, while runs go on."""

import pytest

from tests.support.leases import leases_named
from tests.upstream.flyte_chart import NAME
from tests.upstream.flyte_installation import PATIENCE, WITHOUT_EXECUTOR, installation
from tests.upstream.handover import trimtab
from trimtab import Pod
from trimtab.admission.registration import configurations
from trimtab.controllers.flyte import TaskAction
from trimtab.kinds import MutatingWebhookConfiguration, Namespace
from trimtab.testing import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

WEBHOOK = MutatingWebhookConfiguration, f"{NAME}-webhook"


def pods(flyte):
    return {each["metadata"]["name"]: each["metadata"]["uid"] for each in flyte.cluster.list(Pod)}


def await_executing(flyte, count):
    def phases():
        return [each["status"]["pluginPhase"] for each in flyte.cluster.list(TaskAction)]

    eventually(lambda: phases().count("PhaseRunning") == count, PATIENCE)


def launchers(flyte):
    """Whether Trimtab made it, for each pod from the oldest on."""
    found = sorted(flyte.cluster.list(Pod), key=lambda each: each["metadata"]["creationTimestamp"])
    managers = ([e["manager"] for e in each["metadata"]["managedFields"]] for each in found)
    return ["flyte" not in each for each in managers]


def succeeds(fleet, *words):
    answer = trimtab(fleet, *words)
    assert answer.returncode == 0, answer.stdout + answer.stderr


def test_take_over_and_roll_back(tmp_path):
    with installation(tmp_path) as flyte, flyte.fleet() as fleet:
        cluster = flyte.cluster
        flyte.upgrade({})
        entry = flyte.start("cached", x=1)
        assert flyte.sdk("outcome", entry)["outputs"] == [entry]
        run = flyte.start("relay", gates=["first", "second", "third"])
        await_executing(flyte, 2)
        before = pods(flyte)

        plan = trimtab(fleet, "plan")
        assert plan.returncode in (0, 1), plan.stdout + plan.stderr
        if not cluster.exists(Namespace, fleet.setup.config.namespace):
            cluster.create(Namespace(metadata={"name": fleet.setup.config.namespace}).to_json())
        succeeds(fleet, "hand-back", "flyte")
        flyte.serve(fleet)
        flyte.upgrade(WITHOUT_EXECUTOR)
        cluster.delete(*WEBHOOK)
        succeeds(fleet, "resume", "controller/flyte")
        fleet.await_serving()
        fleet.await_idle("flyte")
        assert pods(flyte) == before

        (flyte.gates / "first").touch()
        eventually(lambda: len(pods(flyte)) == 4, PATIENCE)
        await_executing(flyte, 2)
        assert flyte.sdk("outcome", flyte.start("cached", x=1))["outputs"] == [entry]
        ours = flyte.start("cached", x=2)
        assert flyte.sdk("outcome", ours)["outputs"] == [ours]
        flyte.upgrade(WITHOUT_EXECUTOR)
        assert not cluster.exists(*WEBHOOK)
        (lease,) = leases_named(cluster.api, ["abf369a8.flyte.org"])
        assert lease.holder.startswith("trimtab")
        eventually(lambda: "leases.coordination.k8s.io" in flyte.log and "forbidden" in flyte.log)
        both = pods(flyte)

        succeeds(fleet, "hand-back", "flyte")
        for each in configurations(fleet.setup):
            cluster.api.delete(each.kind, each.key)
        flyte.upgrade({})
        assert cluster.exists(*WEBHOOK)
        for gate in ("second", "third"):
            (flyte.gates / gate).touch()
        assert flyte.sdk("outcome", run)["outputs"] == [3]
        assert flyte.sdk("outcome", flyte.start("cached", x=2))["outputs"] == [ours]
        assert before.items() <= both.items() <= pods(flyte).items()
        assert launchers(flyte) == [False, False, False, True, True, False]
        statuses = [each["status"] for each in cluster.list(TaskAction)]
        assert {(each["attempts"], each.get("systemFailures", 0)) for each in statuses} == {(1, 0)}
