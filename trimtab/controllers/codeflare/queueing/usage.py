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
    if keys.WRAPPER in pod.labels or not is_bound(pod):
        return {}
    return {f"{pod.node_name} {place}": asked for place, asked in enumerate(requests_of(pod))}


@wrappers.index(Pod)
def pods_by_role(pod: Pod) -> Iterator[str]:
    yield "labelled" if keys.WRAPPER in pod.labels else "unlabelled"
    if pod.terminating:
        yield "ending"


def capacity_of(holders: Iterable[AppWrapper], ctx: Context) -> Capacity:
    """In this order, a pod that is bound between two reads makes the cluster look fuller."""
    pods = [*ctx.find(pods_by_role, "labelled")]
    for namespace in {each.namespace for each in holders if may_control_unlabelled_pods(each)}:
        pods += ctx.find(pods_by_role, "unlabelled", namespace=namespace)
    others = _by_node(ctx.sums(unlabelled_requests))
    ending = ctx.find(pods_by_role, "ending")
    return Capacity(ctx.list(Node), pods, others, ending)


def _by_node(sums: Mapping[str, int]) -> dict[str, Amount]:
    parts: dict[str, list[int]] = defaultdict(lambda: [0] * len(RESOURCES))
    for name, amount in sums.items():
        node, _, place = name.rpartition(" ")
        parts[node][int(place)] = amount
    return {node: Amount(*each) for node, each in parts.items()}
