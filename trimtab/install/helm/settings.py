"""The settings that are values, because no permission, port or volume depends on them."""

from collections.abc import Iterator
from typing import get_args

import yaml

from trimtab.config.schema import Config, Tracing
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError, field_path
from trimtab.install.go_yaml import to_yaml
from trimtab.kube.codec import JSON

_EXACT_IN_HELM = 2**53
_UNITS = r"([0-9]+(\.[0-9]+)?(ms|s|m|h))"
_COUNT = {"type": "integer", "minimum": 1, "maximum": 10**9}
# `--set` gives a fraction as a string.
_POSITIVE = {"type": ["number", "string"], "exclusiveMinimum": 0, "allOf": [{"pattern": "[1-9]"}]}
_RATE = _POSITIVE | {"pattern": r"^[0-9]*\.?[0-9]+$"}
_DURATION = _POSITIVE | {"pattern": f"^{_UNITS}+$"}
_WHOLE_SECONDS = _POSITIVE | {"minimum": 1, "pattern": rf"^[1-9][0-9]*(\.[0-9]+)?[smh]{_UNITS}*$"}
_FRACTION = {"type": ["number", "string"], "minimum": 0, "maximum": 1, "pattern": r"^0?\.[0-9]+$"}
_LOGS = ("log_level", "log_format", "log_time", "log_stack_level")
_PERIODS = ("max_backoff", "watchdog_every", "collect_every", "resync_every", "stuck_after")

OF_THE_FLEET: dict[tuple[str, ...], JSON] = {
    **{(key,): {"enum": list(get_args(Config.model_fields[key].annotation))} for key in _LOGS},
    **{(key,): _COUNT for key in ("concurrency", "threads", "burst")},
    ("qps",): _RATE,
    **{(key,): _WHOLE_SECONDS for key in ("lease", "watch_timeout")},
    **{(key,): _DURATION for key in _PERIODS},
    ("health", "stalled_after"): _DURATION,
    # With no login, which would be a credential in the release.
    ("tracing", "endpoint"): {"type": "string", "pattern": r"^(https?://[^@/:\s][^@\s]*)?$"},
    ("tracing", "protocol"): {"enum": list(get_args(Tracing.model_fields["protocol"].annotation))},
    ("tracing", "sample"): _FRACTION,
    ("webhook", "certificate_lifetime"): _DURATION,
}
OF_A_CONTROLLER: dict[str, JSON] = {
    "concurrency": _COUNT,
    "timeout": _DURATION,
    "qps": _RATE,
    "burst": _COUNT,
    "user_agent": {"type": "string"},
}


def given_values(setup: Setup) -> JSON:
    """Those that were set when the chart was made."""
    document = setup.config.model_dump(mode="json", exclude_unset=True)
    document["controllers"] = _sections(setup)
    return _take_values(document)


def without_values(config_file: str) -> str:
    """So that a value which is set to null gives the setting its default again."""
    document = yaml.safe_load(config_file)
    _take_values(document)
    for steps in _large_integers(document):
        raise ConfigError(f"{field_path(steps)}: Helm would round this number; make it a string")
    return to_yaml(document)


def image_settings(setup: Setup, image: str) -> JSON:
    """By controller, the settings that name Trimtab's own image, and so follow that value."""
    sections = _sections(setup).items()
    found = {name: [key for key in given if given[key] == image] for name, given in sections}
    return {name: keys for name, keys in found.items() if keys}


def _sections(setup: Setup) -> JSON:
    return {
        each.name: each.settings.model_dump(mode="json", exclude_unset=True, by_alias=True)
        for each in setup.roots
    }


def _take_values(document: JSON) -> JSON:
    taken: JSON = {}
    sections = sorted(document["controllers"])
    own = (("controllers", name, key) for name in sections for key in OF_A_CONTROLLER)
    for *parents, key in (*OF_THE_FLEET, *own):
        source = document
        for parent in parents:
            source = source.get(parent, {})
        if source.get(key) is not None:
            target = taken
            for parent in parents:
                target = target.setdefault(parent, {})
            target[key] = source.pop(key)
    return taken


def _large_integers(value: object, *steps: int | str) -> Iterator[tuple[int | str, ...]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _large_integers(item, *steps, step)
    elif isinstance(value, int) and abs(value) > _EXACT_IN_HELM:
        yield steps
