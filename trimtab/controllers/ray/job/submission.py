"""How a job reaches Ray: as a request of ours, or by a container that runs `ray job submit`."""

import re
import shlex

from trimtab import JSON, Job, as_json
from trimtab.controllers.ray import keys, names
from trimtab.controllers.ray.go_yaml import parse_mapping
from trimtab.controllers.ray.json_text import compact, parse_amounts
from trimtab.controllers.ray.models import RayCluster, RayJob
from trimtab.controllers.ray.models.cluster import ClusterSpec
from trimtab.controllers.ray.models.job import K8S_JOB
from trimtab.controllers.ray.models.templates import PodTemplate
from trimtab.controllers.ray.networking import dashboard_address
from trimtab.controllers.ray.pods.containers import add_missing, bash, plain
from trimtab.controllers.ray.ports import DASHBOARD_PORT
from trimtab.controllers.ray.scheduling import Gang, scheduler_of
from trimtab.controllers.ray.scheduling.scheduler import SUBMITTER_TASK
from trimtab.controllers.ray.settings import Gate, RaySettings
from trimtab.kinds import Container, EnvVar, PodSpec, PodTemplateSpec

RETRIES = 2
_IS_UP = (
    "import sys, urllib.request as web; "
    'sys.exit(b"success" not in web.urlopen(sys.argv[1], timeout=10).read())'
)
_AWAIT_RAY = """\
until python -c '{is_up}' {health} 2>/dev/null; do
  echo "Waiting for Ray's dashboard."
  sleep 2
done
"""
_SUBMIT = "ray job submit {address} {options} -- {entrypoint}\n"
# A submitter that starts again finds the job there, and only follows it.
_SUBMIT_OR_FOLLOW = """\
if ! ray job status {address} {id} >/dev/null 2>&1; then
  ray job submit {address} --no-wait {options} -- {entrypoint}
fi
ray job logs {address} --follow {id}
"""


def request(job: RayJob) -> JSON:
    """The body of a POST to Ray's job API."""
    spec = job.spec
    optional = {
        "runtime_env": parse_mapping(spec.runtime_env_yaml, "spec.runtimeEnvYAML"),
        "metadata": spec.metadata,
        "submission_id": job.status.job_id,
        "entrypoint_num_cpus": spec.entrypoint_num_cpus,
        "entrypoint_num_gpus": spec.entrypoint_num_gpus,
        "entrypoint_resources": parse_amounts(spec.entrypoint_resources or "{}"),
    }
    return {"entrypoint": spec.entrypoint or ""} | {k: v for k, v in optional.items() if v}


def script(job: RayJob, dashboard: str, *, restarts: bool) -> str:
    fields = request(job)
    entrypoint = fields.pop("entrypoint").strip()
    text = (_AWAIT_RAY + (_SUBMIT_OR_FOLLOW if restarts else _SUBMIT)).format(
        is_up=_IS_UP,
        health=shlex.quote(f"http://{dashboard}/api/gcs_healthz"),
        address=f"--address {shlex.quote(f'http://{dashboard}')}",
        id=_positional(job.status.job_id or ""),
        options=" ".join(_option(name, value) for name, value in fields.items()),
        entrypoint=entrypoint,
    )
    return text.replace("$$", "$$$$")  # The kubelet turns each pair into one.


def submitter_template(job: RayJob, spec: ClusterSpec) -> PodTemplate:
    if job.spec.submitter_pod_template:
        return job.spec.submitter_pod_template
    return PodTemplate.model_validate({"spec": {"containers": [_usual_container(spec)]}})


def gang_of(job: RayJob, spec: ClusterSpec) -> Gang:
    if job.borrows_cluster:
        return Gang(job, None)
    return Gang(job, spec, submitter_template(job, spec).spec if job.spec.mode == K8S_JOB else None)


def submitter(
    job: RayJob, cluster: RayCluster, auth_variables: list[EnvVar], settings: RaySettings
) -> Job:
    template, address = submitter_template(job, cluster.spec), dashboard_address(cluster, settings)
    labels = names.origin(job) | keys.CREATED_BY_US
    pod: PodTemplateSpec = {
        "metadata": as_json(template.metadata) | {"labels": template.metadata.labels | labels},
        "spec": PodSpec(restartPolicy="Never") | as_json(template.spec),
    }
    container = pod["spec"]["containers"][0]
    if not container.get("command"):
        container |= {"command": bash(settings, "e"), "args": [script(job, address, restarts=True)]}
    _add_variables(container, job, address, auth_variables)
    pod = scheduler_of(settings).enrolled(pod, gang_of(job, cluster.spec), SUBMITTER_TASK)
    retries = job.spec.submitter_config.backoff_limit if job.spec.submitter_config else None
    return Job(
        metadata={"name": job.name, "labels": labels},
        spec={"backoffLimit": RETRIES if retries is None else retries, "template": pod},
    )


def sidecar(
    job: RayJob, spec: ClusterSpec, auth_variables: list[EnvVar], settings: RaySettings
) -> Container:
    restarts = settings.has(Gate.SUBMITTER_RESTART)
    address = f"127.0.0.1:{spec.head.ray.port('dashboard', DASHBOARD_PORT)}"
    container = _usual_container(spec)
    container |= {"command": bash(settings, "e"), "args": [script(job, address, restarts=restarts)]}
    if restarts:
        container["restartPolicy"] = "OnFailure"
    _add_variables(container, job, "", auth_variables)
    return container


def _usual_container(spec: ClusterSpec) -> Container:
    return {
        "name": keys.SUBMITTER,
        "image": spec.head.ray.image or "",
        "resources": {
            "requests": {"cpu": "500m", "memory": "200Mi"},
            "limits": {"cpu": "1", "memory": "1Gi"},
        },
    }


def _add_variables(
    container: Container, job: RayJob, address: str, auth_variables: list[EnvVar]
) -> None:
    variables = {
        "PYTHONUNBUFFERED": "1",
        "RAY_DASHBOARD_ADDRESS": address,
        "RAY_JOB_SUBMISSION_ID": (job.status.job_id or "").replace("$", "$$"),
    }
    container.setdefault("env", []).extend(plain(variables))
    add_missing(container["env"], auth_variables)


def _option(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, dict):
        suffix = "" if name == "entrypoint_resources" else "-json"
        return f"{flag}{suffix} {_quoted(compact(value))}"
    return f"{flag} {_word(value)}" if isinstance(value, str) else f"{flag} {value:f}"


def _positional(text: str) -> str:
    return f"-- {_word(text)}" if text.startswith("-") else _word(text)


def _word(text: str) -> str:
    return text if shlex.quote(text) == text else _quoted(text)


def _quoted(text: str) -> str:
    """Safe from the shell, and from the kubelet, which would fill in `$(NAME)`."""
    return '"' + re.sub(r'([\\"$`])', r"\\\1", text).replace("$(", '$""(') + '"'
