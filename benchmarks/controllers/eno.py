"""Many Compositions of one ConfigMap each, and one Composition of many.

Pods are simulated, so that starting containers does not drown what is measured. For each, a thread
of the harness runs the real executor, and that runs the synthesizer as a process.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

from benchmarks import report
from benchmarks.growth import Workload, growth, sample
from trimtab import JSON, ApiError, ConfigMap, Pod, TrimtabError
from trimtab.controllers.eno import Composition, ResourceSlice, Synthesizer
from trimtab.controllers.eno.portable import api as portable
from trimtab.controllers.eno.portable.executor import Execution, Obsolete
from trimtab.kube.client import Api
from trimtab.testing import Cluster, eventually

HOME = "default"
SETTINGS = {"executor_image": "trimtab", "synthesizer_pod_namespace": HOME, "pod_timeout": "5m"}
_ITEM = (
    '{"apiVersion":"v1","kind":"ConfigMap","data":{"k":"v"},'
    '"metadata":{"name":"\'$COMPOSITION_NAME\'-%g","namespace":"\'$COMPOSITION_NAMESPACE\'"}}'
)


class _AsHarness(portable.Api):
    """The executor's client, on the harness's credentials."""

    def __init__(self, api: Api) -> None:
        self._api = api

    def request(self, method: str, path: str, body: JSON | None = None) -> JSON:
        try:
            return self._api.request(method, path, body)
        except ApiError as error:
            raise portable.Refused(error.status, str(error)) from None

    def hang_up(self) -> None:
        pass


def _execute(api: Api, pod: JSON) -> None:
    variables = {each["name"]: each["value"] for each in pod["spec"]["containers"][0]["env"]}
    with suppress(Obsolete):
        Execution(_AsHarness(api), {"PATH": os.defpath, **variables}).run()


def _run_executors(api: Api, version: str) -> None:
    """Until the control plane stops."""
    with suppress(TrimtabError), ThreadPoolExecutor(10) as pool:
        for event in api.watch(Pod.kind, version, 24 * 3600, HOME):
            if event.type == "ADDED":
                pool.submit(_execute, api, event.body)


def _prepare(resources: int, cluster: Cluster) -> None:
    script = f"""echo '{{"items":['; seq -s, -f '{_ITEM}' {resources}; echo ']}}'"""
    spec = {"image": "busybox", "command": ["sh", "-c", script]}
    synthesizer = Synthesizer.from_json({"metadata": {"name": "bench"}, "spec": spec})
    eventually(lambda: cluster.create(synthesizer.to_json()))
    api = replace(cluster.api, user_agent="trimtab/eno-executor")
    since = api.latest_version(Pod.kind, HOME)
    threading.Thread(target=_run_executors, args=(api, since), daemon=True).start()


def _composition(number: int) -> JSON:
    body = {"metadata": {"name": f"c{number}"}, "spec": {"synthesizer": {"name": "bench"}}}
    return Composition.from_json(body).to_json()


def _is_ready(body: JSON) -> bool:
    return bool(body.get("status", {}).get("simplified", {}).get("status") == "Ready")


def _workload(resources: int) -> Workload:
    kinds = [Composition, ResourceSlice, ConfigMap, Pod]
    return Workload("eno", kinds, _composition, _is_ready, SETTINGS, partial(_prepare, resources))


def _by_resources(sizes: list[int]) -> str:
    samples = [sample(_workload(size), 1) for size in sizes]
    header = "Resources", "Seconds", "Ratio", "Writes each", "CPU seconds", "Writes at rest"
    rows = (
        (
            size,
            f"{each.seconds:.1f}",
            f"{each.seconds / samples[0].seconds:.1f}",
            f"{each.writes / size:.2f}",
            report.by_role([each.cpu_seconds], 1),
            each.writes_at_rest,
        )
        for size, each in zip(sizes, samples, strict=True)
    )
    return report.table(header, rows)


def measure(shrink: int) -> str:
    resources = [max(size // shrink, 1) for size in (1000, 10_000)]
    return f"{growth(_workload(1), [100, 1000], shrink)}\n{_by_resources(resources)}"
