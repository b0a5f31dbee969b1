"""What was said on the command line, in a form that survives an exec."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from trimtab.config.registry import is_path

FLAGS = {
    "redis-url": "redis_url",
    "concurrency": "concurrency",
    "threads": "threads",
    "log-level": "log_level",
    "log-format": "log_format",
    "log-file-path": "log_file",
    "log-file-encoder": "log_file_format",
    "health-probe-bind-address": "health.address",
    "metrics-bind-address": "metrics.address",
    "webhook-url": "webhook.url",
}
"""Our own flags, and the config key that each sets."""


@dataclass(frozen=True)
class Options:
    controllers: Sequence[str] = ()
    load: Sequence[str] = ()
    config: Path | None = None
    flags: Mapping[str, str] = field(default_factory=dict)
    """Ours and a replaced operator's, by name without dashes."""

    @classmethod
    def from_environment(cls) -> Self:
        config = os.environ.get("TRIMTAB_CONFIG")
        return cls(
            controllers=split_names(os.environ.get("TRIMTAB_CONTROLLERS", "")),
            load=list(filter(None, os.environ.get("TRIMTAB_LOAD", "").split(os.pathsep))),
            config=Path(config) if config else None,
            flags=json.loads(os.environ.get("TRIMTAB_FLAGS") or "{}"),
        )

    def to_environment(self) -> dict[str, str]:
        loads = [str(Path(each).resolve()) if is_path(each) else each for each in self.load]
        return {
            "TRIMTAB_CONTROLLERS": ",".join(self.controllers),
            "TRIMTAB_LOAD": os.pathsep.join(loads),
            "TRIMTAB_CONFIG": str(self.config.absolute()) if self.config else "",
            "TRIMTAB_FLAGS": json.dumps(dict(self.flags)),
        }


def split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
