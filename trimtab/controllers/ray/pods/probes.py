"""Probes for a Ray container."""

from trimtab.controllers.ray.models.cluster import Group, HeadGroup, RayCluster
from trimtab.controllers.ray.ports import AGENT_PORT, DASHBOARD_PORT, SERVE_PORT, port_in
from trimtab.kinds import Probe


def probes(cluster: RayCluster, group: Group) -> tuple[Probe, Probe]:
    """For liveness, and for readiness."""
    is_head, params = isinstance(group, HeadGroup), group.ray_start_params
    agent = port_in(params, "dashboard-agent-listen-port", AGENT_PORT)
    checks = [_wget(2, agent, "api/local_raylet_healthz")]
    if is_head:
        dashboard = port_in(params, "dashboard-port", DASHBOARD_PORT)
        checks.append(_wget(10, dashboard, "api/gcs_healthz"))

    by_http: Probe = {"httpGet": {"path": "/api/healthz", "port": agent}}
    alive = by_http if cluster.spec.ray_is_at_least(2, 53) else _all_of(checks)
    ready = alive | {"failureThreshold": 10}
    if cluster.origin_kind == "RayService" and not is_head:
        serves = _wget(10, group.ray.port("serve", SERVE_PORT), "-/healthz")
        ready = _all_of([*checks, serves]) | {"failureThreshold": 1}

    pace: Probe = {"periodSeconds": 5, "successThreshold": 1, "timeoutSeconds": 5 if is_head else 2}
    return (
        alive | pace | {"initialDelaySeconds": 30, "failureThreshold": 120},
        ready | pace | {"initialDelaySeconds": 10},
    )


def _wget(seconds: int, port: int, path: str) -> str:
    return f"wget --tries 1 -T {seconds} -q -O- http://localhost:{port}/{path} | grep success"


def _all_of(checks: list[str]) -> Probe:
    return {"exec": {"command": ["bash", "-c", " && ".join(checks)]}}
