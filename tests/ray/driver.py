"""A user's hands on one object. Its pods are simulated, and its dashboard is a stand-in."""

from contextlib import suppress

from trimtab import Conflict, Job, Key, Pod, Service
from trimtab.controllers.ray import RayCluster, RayJob, RayService
from trimtab.kube.conditions import timestamp
from trimtab.store.workqueue import WorkQueue
from trimtab.testing import eventually

HOLD = {"metadata": {"finalizers": ["test.example/hold"]}}
RELEASE = {"metadata": {"finalizers": None}}


def name_of(body):
    return body["metadata"]["name"]


def uids(bodies):
    return {body["metadata"]["uid"] for body in bodies}


def label(body, name):
    return body["metadata"].get("labels", {}).get(f"ray.io/{name}")


def variables(container):
    return {each["name"]: each.get("value", each.get("valueFrom")) for each in container["env"]}


class Driver:
    kind = controller = None

    def __init__(self, world, name):
        self.world, self.cluster, self.name = world, world.cluster, name

    def get(self):
        return self.cluster.get(self.kind, self.name)

    @property
    def status(self):
        return self.get().get("status", {})

    def patch(self, **spec):
        return self.cluster.patch(self.kind, self.name, {"spec": spec})

    def edit(self, change):
        """Send the whole object back with `change(spec)` made, as `kubectl edit` does."""

        def attempt():
            body = self.get()
            change(body["spec"])
            path = self.kind.kind.path(self.cluster.namespace, self.name)
            with suppress(Conflict):
                return self.cluster.api.request("PUT", path, body)

        return eventually(attempt)

    def delete(self, propagation="Background"):
        self.cluster.delete(self.kind, self.name, propagation)

    def await_gone(self):
        eventually(lambda: not self.cluster.exists(self.kind, self.name))

    def condition(self, type):
        return next((c for c in self.status.get("conditions", []) if c["type"] == type), None)

    def await_condition(self, type, status, reason=None):
        def found():
            each = self.condition(type)
            assert each, self.status
            assert (each["status"], each["reason"]) == (status, reason or each["reason"]), each
            return each

        return eventually(found)

    def await_event(self, reason):
        def mine():
            return [e for e in self.cluster.events(reason) if e["regarding"]["name"] == self.name]

        return eventually(mine)[0]

    def settle(self):
        """Until it has been reconciled against the cluster as it is now."""
        fleet = self.world.fleet
        fleet.await_delivery(self.controller)
        WorkQueue(fleet.store).enqueue(self.controller, Key(self.cluster.namespace, self.name))
        fleet.await_idle(self.controller)


class ClusterDriver(Driver):
    kind, controller = RayCluster, "ray"

    @property
    def dashboard(self):
        return self.world.heads.dashboard(self.cluster.namespace, f"{self.name}-head-svc")

    def pods(self, node_type="head,worker"):
        selector = f"ray.io/cluster={self.name},ray.io/node-type in ({node_type})"
        return self.cluster.list(Pod, selector)

    def head(self):
        return eventually(lambda: self.pods("head"))[0]

    def await_workers(self, count, without=()):
        def settled():
            pods = self.pods("worker")
            assert len(pods) == count
            assert not uids(pods) & uids(without)
            assert not any(pod["metadata"].get("deletionTimestamp") for pod in pods)
            return [pods]

        return eventually(settled)[0]

    def await_new_head(self, old):
        return eventually(lambda: uids([new := self.head()]) != uids([old]) and new)

    def await_ready(self, workers=None):
        def ready():
            status = self.status
            assert status["state"] == "ready", status
            assert workers in (None, status.get("readyWorkerReplicas", 0)), status
            return status

        return eventually(ready)

    def scale(self, replicas, deleting=()):
        change = {"replicas": replicas, "scaleStrategy": {"workersToDelete": list(deleting)}}
        self.edit(lambda spec: spec["workerGroupSpecs"][0].update(change))

    def set_pod_status(self, pod, status):
        """And keep the simulation from changing it back."""
        manual = {"metadata": {"annotations": {"trimtab/manual": "true"}}}
        self.cluster.patch(Pod, name_of(pod), manual)
        self.cluster.patch(Pod, name_of(pod), {"status": status}, "status")

    def crash_ray(self, pod):
        """Its sidecar, which the kubelet lists first, goes on."""
        rest = {"image": "any", "imageID": "", "restartCount": 0, "ready": False}
        ray = pod["spec"]["containers"][0]["name"]
        states = {"a-sidecar": {"running": {"startedAt": timestamp()}}}
        states[ray] = {"terminated": {"exitCode": 1, "reason": "Error"}}
        containers = [{"name": name, "state": state, **rest} for name, state in states.items()]
        self.set_pod_status(pod, {"phase": "Running", "containerStatuses": containers})


class JobDriver(Driver):
    kind, controller = RayJob, "ray-job"

    @property
    def ray(self):
        return ClusterDriver(self.world, eventually(lambda: self.status["rayClusterName"]))

    def await_state(self, state, **fields):
        def reached():
            status = self.status
            assert ({"jobDeploymentStatus": state} | fields).items() <= status.items(), status
            return status

        return eventually(reached)

    def report(self, status, **fields):
        """Have Ray say this of the job."""
        job_id = self.await_state("Running")["jobId"]
        self.ray.dashboard.report(job_id, status, **fields)
        return job_id

    def end_submitter(self, exit_code=0):
        """Returns the pod that was running."""
        uid = eventually(lambda: self.cluster.get(Job, self.name))["metadata"]["uid"]
        selector = f"batch.kubernetes.io/controller-uid={uid}"
        pod = eventually(
            lambda: [
                p for p in self.cluster.list(Pod, selector) if p["status"]["phase"] == "Running"
            ]
        )[0]
        script = {"trimtab/run-seconds": "0", "trimtab/exit-code": str(exit_code)}
        self.cluster.patch(Pod, name_of(pod), {"metadata": {"annotations": script}})
        return pod


class ServiceDriver(Driver):
    kind, controller = RayService, "ray-service"

    def _ray(self, which):
        name = eventually(lambda: self.status[f"{which}ServiceStatus"]["rayClusterName"])
        return ClusterDriver(self.world, name)

    @property
    def active(self):
        return self._ray("active")

    @property
    def pending(self):
        return self._ray("pending")

    def selected(self):
        services = (self.cluster.get(Service, f"{self.name}-{s}-svc") for s in ("head", "serve"))
        return {each["spec"]["selector"]["ray.io/cluster"] for each in services}

    def await_ready(self):
        self.await_condition("Ready", "True", "NonZeroServeEndpoints")
        return self.active

    def annotate(self, name, text):
        self.cluster.patch(self.kind, self.name, {"metadata": {"annotations": {name: text}}})

    def resize(self, **sizes):
        self.edit(lambda spec: spec["rayClusterConfig"]["workerGroupSpecs"][0].update(sizes))


DRIVERS = {each.kind.kind.name: each for each in (ClusterDriver, JobDriver, ServiceDriver)}


class World:
    """One namespace."""

    def __init__(self, fleet, cluster, heads=None):
        self.fleet, self.cluster, self.heads = fleet, cluster, heads

    def __call__(self, manifest):
        return DRIVERS[manifest["kind"]](self, name_of(self.cluster.create(manifest)))

    def new_dashboards(self, **attributes):
        self.heads.defaults[self.cluster.namespace] = attributes
