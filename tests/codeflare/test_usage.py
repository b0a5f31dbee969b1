"""Pods go on changing while the queue reads them."""

from collections import Counter
from itertools import count

import pytest

from tests.codeflare import manifests as m
from tests.codeflare.test_rules import stored
from trimtab import Node, Pod, merged
from trimtab.controllers.codeflare.amounts import Amount, total
from trimtab.controllers.codeflare.queueing.usage import capacity_of
from trimtab.sandbox.node import node_manifest

JOB = {"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "job", "controller": True}


def jobs_pod(node, phase):
    state = {"spec": {"nodeName": node}, "status": {"phase": phase}}
    return stored(
        merged(m.pod("pod", cpu=1), state | {"metadata": {"ownerReferences": [JOB]}}), Pod
    )


STATES = {
    "absent": [],
    "pending": [jobs_pod("", "Pending")],
    "running": [jobs_pod("node", "Running")],
    "failed": [jobs_pod("node", "Failed")],
}


class ChangingCluster:
    """Its pods change once, after so many reads."""

    def __init__(self, before, after, reads):
        self._states = (before if read < reads else after for read in count())

    def find(self, index, value, namespace=None):
        return [pod for pod in next(self._states) if value in index.values(pod)]

    def sums(self, summed):
        return sum((Counter(summed.amounts(pod)) for pod in next(self._states)), Counter())

    def list(self, kind):
        return [Node.from_json(node_manifest("node", capacity={"cpu": "4"}))]


def free_cpu(cluster):
    holder = stored(m.wrapper("holder", m.item(m.job("job", cpu=1))))
    capacity = capacity_of([holder], cluster)
    reserved, _ = capacity.charge_of(holder, Amount(1000))
    return (total(capacity.unused.values()) - reserved).millicores


@pytest.mark.parametrize("state", STATES)
def test_a_wrapper_is_charged_once_while_its_unlabelled_pod_stays_as_it_is(state):
    assert free_cpu(ChangingCluster(STATES[state], STATES[state], 0)) == 3000


@pytest.mark.parametrize("reads", range(1, 5))
@pytest.mark.parametrize(
    ("before", "after"),
    [("absent", "running"), ("pending", "running"), ("running", "failed"), ("running", "absent")],
)
def test_its_room_never_looks_free_whenever_that_pod_changes(before, after, reads):
    assert free_cpu(ChangingCluster(STATES[before], STATES[after], reads)) <= 3000
