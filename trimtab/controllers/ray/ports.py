"""Ray's usual ports, and those that a spec names in their place."""

from collections.abc import Mapping

from trimtab.controllers.ray.models.cluster import ClusterSpec

GCS_PORT, METRICS_PORT, AGENT_PORT, DASHBOARD_PORT, SERVE_PORT = 6379, 8080, 52365, 8265, 8000


def gcs_port(spec: ClusterSpec) -> str:
    return spec.head.ray_start_params.get("port", str(GCS_PORT))


def port_in(params: Mapping[str, str], name: str, default: int) -> int:
    text = params.get(name, "")
    return int(text) if text.isdecimal() and len(text) <= 5 else default
