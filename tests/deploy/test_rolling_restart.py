"""From the Kustomize example to running roles, each replaced while JobSets keep coming."""

import itertools
import json
import shutil
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.deploy.kubelet import Kubelet, Service
from tests.deploy.support import config_flag, kubectl, removed_afterwards, trimtab
from tests.jobset.driver import script_pods
from tests.jobset.manifests import jobset, replicated
from trimtab import ApiError, Deployment, Job, Secret
from trimtab.controllers.jobset import JobSet
from trimtab.testing import Cluster, eventually

EXAMPLE = Path(__file__).parents[2] / "deploy" / "kustomize" / "kustomization.yaml"
ROLES = ("watch", "redis", "worker", "webhook", "beat", "flower")
IN_FLIGHT = 6


def deploy(plane, cluster, service, directory):
    config = config_flag(
        directory,
        installation="gitops",
        namespace="gitops-system",
        webhook={"url": service.url},
        controllers={"jobset": {"namespaces": [cluster.namespace]}},
    )
    flags = ("--controllers=jobset", config, f"--kubeconfig={plane.kubeconfig}")
    trimtab("install", *flags, "--crds-only")
    (directory / "manifests.yaml").write_text(
        trimtab("manifests", *flags, "--image=trimtab", "--no-crds")
    )
    shutil.copy(EXAMPLE, directory)
    kubectl(plane, "apply", "--kustomize", directory)
    return Cluster(plane.api, "gitops-system")


def completed(cluster):
    ended = [e for e in cluster.list(JobSet) if e.get("status", {}).get("terminalState")]
    assert {each["status"]["terminalState"] for each in ended} <= {"Completed"}
    return {each["metadata"]["name"] for each in ended}


def keep_busy(cluster, accepted, refused, stop):
    for number in itertools.count():
        while not stop.wait(0.1) and len(accepted) - len(completed(cluster)) >= IN_FLIGHT:
            pass
        if stop.is_set():
            return
        try:
            made = cluster.create(jobset(f"load-{number}", replicated("w", replicas=2)))
            accepted[made["metadata"]["name"]] = made
        except ApiError as error:
            refused.append(str(error))


@pytest.mark.slow
def test_a_rolling_restart_of_every_role_loses_nothing(control_plane, cluster, tmp_path):
    script_pods(cluster, run_seconds="1")
    accepted, refused, stop, jobs_seen = {}, [], threading.Event(), set()
    with ExitStack() as cleanup:
        cleanup.enter_context(removed_afterwards(control_plane.api, "gitops"))
        service = cleanup.enter_context(Service())
        cleanup.callback(service.shutdown)
        home = deploy(control_plane, cluster, service, tmp_path)
        image = home.get(Deployment, "gitops-beat")["spec"]["template"]["spec"]["containers"][0]
        assert image["image"] == "registry.example/trimtab:0.2.0"
        kubelet = Kubelet(control_plane, home, "gitops", tmp_path)
        cleanup.callback(lambda: [process.kill() for process in kubelet.processes])

        # Nothing has a password until the watcher's init container has run.
        with ThreadPoolExecutor(1) as pool:
            watcher = pool.submit(kubelet.start, "watch")
            eventually(lambda: watcher.done() or home.get(Secret, "gitops-redis")["data"], 120)
            running = {role: kubelet.start(role) for role in ROLES[1:]}
            running["watch"] = watcher.result()
        service.backend = running["webhook"].port
        probe, path = jobset("probe"), JobSet.kind.path(cluster.namespace)
        dry = {"dryRun": "All"}
        eventually(lambda: "network" in cluster.api.request("POST", path, probe, query=dry)["spec"])

        def await_progress():
            done = len(completed(cluster))
            eventually(lambda: len(completed(cluster)) > done)
            jobs_seen.update(
                (j["metadata"]["name"], j["metadata"]["uid"]) for j in cluster.list(Job)
            )

        load = cleanup.enter_context(ThreadPoolExecutor(1)).submit(
            keep_busy, cluster, accepted, refused, stop
        )
        cleanup.callback(stop.set)
        await_progress()
        for role in ROLES:
            if role == "redis":
                kubelet.stop(running[role])
                running[role] = kubelet.start(role)
            else:
                old, running[role] = running[role], kubelet.start(role)
                service.backend = running["webhook"].port
                kubelet.stop(old)
            await_progress()
        stop.set()
        load.result()

        eventually(lambda: completed(cluster) == set(accepted))
        jobs_seen.update((j["metadata"]["name"], j["metadata"]["uid"]) for j in cluster.list(Job))
        made_once = {f"{name}-w-{index}": 1 for name in accepted for index in (0, 1)}
        assert Counter(name for name, _ in jobs_seen) == made_once
        assert all("network" in each["spec"] for each in accepted.values())
        assert not refused
        env = running["watch"].env
        status = json.loads(trimtab("status", "-o", "json", env=env))
        assert [each["ok"] for each in status["webhooks"]] == [True]
        last = f"jobset/{list(accepted)[-1]}"
        told = json.loads(trimtab("explain", last, "-n", cluster.namespace, "-ojson", env=env))
        assert told["exists"] and told["controllers"][0]["reconciles"]
        said = "".join(process.log.read_text() for process in kubelet.processes)
        assert "Traceback" not in said
        assert "is forbidden: User" not in said
        print(f"{len(accepted)} JobSets completed")
