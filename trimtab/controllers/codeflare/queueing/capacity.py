"""What nodes have, and what pods and admitted wrappers take of it. All pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from trimtab import Invalid, Node, Pod
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.amounts import Amount, amount_in, total
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.pods import belonging_to, is_bound, requests_of, ties_of, ties_to
from trimtab.controllers.codeflare.times import as_seconds
from trimtab.controllers.codeflare.workloads import Taint, Taints

_REPELLING = ("NoSchedule", "NoExecute")


class Capacity:
    def __init__(
        self,
        nodes: Iterable[Node],
        pods: Sequence[Pod],
        others: Mapping[tuple[str, str], Amount],
    ) -> None:
        """`others` is what pods without our label request, by node and an empty deadline.

        It has the terminating ones again, by their own deadline. `pods` has all with our label, and
        those without it that may be an admitted wrapper's.

        What is leaving comes from the same reads as what is used. A pod that went between two
        reads would count as staying, and someone would be evicted for its room.
        """
        counted = [node for node in nodes if not node.spec.get("unschedulable")]
        self._taints = {node.name: _taints_of(node) for node in counted}
        self.unused: dict[Taints, Amount] = defaultdict(Amount)
        for node in counted:
            free = _allocatable(node) - others.get((node.name, ""), Amount())
            self.unused[self._taints[node.name]] += free
        labelled = [pod for pod in pods if keys.WRAPPER in pod.labels]
        for taints, requested in self._bound(labelled).items():
            self.unused[taints] -= requested

        self._ending = [(node, due, asked) for (node, due), asked in others.items() if due]
        self._ending += (
            (pod.node_name, pod.metadata["deletionTimestamp"], requests_of(pod))
            for pod in labelled
            if pod.terminating and is_bound(pod)
        )
        self._tied: dict[tuple[str, str], list[Pod]] = defaultdict(list)
        for pod in pods:
            for tie in ties_of(pod):
                self._tied[pod.namespace, tie].append(pod)

    def charge_of(self, wrapper: AppWrapper, demand: Amount) -> tuple[Amount, dict[Taints, Amount]]:
        """What is still reserved for an admitted wrapper, and what its pods hold instead."""
        pods = self._pods_of(wrapper)
        taken_up = (pod for pod in pods if is_bound(pod) or pod.phase == "Succeeded")
        return (demand - total(map(requests_of, taken_up))).or_zero(), self._bound(pods)

    def leaving(self, evicted: Iterable[AppWrapper], overdue: float) -> dict[Taints, Amount]:
        """What pods hold that are on their way out, unless they should have gone by `overdue`."""
        leaving = self._bound(pod for each in evicted for pod in self._pods_of(each))
        for node, deadline, requested in self._ending:
            if node in self._taints and (as_seconds(deadline) or 0) > overdue:
                leaving[self._taints[node]] += requested
        return leaving

    def _pods_of(self, wrapper: AppWrapper) -> list[Pod]:
        tied = (pod for tie in ties_to(wrapper) for pod in self._tied[wrapper.namespace, tie])
        return belonging_to(wrapper, tied)

    def _bound(self, pods: Iterable[Pod]) -> dict[Taints, Amount]:
        bound: dict[Taints, Amount] = defaultdict(Amount)
        for pod in pods:
            if is_bound(pod) and pod.node_name in self._taints:
                bound[self._taints[pod.node_name]] += requests_of(pod)
        return bound


def _taints_of(node: Node) -> Taints:
    return frozenset(
        Taint(each["key"], each.get("value", ""), each["effect"])
        for each in node.spec.get("taints") or []
        if each["effect"] in _REPELLING
    )


def _allocatable(node: Node) -> Amount:
    try:
        return amount_in(node.status.get("allocatable"))
    except Invalid:
        return Amount()
