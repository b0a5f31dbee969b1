"""Our own Redis, and how pods find it or the user's. It saves nothing: a relist rebuilds it."""

from dataclasses import replace

from trimtab.config.schema import Config
from trimtab.errors import ConfigError
from trimtab.install.labels import name_of
from trimtab.install.layout import REDIS_IMAGE, Layout
from trimtab.install.pods import LOCKED_DOWN, deployment, from_secret
from trimtab.kube.builtin import Deployment
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged

PORT = 6379
OWN_FOLDER = "/etc/trimtab-redis"
SIDECARS_SINCE_MINOR = 29
_USER = 999
_LOOPBACK = "127.0.0.1"


def _container(config: Config, layout: Layout, *arguments: str) -> JSON:
    return {
        "name": "redis",
        "image": layout.redis_image,
        "command": ["redis-server"],
        # Below the container's limit, so that a full Redis refuses writes and is not killed.
        "args": [
            *("--maxmemory", "768mb", "--maxmemory-policy", "noeviction"),
            *("--save", "", "--requirepass", "$(PASSWORD)", *arguments),
        ],
        "env": [from_secret("PASSWORD", name_of(config, "redis"), "password")],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": LOCKED_DOWN,
    }


def redis_sidecar(config: Config, layout: Layout) -> JSON:
    """An init container that runs on, so it stops only after the last reconcile has ended."""
    own = {"restartPolicy": "Always", "resources": {"requests": {"cpu": "10m", "memory": "32Mi"}}}
    return merged(_container(config, layout, "--bind", _LOOPBACK), own)


def require_sidecars(api: Api) -> None:
    """An older server takes one for a plain init container, and waits for ever for it to end."""
    server = api.request("GET", "/version")
    if int(server["minor"].rstrip("+")) < SIDECARS_SINCE_MINOR:
        raise ConfigError(
            f"--single-pod needs Kubernetes 1.{SIDECARS_SINCE_MINOR} or newer, and this cluster "
            f"has {server['gitVersion']}"
        )


def redis_deployment(config: Config, layout: Layout) -> Deployment:
    container = _container(config, layout) | {
        "ports": [{"name": "redis", "containerPort": PORT}],
        "readinessProbe": {"tcpSocket": {"port": "redis"}, "periodSeconds": 2},
    }
    spec = {
        "replicas": 1,
        # Two at once would each grant leases.
        "strategy": {"type": "Recreate"},
        "template": {"spec": {"automountServiceAccountToken": False, "containers": [container]}},
    }
    return deployment(config, "redis", _USER, spec)


def keeping_redis_pod(api: Api, config: Config, layout: Layout) -> Layout:
    """Respelling the image of a Redis that runs would replace it, and lose history and counters."""
    live = api.get(Deployment.kind, Key(config.namespace, name_of(config, "redis")))
    if layout.redis_image != REDIS_IMAGE or not (live and live["status"].get("availableReplicas")):
        return layout
    short_name = REDIS_IMAGE.rpartition("/")[2]
    images = [each["image"] for each in live["spec"]["template"]["spec"]["containers"]]
    return replace(layout, redis_image=short_name) if short_name in images else layout


def redis_variables(config: Config, layout: Layout) -> list[JSON]:
    if not (secret := layout.redis_secret):
        ours = name_of(config, "redis")
        host = _LOOPBACK if layout.single_pod else ours
        return [
            {"name": "TRIMTAB_REDIS_URL", "value": f"redis://{host}:{PORT}/0"},
            from_secret("TRIMTAB_REDIS_PASSWORD", ours, "password"),
        ]
    authority = {"name": "TRIMTAB_REDIS_CA_FILE", "value": f"{OWN_FOLDER}/ca.crt"}
    return [
        from_secret("TRIMTAB_REDIS_URL", secret, "url"),
        from_secret("TRIMTAB_REDIS_PASSWORD", secret, "password", optional=True),
        from_secret("TRIMTAB_SENTINEL_PASSWORD", secret, "sentinel-password", optional=True),
        *([authority] if layout.redis_ca else []),
    ]
