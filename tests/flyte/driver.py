"""Drives a TaskAction by playing the kubelet of its pods, and the task inside them."""

import base64
from datetime import UTC, datetime, timedelta

from flyteidl2.core.execution_pb2 import ErrorDocument

from tests.flyte import manifests
from trimtab import Pod, Secret
from trimtab.controllers.flyte import TaskAction
from trimtab.testing import eventually


class Driver:
    def __init__(self, cluster, store, manifest):
        self.cluster, self.store = cluster, store
        self.name = cluster.create(manifest)["metadata"]["name"]

    def get(self):
        return self.cluster.get(TaskAction, self.name)

    @property
    def status(self):
        return self.get().get("status", {})

    @property
    def history(self):
        return [each["phase"] for each in self.status["phaseHistory"]]

    @property
    def error(self):
        error = self.status["errorState"]
        return error.get("kind"), error["code"]

    def await_condition(self, type, reason, timeout=60):
        def holds():
            found = {each["type"]: each for each in self.status["conditions"]}
            assert (found[type]["status"], found[type]["reason"]) == ("True", reason), self.status
            return found[type]

        return eventually(holds, timeout)

    def await_reason(self, reason):
        return self.await_condition("Progressing", reason)

    def await_success(self, timeout=60):
        return self.await_condition("Succeeded", "Completed", timeout)

    def await_failure(self, reason="PermanentFailure", timeout=60):
        return self.await_condition("Failed", reason, timeout)["message"]

    def await_warning(self, reason):
        return eventually(lambda: self.cluster.events(reason))[0]["note"]

    def await_gone(self):
        eventually(lambda: not self.cluster.exists(TaskAction, self.name))

    def pod(self, number=0):
        """Once it is scheduled, so that the scheduler's writes do not cross ours."""

        def scheduled():
            pod = self.cluster.get(Pod, f"{self.name}-{number}")
            return pod["spec"]["nodeName"] and pod

        return eventually(scheduled)

    def folder(self, number=0):
        return self.pod(number)["spec"]["containers"][0]["args"][0]

    def set_pod(self, status, number=0):
        self.cluster.patch(Pod, self.pod(number)["metadata"]["name"], {"status": status}, "status")

    def wait_pod(self, reason, *, minutes=0, message=""):
        since = datetime.now(UTC) - timedelta(minutes=minutes)
        self.set_pod(manifests.waiting(f"{self.name}-0", reason, since, message))

    def start_pod(self, number=0):
        running = manifests.container_status(f"{self.name}-{number}", running={})
        self.set_pod({"phase": "Running", "containerStatuses": [running]}, number)
        self.await_reason("Executing")

    def end_pod(self, number=0, *, code=0, reason=None, outputs=None):
        if outputs:
            self.store.write(f"{self.folder(number)}/outputs.pb", outputs.SerializeToString())
        ended = manifests.exited(f"{self.name}-{number}", code, reason)
        phase = "Failed" if code else "Succeeded"
        self.set_pod({"phase": phase, "containerStatuses": [ended]}, number)

    def raise_in_pod(self, number=0, **error):
        """As the SDK does: it writes the error, and exits with 0."""
        document = ErrorDocument(error={"origin": "USER", "message": "no good", **error})
        self.store.write(f"{self.folder(number)}/error.pb", document.SerializeToString())
        self.end_pod(number)


def variables_of(container):
    return {
        each["name"]: each.get("valueFrom") or each.get("value", "") for each in container["env"]
    }


def secret_in(cluster, container, name):
    """As the kubelet would read it."""
    reference = variables_of(container)[name]["secretKeyRef"]
    return base64.b64decode(
        cluster.get(Secret, reference["name"])["data"][reference["key"]]
    ).decode()


def restart_workers(fleet):
    for worker in fleet.processes("worker"):
        worker.kill()
        worker.start()
    fleet.roles.await_ready(*fleet.processes("worker"))
