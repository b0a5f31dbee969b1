"""A namespace with live objects of all five controllers. One version begins, and another ends."""

from contextlib import suppress

from tests.codeflare import manifests as codeflare
from tests.eno import manifests as eno
from tests.flyte import manifests as flyte
from tests.flyte.driver import Driver as Action
from tests.flyte.scenarios import store_token
from tests.jobset.driver import name_of, script_pods, uid
from tests.jobset.manifests import jobset, replicated
from tests.ray import manifests as ray
from tests.ray.driver import World
from tests.takeover.installation import PATIENCE_SECONDS
from trimtab import AlreadyExists, ConfigMap, Deployment, Job, Pod, Secret, Service, merged
from trimtab.controllers.codeflare import AppWrapper
from trimtab.controllers.eno import Composition
from trimtab.controllers.eno.models import ResourceSlice
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.jobset import JobSet
from trimtab.controllers.ray import RayCluster, RayJob, RayService
from trimtab.testing import Cluster, eventually

PRIMARIES = (JobSet, RayCluster, RayJob, RayService, Composition, AppWrapper, TaskAction)
CHILDREN = (Pod, Job, Deployment, Service, ConfigMap, Secret, ResourceSlice)
MOST_OF_THE_NODE = 600
"""CPUs, so that only one AppWrapper runs at a time."""
WITH_HISTORY = (
    *("jobset/running", "raycluster/steady", "rayjob/train", "rayservice/shop"),
    *("composition/hello", "appwrapper/admitted", "taskaction/r1-plain"),
)
SYNTHESIS = """
who, home = given["items"][0]["data"]["who"], {home!r}
items = [
    {{"apiVersion": "v1", "kind": "ConfigMap", "data": {{"text": "Hello, " + who}},
      "metadata": {{"name": "greeting", "namespace": home}}}},
    {deployment!r},
]
"""


def until(probe):
    return eventually(probe, PATIENCE_SECONDS)


class Workloads:
    def __init__(self, installation):
        self._installation = installation
        self.cluster = Cluster.in_new_namespace(installation.plane.api)
        self.namespace = self.cluster.namespace
        self._world = World(None, self.cluster, installation.node.heads)

    def begin(self):
        """Returns once each runs, or waits where it is meant to."""
        script_pods(self.cluster, run_seconds="3600")
        self._begin_jobsets()
        self._begin_ray()
        self._begin_composition()
        self._begin_wrappers()
        self._begin_actions()
        self.await_running()
        return self

    def _create(self, manifest):
        """The API server may still have a connection to a webhook server that has stopped."""

        def attempt():
            with suppress(AlreadyExists):
                self.cluster.create(manifest)
            return True

        until(attempt)

    def _begin_jobsets(self):
        self._create(jobset("brief", replicated("w")))
        until(lambda: self._end_pods("jobset.sigs.k8s.io/jobset-name=brief"))
        self._create(jobset("running", replicated("w", 2, replicas=2)))
        for name in ("suspended", "paused"):
            self._create(jobset(name, replicated("w"), suspend=True))

    def _begin_ray(self):
        # Under Recreate, a spec hash that one version misread would replace every pod.
        steady = ray.ray_cluster(name="steady", upgradeStrategy={"type": "Recreate"})
        self._ray = self._world(merged(steady, {"spec": {"authOptions": {"mode": "token"}}}))
        self._job = self._world(ray.ray_job(shutdownAfterJobFinishes=True))
        self._service = self._world(ray.ray_service())
        self._job.report("RUNNING")

    def _begin_composition(self):
        home = self.namespace
        deployment = merged(codeflare.replicated("composed"), {"metadata": {"namespace": home}})
        script = eno.python(SYNTHESIS.format(home=home, deployment=deployment))
        self._create(eno.synthesizer(home, script, refs=[eno.ref("audience")]))
        self._create(eno.config_map("audience", data={"who": "world"}))
        bindings = [{"key": "audience", "resource": {"name": "audience", "namespace": home}}]
        self._create(eno.composition("hello", home, bindings=bindings))

    def _begin_wrappers(self):
        for name, state in (("admitted", "Running"), ("queued", "Pending")):
            needs = codeflare.needing(MOST_OF_THE_NODE)
            job = codeflare.item(codeflare.job(name), needs, done="Complete")
            self._create(codeflare.wrapper(name, job))
            until(lambda name=name, state=state: self._status(AppWrapper, name)["state"] == state)

    def _begin_actions(self):
        store_token(self.cluster.api)
        store = self._installation.store
        tasks = {
            "plain": flyte.template(),
            "secret": flyte.template(security_context={"secrets": [{"key": "token"}]}),
            "clustered": flyte.clustered(2),
        }
        base = f"{store.top}/{self.namespace}"
        self.actions = {
            name: Action(self.cluster, store, flyte.action(task, name, base=base))
            for name, task in tasks.items()
        }

    def await_running(self):
        until(lambda: self._status(JobSet, "brief")["terminalState"] == "Completed")
        until(lambda: self._status(JobSet, "running")["replicatedJobsStatus"][0]["ready"] == 2)
        for name in ("suspended", "paused"):
            until(lambda n=name: self._status(JobSet, n)["replicatedJobsStatus"][0]["suspended"])
        self._ray.await_ready(workers=1)
        self._job.await_state("Running", jobStatus="RUNNING")
        self._service.await_ready().await_ready(workers=1)
        self._await_greeting("Hello, world")
        until(lambda: self._status(Deployment, "composed")["readyReplicas"])
        until(lambda: self._status(AppWrapper, "admitted")["running"] == 1)
        assert self._status(AppWrapper, "queued")["state"] == "Pending"
        for action in self.actions.values():
            action.await_reason("Executing")

    def stored(self):
        """What an upgrade must not change. It may add fields, such as a port's protocol."""
        kept = ("spec", "data")
        return {
            (kind.kind.name, name_of(each)): {"uid": uid(each)}
            | {"deleted": each["metadata"].get("deletionTimestamp")}
            | {field: each[field] for field in kept if field in each}
            for kind in (*PRIMARIES, *CHILDREN)
            for each in self.cluster.list(kind)
        }

    def history(self):
        found = [self._installation.history(each, self.namespace) for each in WITH_HISTORY]
        return {key: passes for each in found for key, passes in each.items()}

    def unsuspend(self, name):
        until(lambda: self.cluster.patch(JobSet, name, {"spec": {"suspend": False}}))

    def is_suspended(self, name):
        return self.cluster.get(Job, f"{name}-w-0")["spec"]["suspend"]

    def finish(self):
        """Each goes on from where it was, and to its end."""
        pods = set(map(uid, self._ray.pods()))
        self._ray.scale(2)
        self._ray.await_ready(workers=2)
        assert pods < set(map(uid, self._ray.pods()))

        serving = self._service.active
        self._service.patch(serveConfigV2=ray.SERVE_CONFIG.replace("shop", "mall"))
        until(lambda: "mall" in serving.dashboard.applications)
        assert self._service.await_ready().name == serving.name

        self._job.report("SUCCEEDED")
        self._job.end_submitter()
        self._job.await_state("Complete", jobStatus="SUCCEEDED")

        composed = self.cluster.list(Pod, "app=composed")
        self.cluster.patch(ConfigMap, "audience", {"data": {"who": "you"}})
        self._await_greeting("Hello, you")
        assert list(map(uid, self.cluster.list(Pod, "app=composed"))) == list(map(uid, composed))

        self.unsuspend("suspended")
        until(self._have_all_ended)
        for action in self.actions.values():
            action.await_success()
            assert action.status["attempts"] == 1
            assert not action.status.get("systemFailures")

        for kind in PRIMARIES:
            self.cluster.api.request("DELETE", kind.kind.path(self.namespace))
        for kind in (*PRIMARIES, Pod, Deployment, ResourceSlice):
            until(lambda kind=kind: self._is_gone(kind))
        assert not self.cluster.exists(ConfigMap, "greeting")

    def _have_all_ended(self):
        self._end_pods("!ray.io/cluster,!app")
        jobsets = {name: self._status(JobSet, name) for name in self.cluster.names(JobSet)}
        assert {e.get("terminalState") for e in jobsets.values()} == {"Completed"}, jobsets
        assert not any(each.get("restarts") for each in jobsets.values())
        wrappers = [each["status"] for each in self.cluster.list(AppWrapper)]
        assert [each["state"] for each in wrappers] == ["Completed"] * 2, wrappers
        return True

    def _is_gone(self, kind):
        assert self.cluster.names(kind) == []
        return True

    def _end_pods(self, selector):
        pods = self.cluster.list(Pod, selector)
        for name in map(name_of, pods):
            self.cluster.patch(
                Pod, name, {"metadata": {"annotations": {"trimtab/run-seconds": "0"}}}
            )
        return pods

    def _await_greeting(self, text):
        def is_composed():
            status = self._status(Composition, "hello")
            assert status["simplified"]["status"] == "Ready", status
            return self.cluster.get(ConfigMap, "greeting")["data"] == {"text": text}

        until(is_composed)

    def _status(self, kind, name):
        return self.cluster.get(kind, name)["status"]
