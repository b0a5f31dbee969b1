"""The effective settings, in a form that is safe to log."""

import re

from trimtab.config.setup import Setup
from trimtab.kube.codec import JSON

MASK = "**********"
_SECRET_NAME = re.compile(r"pass|secret|token|credential|authoriz|key$", re.IGNORECASE)
_LOGIN = re.compile(r"(?<=://).*(?=@)", re.DOTALL)
_QUERY_VALUE = re.compile(r"([?&][^=&\s]+=)[^&]*")


def effective(setup: Setup) -> JSON:
    """pydantic masks each `SecretStr`. A controller's plain strings are judged by their names."""
    config = setup.config
    ours = config.model_dump(mode="json") | {"redis_url": config.redis_url.get_secret_value()}
    theirs = {
        each.name: each.settings.model_dump(mode="json", fallback=lambda _: MASK)
        | {"concurrency": each.concurrency}
        for each in setup.roots
    }
    controllers = {name: _masked(section, by_name=True) for name, section in theirs.items()}
    return {name: _masked(value) for name, value in ours.items()} | {"controllers": controllers}


def _masked(value: object, *, by_name: bool = False) -> object:
    if isinstance(value, str) and "://" in value:
        return _QUERY_VALUE.sub(rf"\1{MASK}", _LOGIN.sub(MASK, value))
    if isinstance(value, list):
        return [_masked(item, by_name=by_name) for item in value]
    if not isinstance(value, dict):
        return value

    def is_secret(key: str) -> bool:
        # A container's variable has its name beside its value.
        name = value.get("name", "") if key == "value" else key
        return by_name and bool(value[key] and _SECRET_NAME.search(str(name)))

    return {k: MASK if is_secret(k) else _masked(v, by_name=by_name) for k, v in value.items()}
