"""Reads what the cluster's pods take up, without reading other people's pods."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from trimtab import Context, Node, Pod
from trimtab.controllers.codeflare import keys
from trimtab.controllers.codeflare.amounts import RESOURCES, Amount
from trimtab.controllers.codeflare.controller import wrappers
from trimtab.controllers.codeflare.models import AppWrapper
from trimtab.controllers.codeflare.pods import is_bound, may_control_unlabelled_pods, requests_of
from trimtab.controllers.codeflare.queueing.capacity import Capacity


@wrappers.total(Pod)
def unlabelled_requests(pod: Pod) -> Mapping[str, int]:
    """By node. What a terminating pod requests stands a second time, with when it is due to go."""
    if keys.WRAPPER in pod.labels or not is_bound(pod):
        return {}
    deadlines = {"", pod.metadata.get("deletionTimestamp") or ""}
    return {
        f"{pod.node_name} {place} {deadline}".rstrip(): asked
        for deadline in sorted(deadlines)
        for place, asked in enumerate(requests_of(pod))
    }


@wrappers.index(Pod)
def pods_by_role(pod: Pod) -> Iterator[str]:
    yield "labelled" if keys.WRAPPER in pod.labels else "unlabelled"


def capacity_of(holders: Iterable[AppWrapper], ctx: Context) -> Capacity:
    """An unlabelled pod lowers its wrapper's reservation only if the sums surely include it.

    They do if it was bound both before and after they were read.
    """
    namespaces = {each.namespace for each in holders if may_control_unlabelled_pods(each)}
    was_bound = {pod.uid for pod in _unlabelled_in(namespaces, ctx) if is_bound(pod)}
    others = _by_node_and_deadline(ctx.sums(unlabelled_requests))
    pods = [pod for pod in _unlabelled_in(namespaces, ctx) if pod.uid in was_bound or pod.finished]
    pods += ctx.find(pods_by_role, "labelled")
    return Capacity(ctx.list(Node), pods, others)


def _unlabelled_in(namespaces: Iterable[str], ctx: Context) -> Iterator[Pod]:
    for namespace in namespaces:
        yield from ctx.find(pods_by_role, "unlabelled", namespace=namespace)


def _by_node_and_deadline(sums: Mapping[str, int]) -> dict[tuple[str, str], Amount]:
    parts: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0] * len(RESOURCES))
    for name, amount in sums.items():
        node, place, *deadline = name.split(" ")
        parts[node, "".join(deadline)][int(place)] = amount
    return {key: Amount(*each) for key, each in parts.items()}
