"""The `ray start` command."""

from collections.abc import Mapping

from trimtab.controllers.ray.amounts import TPU, Amount, is_gpu
from trimtab.controllers.ray.json_text import compact, parse_amounts
from trimtab.controllers.ray.models.cluster import ClusterSpec, Group, HeadGroup
from trimtab.controllers.ray.models.templates import Container, Resources
from trimtab.controllers.ray.ports import AGENT_PORT, METRICS_PORT, gcs_port

_ULIMIT = "ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}"
_TAKE_A_BOOLEAN = ("log-color", "include-dashboard", "include-log-monitor")
_ACCELERATORS = {"aws.amazon.com/neuroncore": "neuron_cores", TPU: "TPU"}


def start_command(spec: ClusterSpec, group: Group, head_host: str) -> str:
    flags = {
        "metrics-export-port": str(METRICS_PORT),
        "dashboard-agent-listen-port": str(AGENT_PORT),
        **_implied_by(group.ray.resources),
        **group.ray_start_params,
        **_declared_by(group),
        "block": "true",
    }
    flags |= _with_accelerator(flags.get("resources", "{}"), group.ray.resources)
    if isinstance(group, HeadGroup):
        flags = {"dashboard-host": "0.0.0.0"} | flags | _forced_on_head(spec)
        return f"ray start --head {_written(flags)}"
    return f"ray start {_written({'address': f'{head_host}:{gcs_port(spec)}'} | flags)}"


def script(container: Container, start: str) -> str | None:
    """The user's own command, then ours. `None` if the user starts Ray."""
    theirs = "".join(f" {word} " for word in (*container.command, *container.args))
    if "ray start" in theirs:
        return None
    return f"{theirs} && {_ULIMIT}; {start}" if theirs else f"{_ULIMIT}; {start}"


def _implied_by(resources: Resources) -> dict[str, str]:
    limits = {name: Amount.of(limit).rounded_up for name, limit in resources.limits.items()}
    amounts = {
        "num-cpus": limits.get("cpu") or Amount.of(resources.requests.get("cpu")).rounded_up,
        "memory": limits.get("memory"),
        "num-gpus": next((n for name, n in sorted(limits.items()) if n and is_gpu(name)), 0),
    }
    return {flag: str(amount) for flag, amount in amounts.items() if amount}


def _declared_by(group: Group) -> dict[str, str]:
    flags, custom = {}, {}
    for name, quantity in sorted(group.resources.items()):
        known = {"cpu": "num-cpus", "memory": "memory"}.get(name.lower())
        if flag := known or (is_gpu(name.lower()) and "num-gpus"):
            flags[flag] = str(Amount.of(quantity).rounded_up)
        else:
            custom[name] = float(Amount.of(quantity).value)
    if custom:
        flags["resources"] = _quoted(custom)
    if group.labels:
        flags["labels"] = ",".join(f"{key}={value}" for key, value in sorted(group.labels.items()))
    return flags


def _with_accelerator(given: str, resources: Resources) -> dict[str, str]:
    custom = parse_amounts(given.strip("'\"` "))
    if custom is not None and custom.keys().isdisjoint(_ACCELERATORS.values()):
        for limit, name in _ACCELERATORS.items():
            if amount := Amount.of(resources.limits.get(limit)).value:
                return {"resources": _quoted(custom | {name: float(amount)})}
    return {}


def _forced_on_head(spec: ClusterSpec) -> dict[str, str]:
    flags = {"no-monitor": "true"} if spec.autoscaled else {}
    if options := spec.gcs_fault_tolerance_options:
        flags |= {"redis-username": "$REDIS_USERNAME"} if options.redis_username else {}
        flags |= {"redis-password": "$REDIS_PASSWORD"} if options.redis_password else {}
    return flags


def _quoted(amounts: Mapping[str, float]) -> str:
    text = compact({name: int(n) if n % 1 == 0 else n for name, n in amounts.items()})
    return "'" + text.replace("'", r"\u0027") + "'"


def _written(flags: Mapping[str, str]) -> str:
    """Values are not escaped: manifests rely on the shell to read their quotes and variables."""
    words = []
    for name, value in sorted(flags.items()):
        if name in _TAKE_A_BOOLEAN or value.lower() not in ("true", "false"):
            words.append(f" --{name}={value} ")
        elif value.lower() == "true":
            words.append(f" --{name} ")
    return "".join(words)
