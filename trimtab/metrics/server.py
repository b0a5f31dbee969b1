"""Serves /metrics, if need be over HTTPS and only to those whom the cluster allows."""

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.registry import Collector

from trimtab.admission.certificate_sources import Mounted
from trimtab.admission.certificates import self_signed_context
from trimtab.config.schema import Config
from trimtab.errors import ApiError
from trimtab.http_server import Response, serve
from trimtab.kube.client import Api

PATH = "/metrics"


def serve_metrics(config: Config, collector: Collector, api: Api) -> None:
    metrics, tls = config.metrics, config.tls

    def scrape(authorization: str) -> Response:
        try:
            refusal = _refusal(api, authorization) if metrics.secure else None
            return refusal or Response(200, generate_latest(collector), CONTENT_TYPE_LATEST)
        except ApiError:
            return Response(503, b"the API server could not check the token\n")

    if not metrics.secure:
        serve(metrics.address, {PATH: scrape})
    elif metrics.cert_dir:
        mounted = Mounted(metrics.cert_dir, tls)
        serve(metrics.address, {PATH: scrape}, lambda: mounted.current().context)
    else:
        context = self_signed_context(tls)
        serve(metrics.address, {PATH: scrape}, lambda: context)


def _refusal(api: Api, authorization: str) -> Response | None:
    """Ask the API server who holds this token, and whether they may get /metrics."""
    scheme, _, token = authorization.partition(" ")
    status = {}
    if scheme.lower() == "bearer" and token:
        path = "/apis/authentication.k8s.io/v1/tokenreviews"
        status = api.request("POST", path, {"spec": {"token": token}})["status"]
    if not status.get("authenticated"):
        return Response(401, b"unauthorized\n")
    user = status["user"]
    spec = {field: user[field] for field in ("uid", "groups", "extra") if field in user}
    spec |= {"user": user["username"], "nonResourceAttributes": {"path": PATH, "verb": "get"}}
    review = api.request(
        "POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec}
    )
    return None if review["status"]["allowed"] else Response(403, b"forbidden\n")
