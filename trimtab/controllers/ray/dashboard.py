"""The calls that we make to Ray. Nothing that it answers is trusted.

They go to the address of the cluster's own head pod, and never by way of a Service: a spec can
give that any name, an `externalName` or another's selector.
"""

import base64
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeVar
from urllib.parse import quote

from pydantic import AfterValidator, BaseModel, Field, RootModel, ValidationError

from trimtab import (
    JSON,
    ApiError,
    ConfigMap,
    Context,
    NoAnswer,
    Permission,
    Pod,
    Secret,
    http_call,
    is_dns_subdomain,
)
from trimtab.controllers.ray import auth
from trimtab.controllers.ray.idleness import Activity
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.networking import dashboard_port_on
from trimtab.controllers.ray.ownership import is_head_of
from trimtab.controllers.ray.ports import SERVE_PORT
from trimtab.controllers.ray.settings import RaySettings
from trimtab.kinds import EnvVarSource

ReplyT = TypeVar("ReplyT", bound=BaseModel)

DIRECT_SECONDS, PROXIED_SECONDS = 2, 10
PATIENCE = 5
"""After a failed call, polls are this many times as far apart: each may hold a thread."""
MAX_MESSAGE_CHARACTERS = 20_000
_YEAR_3000_MS = 32_503_680_000_000

Message = Annotated[str, AfterValidator(lambda text: text[:MAX_MESSAGE_CHARACTERS])]
Milliseconds = Annotated[int, Field(ge=0, lt=_YEAR_3000_MS)]


class JobReport(BaseModel):
    status: Literal["PENDING", "RUNNING", "STOPPED", "SUCCEEDED", "FAILED"]
    message: Message | None = None
    start_time: Milliseconds | None = None
    end_time: Milliseconds | None = None


class DeploymentReport(BaseModel):
    status: str = Field(max_length=64)
    message: Message | None = None


class ApplicationReport(DeploymentReport):
    deployments: dict[str, DeploymentReport] = Field(default_factory=dict)
    deployed_app_config: JSON | None = None


class ServeReport(BaseModel):
    applications: dict[str, ApplicationReport]
    target_capacity: float | None = Field(default=None, ge=0, le=100)


class _Jobs(RootModel[list[JobReport]]):
    """Submitted ones, and drivers that connected by themselves."""


class _Component(BaseModel):
    is_active: Literal["ACTIVE", "INACTIVE", "ERROR"]
    last_activity_at: float | None = None


class _Components(RootModel[dict[str, _Component]]):
    """Ray's drivers, and whatever its `RAY_CLUSTER_ACTIVITY_HOOK` adds."""


class Unanswered(Exception):
    """Ray is down or slow, or what it said is of no use."""


class Refused(Unanswered):
    def __init__(self, call: str, status: int, body: bytes) -> None:
        super().__init__(f"{call}: HTTP {status}")
        self.status = status
        self.explanation = body[-800:].decode(errors="replace")
        """For an Event, and not for the log: Ray may quote what it was sent."""


def moment(milliseconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(milliseconds // 1000, UTC) if milliseconds else None


def dashboard_permissions(settings: RaySettings) -> Iterator[Permission]:
    yield Permission(Secret, "get")
    yield Permission(ConfigMap, "get")
    if settings.use_kubernetes_proxy:
        yield Permission(Pod, "get", "create", "update", subresource="proxy")


def explained(error: Exception) -> str:
    return f"{error}: {error.explanation}" if isinstance(error, Refused) else str(error)


def head_of(cluster: RayCluster, ctx: Context, *, live: bool = False) -> Pod | None:
    """The status only says where to look."""
    name = cluster.status.head.pod_name or ""
    pod = ctx.get(Pod, name, live=live) if is_dns_subdomain(name) else None
    return pod if pod and is_head_of(pod, cluster) else None


class Dashboard:
    """Every call raises `Unanswered` unless it gets a sensible answer in time."""

    def __init__(self, cluster: RayCluster, ctx: Context) -> None:
        self._cluster = cluster
        self._ctx = ctx
        self._settings = ctx.settings(RaySettings)

    def job(self, job_id: str) -> JobReport | None:
        """`None` if Ray does not know it."""
        try:
            return _parsed(JobReport, self._call("GET", f"/api/jobs/{_segment(job_id)}"))
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise

    def submit(self, request: JSON) -> None:
        self._change(f"submit job {request.get('submission_id')}", "POST", "/api/jobs/", request)

    def stop(self, job_id: str) -> None:
        self._change(f"stop job {job_id}", "POST", f"/api/jobs/{_segment(job_id)}/stop")

    def serve(self) -> ServeReport:
        reply = self._call("GET", "/api/serve/applications/?api_type=declarative")
        found = _parsed(ServeReport, reply)
        found.applications = {name or "default": each for name, each in found.applications.items()}
        return found

    def activity(self) -> Activity:
        """The list of jobs has those that wait for a driver, but forgets those that are deleted."""
        if _parsed(ServeReport, self._call("GET", "/api/serve/applications/")).applications:
            return Activity(is_busy=True)
        parts = _parsed(_Components, self._call("GET", "/api/component_activities")).root
        if any(each.is_active == "ACTIVE" for each in parts.values()):
            return Activity(is_busy=True)
        if "driver" not in parts or any(each.is_active == "ERROR" for each in parts.values()):
            raise Unanswered("Ray cannot tell whether its components are active")
        jobs = _parsed(_Jobs, self._call("GET", "/api/jobs/")).root
        last_end = max((job.end_time or 0 for job in jobs), default=0)
        last_use = max(each.last_activity_at or 0 for each in parts.values())
        is_busy = any(job.status in ("PENDING", "RUNNING") for job in jobs)
        return Activity(is_busy, f"{len(jobs)} {last_end} {last_use}")

    def deploy(self, config: JSON) -> None:
        self._change("deploy Serve's config", "PUT", "/api/serve/applications/", config)

    def is_serving(self, head: Pod) -> bool:
        ports = head.spec["containers"][0].get("ports", [])
        port = next((p["containerPort"] for p in ports if p.get("name") == "serve"), SERVE_PORT)
        try:
            return _is_running(head) and self._send(head, port, "GET", "/-/healthz", {})[0] == 200
        except Unanswered:
            return False

    def _change(self, action: str, method: str, path: str, request: JSON | None = None) -> None:
        if self._ctx.may(f"{action} on RayCluster {self._cluster.name}"):
            self._call(method, path, request)

    def _call(self, method: str, path: str, request: JSON | None = None) -> bytes:
        head = self._running_head()
        port = dashboard_port_on(head, self._cluster.spec)
        headers = {"Content-Type": "application/json", **self._credentials(head)}
        body = b"" if request is None else json.dumps(request).encode()
        status, reply = self._send(head, port, method, path, headers, body)
        if status == 404 and _is_from_api_server(reply):
            raise Unanswered(f"pod {head.name} does not exist")
        if not 200 <= status < 300:
            raise Refused(f"{method} {path}", status, reply)
        return reply

    def _running_head(self) -> Pod:
        for live in (False, True):  # The cache of pods may be behind the cluster's status.
            if (head := head_of(self._cluster, self._ctx, live=live)) and _is_running(head):
                return head
        raise Unanswered(f"RayCluster {self._cluster.name} has no running head")

    def _send(
        self, to: Pod, port: int, method: str, path: str, headers: dict[str, str], body: bytes = b""
    ) -> tuple[int, bytes]:
        if not self._settings.use_kubernetes_proxy:
            host = to.status["podIP"]
            address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            url = f"http://{address}{path}"
            try:
                return http_call(method, url, headers=headers, body=body, seconds=DIRECT_SECONDS)
            except NoAnswer as error:
                raise Unanswered(f"{url}: {error}") from None
        try:
            return self._ctx.proxy(
                to, port, method, path, headers=headers, body=body, seconds=PROXIED_SECONDS
            )
        except ApiError as error:
            raise Unanswered(f"{method} {path}: {error}") from None

    def _credentials(self, head: Pod) -> dict[str, str]:
        """Only the token that this head has been given is ever read, or sent to it."""
        sources = (each["valueFrom"] for each in auth.of_head(head) if each["name"] == auth.TOKEN)
        source = next(sources, EnvVarSource())
        if reference := source.get("secretKeyRef"):
            secret, kind = self._ctx.get(Secret, reference["name"]), "Secret"
            token = base64.b64decode(secret.data.get(reference["key"], "") if secret else "")
        elif reference := source.get("configMapKeyRef"):
            found, kind = self._ctx.get(ConfigMap, reference["name"]), "ConfigMap"
            token = (found.data.get(reference["key"], "") if found else "").encode()
        elif auth.takes_kubernetes_tokens(head):
            raise Unanswered(f"RayCluster {self._cluster.name} {auth.NEVER_CALLED}")
        else:
            return {}
        if (token := token.strip()) and token.isascii() and token.decode().isprintable():
            return {"x-ray-authorization": f"Bearer {token.decode()}"}
        if reference.get("optional"):
            return {}
        raise Unanswered(f"{kind} {reference['name']} has no usable {reference['key']}")


def _is_running(head: Pod) -> bool:
    """The address of a pod that has stopped may be another's by now."""
    return head.phase == "Running" and not head.terminating and bool(head.status.get("podIP"))


def _segment(text: str) -> str:
    if ".." in text.split("/"):  # Servers on the way decode a path before they shorten it.
        raise Unanswered("a job's id cannot have .. as a step of a path")
    return quote(text, safe="")


def _is_from_api_server(reply: bytes) -> bool:
    return reply.startswith(b'{"kind":"Status"')


def _parsed(model: type[ReplyT], reply: bytes) -> ReplyT:
    try:
        return model.model_validate_json(reply)
    except ValidationError:
        raise Unanswered("the dashboard's reply is not what Ray would send") from None
