"""The controller, and what it watches for each wrapper."""

from collections.abc import Iterable, Iterator

from trimtab import Controller, Key, Node, Pod
from trimtab.controllers.codeflare import keys, settings
from trimtab.controllers.codeflare.demo import DEMO
from trimtab.controllers.codeflare.models import AppWrapper, SchedulingSpec
from trimtab.controllers.codeflare.permissions import permissions
from trimtab.controllers.codeflare.pods import (
    READ_FIELDS,
    may_be_a_wrappers,
    ties_of,
    why_unschedulable,
)

wrappers = Controller(
    "codeflare",
    AppWrapper,
    settings=settings.CodeFlareSettings,
    defines=[AppWrapper, SchedulingSpec],
    permissions=permissions,
    manual_finalizers={AppWrapper: keys.FINALIZER},
    demo=DEMO,
)
wrappers.upstream_config(variables=["NAMESPACE"])(settings.translate)


wrappers.cache(Pod, when=may_be_a_wrappers, fields=READ_FIELDS)
wrappers.cache(Node, fields=["spec.unschedulable", "spec.taints", "status.allocatable"])


@wrappers.index(Pod)
def pods_by_tie(pod: Pod) -> Iterable[str]:
    return ties_of(pod)


@wrappers.watch(Pod, changes=lambda pod: [pod.phase, why_unschedulable(pod)])
def wrapper_of(pod: Pod) -> Iterator[Key]:
    if name := pod.labels.get(keys.WRAPPER):
        yield Key(pod.namespace, name)
