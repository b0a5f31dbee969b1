"""What one process spends on many reconciles that all await another system at once."""

import asyncio
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from typing import NamedTuple
from unittest import mock

import psutil
from aiohttp import web

from benchmarks import report
from benchmarks.contenders import KOPF_ASYNC, TRIMTAB, Contender, Start, kopf, prepared
from benchmarks.meters import await_quiet, cpu_seconds, peak_mb, resident_mb
from benchmarks.options import Options
from benchmarks.probes import caller
from benchmarks.stage import Scene, Stage, new_stage
from benchmarks.widgets import Widget
from trimtab.testing import eventually

OBJECTS = 2000
HOLD_SECONDS = 10
"""Twice a claim's lease, so that all claims have to be renewed."""


class Sample(NamedTuple):
    at_once: int
    calls: int
    seconds_to_start: float
    seconds_to_finish: float
    cpu_ms: float
    threads: int
    waiting_mb: float
    peak_mb: float


class Vendor:
    """Answers no call until it is told to."""

    def __init__(self) -> None:
        self.arrivals: list[float] = []
        self.url = ""
        self._loop = asyncio.new_event_loop()
        self._answering = asyncio.Event()

    def answer(self) -> None:
        self._loop.call_soon_threadsafe(self._answering.set)

    @contextmanager
    def serving(self) -> Iterator[None]:
        runner = self._loop.run_until_complete(self._start())
        thread = threading.Thread(target=self._loop.run_forever)
        thread.start()
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            thread.join()
            self._loop.run_until_complete(runner.cleanup())
            self._loop.close()

    async def _start(self) -> web.ServerRunner:
        runner = web.ServerRunner(web.Server(self._call), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=OBJECTS).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        return runner

    async def _call(self, request: web.BaseRequest) -> web.Response:
        self.arrivals.append(time.monotonic())
        await self._answering.wait()
        return web.Response()


@contextmanager
def _trimtab(scene: Scene) -> Iterator[Start]:
    with scene.fleet(caller, concurrency=OBJECTS) as fleet:
        yield prepared(fleet)


def awaiting(options: Options) -> str:
    chosen: dict[str, Contender] = {TRIMTAB: _trimtab}
    if "kopf-async" in options.peers:
        chosen[KOPF_ASYNC] = lambda scene: kopf("kopf_caller.py", scene)
    count, rounds = options.size(OBJECTS), options.rounds(4)
    samples: dict[str, list[Sample]] = {name: [] for name in chosen}
    with new_stage() as stage:
        for number in range(rounds):
            for name in [*chosen][:: -1 if number % 2 else 1]:
                samples[name].append(_run(stage, chosen[name], count))
    header = (
        f"{count:,} Widgets, {rounds} rounds",
        "Awaiting at once",
        "Calls",
        "Seconds until all await",
        "Seconds from the answers to the last status",
        "CPU ms each",
        "Threads while they await",
        "MB while they await",
        "Peak MB (range)",
    )
    return report.table(header, (_row(name, runs) for name, runs in samples.items()))


def _row(name: str, runs: list[Sample]) -> list[object]:
    middle = Sample(*map(median, zip(*runs, strict=True)))
    times = middle.seconds_to_start, middle.seconds_to_finish, middle.cpu_ms
    return [
        name,
        min(each.at_once for each in runs),
        max(each.calls for each in runs),
        *(f"{each:.1f}" for each in times),
        f"{middle.threads:.0f}",
        f"{middle.waiting_mb:.0f}",
        report.spread([each.peak_mb for each in runs]),
    ]


def _run(stage: Stage, contender: Contender, count: int) -> Sample:
    vendor, scene = Vendor(), stage.new_scene()
    with (
        vendor.serving(),
        mock.patch.dict(os.environ, VENDOR_URL=vendor.url),
        contender(scene) as start,
    ):
        scene.populate(count)
        stage.await_quiet()
        roles = start().processes
        (process,) = roles.get("worker") or roles["kopf"]
        eventually(lambda: vendor.arrivals)
        cpu_before = cpu_seconds([process])
        eventually(lambda: len(vendor.arrivals) >= count)
        time.sleep(HOLD_SECONDS)
        seen = psutil.Process(process.pid)
        port = int(vendor.url.rpartition(":")[2])
        at_once = sum(bool(e.raddr) and e.raddr[1] == port for e in seen.net_connections())
        threads, waiting_mb, answered_at = seen.num_threads(), resident_mb(process), time.time()

        vendor.answer()
        finished_at = max(each.received for each in scene.await_statuses(count) if each.is_write)
        await_quiet(roles)
        sample = Sample(
            at_once,
            len(vendor.arrivals),
            vendor.arrivals[count - 1] - vendor.arrivals[0],
            finished_at - answered_at,
            (cpu_seconds([process]) - cpu_before) * 1000 / count,
            threads,
            waiting_mb,
            peak_mb(process),
        )
    stage.plane.api.request("DELETE", Widget.kind.path(scene.cluster.namespace))
    return sample
