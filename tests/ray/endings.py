"""Deletion strategies, and the end of a submitter that is a container of the head."""

from trimtab.kube.conditions import timestamp

SIDECAR = {"submissionMode": "SidecarMode"}
SUBMITTER = "ray-job-submitter"


def rule(policy, ttl=0, outcome="SUCCEEDED"):
    field = "jobStatus" if outcome.isupper() else "jobDeploymentStatus"
    return {"policy": policy, "condition": {field: outcome, "ttlSeconds": ttl}}


def rules(*each):
    return {"deletionStrategy": {"deletionRules": list(each)}}


def by_outcome(success, failure):
    policies = {"onSuccess": {"policy": success}, "onFailure": {"policy": failure}}
    return {"deletionStrategy": policies}


def exited(code, at=None):
    reason = "Error" if code else "Completed"
    return {"terminated": {"exitCode": code, "reason": reason, "finishedAt": at or timestamp()}}


def set_sidecar(ray, state, **fields):
    """As a kubelet would, which calls no pod ready while one of its containers has ended."""
    head = ray.head()
    is_up = "running" in state
    sidecar = {"state": state, "ready": is_up, "started": is_up} | fields
    statuses = [
        each | sidecar if each["name"] == SUBMITTER else each
        for each in head["status"]["containerStatuses"]
    ]
    ready = {"status": str(is_up)} | (
        {} if is_up else {"reason": "ContainersNotReady", "message": SUBMITTER}
    )
    conditions = [
        each | ready if each["type"].endswith("Ready") else each
        for each in head["status"]["conditions"]
    ]
    ray.set_pod_status(head, {"containerStatuses": statuses, "conditions": conditions})


def end_submitter(job):
    """Whichever kind the job has, if it has one."""
    mode = job.get()["spec"].get("submissionMode", "K8sJobMode")
    if mode == "K8sJobMode":
        job.end_submitter()
    elif mode == "SidecarMode":
        set_sidecar(job.ray, exited(0))
