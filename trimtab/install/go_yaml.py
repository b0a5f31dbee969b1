"""YAML that Go reads as Python does."""

import re
from typing import Any

import yaml

from trimtab.kube.codec import clone

_NUMBER_OR_BOOLEAN = re.compile(r"[-+]?\.?\d|[yYnN]$")


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """Files stay readable. Go would take a bare `12e34`, as a digest may be, for a number."""
        if tag.endswith(":str") and ("\n" in value or _NUMBER_OR_BOOLEAN.match(value)):
            style = "|" if "\n" in value else "'"
        return super().represent_scalar(tag, value, style)


def to_yaml(document: Any) -> str:
    # Cloned, or YAML would write shared parts as aliases.
    return yaml.dump(clone(document), None, _Dumper, sort_keys=False, width=100)
