"""The calls that we make to Ray. Nothing that it answers is trusted."""

import base64
import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeVar
from urllib.parse import quote

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from trimtab import JSON, ApiError, Context, Permission, Pod, Secret, Service
from trimtab.controllers.ray import auth, direct
from trimtab.controllers.ray.direct import Unanswered as Unanswered
from trimtab.controllers.ray.models import RayCluster
from trimtab.controllers.ray.networking import dashboard_address, dashboard_port, head_service_name
from trimtab.controllers.ray.pods.start import SERVE_PORT
from trimtab.controllers.ray.settings import RaySettings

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


class _ServeReport(BaseModel):
    applications: dict[str, ApplicationReport]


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
    if settings.use_kubernetes_proxy:
        yield Permission(Service, "get", "create", "update", subresource="proxy")


def explained(error: Exception) -> str:
    return f"{error}: {error.explanation}" if isinstance(error, Refused) else str(error)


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

    def applications(self) -> dict[str, ApplicationReport]:
        reply = self._call("GET", "/api/serve/applications/?api_type=declarative")
        found = _parsed(_ServeReport, reply).applications
        return {name or "default": report for name, report in found.items()}

    def deploy(self, config: JSON) -> None:
        self._change("deploy Serve's config", "PUT", "/api/serve/applications/", config)

    def is_serving(self, head: Pod) -> bool:
        ports = head.spec["containers"][0].get("ports", [])
        port = next((p["containerPort"] for p in ports if p.get("name") == "serve"), SERVE_PORT)
        host = head.status.get("podIP", "")
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        try:
            return bool(host) and self._send(head, port, address, "GET", "/-/healthz", {})[0] == 200
        except Unanswered:
            return False

    def _change(self, action: str, method: str, path: str, request: JSON | None = None) -> None:
        if self._ctx.may(f"{action} on RayCluster {self._cluster.name}"):
            self._call(method, path, request)

    def _call(self, method: str, path: str, request: JSON | None = None) -> bytes:
        cluster = self._cluster
        service = Service(metadata={"name": head_service_name(cluster)})
        target = service, dashboard_port(cluster.spec), dashboard_address(cluster, self._settings)
        headers = {"Content-Type": "application/json", **self._credentials()}
        body = b"" if request is None else json.dumps(request).encode()
        status, reply = self._send(*target, method, path, headers, body)
        if status == 404 and _is_from_api_server(reply):
            raise Unanswered(f"Service {service.name} does not exist")
        if not 200 <= status < 300:
            raise Refused(f"{method} {path}", status, reply)
        return reply

    def _send(
        self,
        to: Pod | Service,
        port: int,
        address: str,
        method: str,
        path: str,
        headers: dict[str, str],
        body: bytes = b"",
    ) -> tuple[int, bytes]:
        if not self._settings.use_kubernetes_proxy:
            return direct.send(method, f"http://{address}{path}", headers, body, DIRECT_SECONDS)
        try:
            return self._ctx.proxy(
                to, port, method, path, headers=headers, body=body, seconds=PROXIED_SECONDS
            )
        except ApiError as error:
            raise Unanswered(f"{method} {path}: {error}") from None

    def _credentials(self) -> dict[str, str]:
        if auth.mode_of(self._cluster.spec) != "token":
            return {}
        name = auth.secret_name(self._cluster)
        secret = self._ctx.get(Secret, name)
        token = base64.b64decode(secret.data.get(auth.TOKEN_KEY, "")).strip() if secret else b""
        if not (token and token.isascii() and token.decode().isprintable()):
            raise Unanswered(f"Secret {name} has no usable {auth.TOKEN_KEY}")
        return {"x-ray-authorization": f"Bearer {token.decode()}"}


def _segment(text: str) -> str:
    return quote(text, safe="")


def _is_from_api_server(reply: bytes) -> bool:
    return reply.startswith(b'{"kind":"Status"')


def _parsed(model: type[ReplyT], reply: bytes) -> ReplyT:
    try:
        return model.model_validate_json(reply)
    except ValidationError:
        raise Unanswered("the dashboard's reply is not what Ray would send") from None
