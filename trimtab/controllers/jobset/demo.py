"""What `trimtab dev` runs: a leader, and two Jobs of two workers each."""

from trimtab import JSON
from trimtab.controllers.jobset.models import JobSet


def _replicated(name: str, replicas: int, pods: int) -> JSON:
    container = {"name": name, "image": "busybox", "command": ["sleep", "2"]}
    job = {
        "parallelism": pods,
        "completions": pods,
        "template": {"spec": {"containers": [container]}},
    }
    return {"name": name, "replicas": replicas, "template": {"spec": job}}


DEMO = JobSet.from_json(
    {
        "metadata": {"name": "demo"},
        "spec": {"replicatedJobs": [_replicated("leader", 1, 1), _replicated("workers", 2, 2)]},
    }
)
