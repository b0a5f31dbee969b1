"""The volumes that the containers share, and what `prepare` puts in them."""

import ipaddress
import secrets
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from trimtab.errors import ConfigError
from trimtab.kube.kubeconfig import MAX_VALUES
from trimtab.kube.yaml_reader import load_documents

SETTINGS = Path("/compose/settings")
CLUSTER = Path("/compose/cluster")
STATE = Path("/compose/state")

_EXPORT = 'export CLUSTER_KUBECONFIG="$(kubectl config view --minify --flatten)"'
_PATHS = {"certificate-authority", "client-certificate", "client-key", "tokenFile"}


def write_private(path: Path, text: str) -> None:
    """Atomic, because running containers may be reading it."""
    draft = path.with_name(f".{path.name}")
    draft.touch(mode=0o600)
    draft.write_text(text)
    draft.replace(path)


def write_settings(folder: Path, webhook_url: str) -> None:
    """Passwords last as long as the volume, since `up` runs this again beside a live Redis."""
    redis, flower = (_password(folder / f"{name}-password") for name in ("redis", "flower"))
    config = {
        # Its own, so as to overwrite nothing of an installation that is deployed in the cluster.
        "installation": "trimtab-compose",
        "redis_url": f"redis://:{redis}@redis:6379/0",
        "flower": {"password": flower},
        "webhook": {"url": webhook_url, "secret": "trimtab-compose-webhook-certificate"},
    }
    write_private(folder / "config.yaml", yaml.safe_dump(config))
    write_private(folder / "redis.conf", f'requirepass {redis}\nsave ""\n')


def _password(path: Path) -> str:
    if not path.exists():
        write_private(path, secrets.token_hex(16) + "\n")
    return path.read_text().strip()


def check_portable(kubeconfig: str) -> None:
    """Refuse a kubeconfig that works on the host, but would not in a container."""
    try:
        document = load_documents(kubeconfig.encode(), MAX_VALUES)[0]
        (cluster,), (user,) = document["clusters"], document["users"]
        fields = {**cluster["cluster"], **user["user"]}
        host = urlsplit(fields["server"]).hostname or ""
    except (ConfigError, LookupError, TypeError, ValueError, AttributeError):
        problem = f"must hold a kubeconfig with one cluster and one user; run {_EXPORT}"
    else:
        if plugins := sorted(fields.keys() & {"exec", "auth-provider"}):
            problem = f"{plugins[0]}: the image has no login plugins; use a token or a certificate"
        elif paths := sorted(fields.keys() & _PATHS):
            problem = f"{paths[0]}: containers cannot read the host's files; run {_EXPORT}"
        elif _is_loopback(host):
            problem = f"server: in a container, {host} is the container itself; see docs/compose.md"
        else:
            return
    raise ConfigError(f"CLUSTER_KUBECONFIG: {problem}")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host == "localhost"
