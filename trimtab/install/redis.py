"""Our own Redis, and how pods find it or the user's. It saves nothing: a relist rebuilds it."""

from trimtab.config.schema import Config
from trimtab.install.labels import name_of
from trimtab.install.layout import Layout
from trimtab.install.pods import LOCKED_DOWN, deployment, from_secret
from trimtab.kube.builtin import Deployment
from trimtab.kube.codec import JSON

PORT = 6379
OWN_FOLDER = "/etc/trimtab-redis"
_USER = 999


def redis_deployment(config: Config, layout: Layout) -> Deployment:
    container = {
        "name": "redis",
        "image": layout.redis_image,
        "command": ["redis-server"],
        # Below the container's limit, so that a full Redis refuses writes and is not killed.
        "args": [
            *("--maxmemory", "768mb", "--maxmemory-policy", "noeviction"),
            *("--save", "", "--requirepass", "$(PASSWORD)"),
        ],
        "env": [from_secret("PASSWORD", name_of(config, "redis"), "password")],
        "ports": [{"name": "redis", "containerPort": PORT}],
        "readinessProbe": {"tcpSocket": {"port": "redis"}, "periodSeconds": 2},
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "1Gi"}},
        "securityContext": LOCKED_DOWN,
    }
    spec = {
        "replicas": 1,
        # Two at once would each grant leases.
        "strategy": {"type": "Recreate"},
        "template": {"spec": {"automountServiceAccountToken": False, "containers": [container]}},
    }
    return deployment(config, "redis", _USER, spec)


def redis_variables(config: Config, layout: Layout) -> list[JSON]:
    if not (secret := layout.redis_secret):
        ours = name_of(config, "redis")
        return [
            {"name": "TRIMTAB_REDIS_URL", "value": f"redis://{ours}:{PORT}/0"},
            from_secret("TRIMTAB_REDIS_PASSWORD", ours, "password"),
        ]
    authority = {"name": "TRIMTAB_REDIS_CA_FILE", "value": f"{OWN_FOLDER}/ca.crt"}
    return [
        from_secret("TRIMTAB_REDIS_URL", secret, "url"),
        from_secret("TRIMTAB_REDIS_PASSWORD", secret, "password", optional=True),
        from_secret("TRIMTAB_SENTINEL_PASSWORD", secret, "sentinel-password", optional=True),
        *([authority] if layout.redis_ca else []),
    ]
