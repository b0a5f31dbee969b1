"""Trimtab beside the operators that it replaces: default settings, the same CRDs, no webhooks."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from benchmarks import report, upstream
from benchmarks.compare import Sample, Task, converge, interleaved
from benchmarks.contenders import TRIMTAB, Contender, Running, Start, prepared
from benchmarks.controllers import jobset, ray
from benchmarks.fleets import approve_all
from benchmarks.growth import Workload
from benchmarks.options import Options
from benchmarks.servers.slow_webhook import DELAY_SECONDS, delaying
from benchmarks.stage import Scene, Stage, audited_stage, for_each
from trimtab import Key
from trimtab.install import install
from trimtab.kube.builtin import Lease
from trimtab.testing import Cluster, Fleet, eventually

UPSTREAM = "upstream"
LULL_SECONDS = 0.5
_MATCHES = (jobset.WORKLOAD, 300, upstream.JOBSET), (ray.WORKLOAD, 200, upstream.KUBERAY)


def operators(options: Options) -> str:
    return "\n".join(_compare(*each, options, options.rounds(8), slow=False) for each in _MATCHES)


def slow_writes(options: Options) -> str:
    tables = (_compare(*each, options, options.rounds(2), slow=True) for each in _MATCHES)
    return "\n".join([f"Each write takes {1000 * DELAY_SECONDS:.0f} ms more.\n", *tables])


def _compare(
    workload: Workload,
    count: int,
    operator: upstream.Operator,
    options: Options,
    rounds: int,
    *,
    slow: bool,
) -> str:
    contenders: dict[str, Contender] = {TRIMTAB: partial(_trimtab, workload)}
    if UPSTREAM in options.peers and (theirs := operator.contender()):
        contenders[operator.name] = theirs
    primary, crds = workload.kinds[0].kind, operator.crds()
    task = _task(workload, options.size(count))
    with audited_stage(workload.kinds) as stage, ExitStack() as stack:
        for crd in crds:
            Cluster(stage.plane.api, "").create(crd)
        with _fleet(workload, stage) as fleet:
            list(install(stage.plane.api, fleet.setup, crds_only=True))  # Keeps those it finds.
        if slow:
            # Not the status of pods and Jobs, which the node and Kubernetes' controllers write.
            written = [f"{primary.plural}/status", *(each.kind.plural for each in workload.kinds)]
            stack.enter_context(delaying(stage, written))
        stage.discover_kinds()

        def run(name: str) -> Sample:
            scene = stage.new_scene()
            sample = converge(scene, contenders[name], task)
            _clear(workload, scene)
            return sample

        tables = report.comparison(interleaved(list(contenders), rounds, run), primary.name)
    return f"{tables}The CRDs were those of {operator.name if crds else TRIMTAB}.\n"


def _fleet(workload: Workload, stage: Stage) -> Fleet:
    return Fleet(stage.plane, stage.new_directory(), controllers=[workload.controller])


@contextmanager
def _trimtab(workload: Workload, scene: Scene) -> Iterator[Start]:
    with _fleet(workload, scene.stage) as fleet:
        start = prepared(fleet)

        def approve_and_start() -> Running:
            approve_all(scene.cluster.api, fleet.setup)
            scene.stage.await_quiet()
            return start()

        yield approve_and_start


def _task(workload: Workload, count: int) -> Task:
    def populate(scene: Scene) -> None:
        for_each(lambda number: scene.cluster.create(workload.manifest(number)), count)

    def await_done(scene: Scene) -> None:
        """Lists only in a lull, because the harness shares two cores with what it measures."""
        deadline, seen = time.monotonic() + 120 + count, -1
        while True:
            writes = sum(each.is_write for each in scene.entries())
            if writes == seen and all(map(workload.is_done, scene.cluster.list(workload.kinds[0]))):
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"{workload.controller} is not done after {writes} writes")
            seen = writes
            time.sleep(LULL_SECONDS)

    resource = workload.kinds[0].kind.plural
    return Task(resource, count, populate, await_done, lambda ws: max(w.answered for w in ws))


def _clear(workload: Workload, scene: Scene) -> None:
    """Contenders watch every namespace, so the next would find these objects and Leases."""
    cluster = scene.cluster
    # Children first, which leaves the garbage collector nothing to do.
    for each in reversed(workload.kinds):
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        cluster.api.request("DELETE", each.kind.path(cluster.namespace), options)
    eventually(lambda: not any(map(cluster.list, workload.kinds)))
    for key in map(Key.of, cluster.api.list(Lease.kind)):
        if key.namespace != "kube-system":
            cluster.api.delete(Lease.kind, key)
