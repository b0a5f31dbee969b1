"""Tells which annotations of a Secret may hold a copy of its data. Pure.

A watcher never has the data to compare with, so this goes by an annotation's name and shape.
"""

import re

_NAME = re.compile(
    # kubectl, kopf, Metacontroller and others keep the object as they last saw it.
    r"last-(applied|handled)"
    r"|^kapp\.k14s\.io/original"
    r"|^objectset\.rio\.cattle\.io/applied$"
    # The command line, `--from-literal` included.
    r"|^kubernetes\.io/change-cause$"
    r"|^openshift\.io/token-secret\.value$"
)
_VALUE = re.compile(
    # A manifest in JSON, perhaps within a JSON string, or in YAML.
    r'"(data|stringData)\\*"\s*:|^[ \t]*(data|stringData):'
    # In base64, JSON (as in a token), gzip and zip begin so.
    r"|\A(eyJ|H4sI|UEsDB)",
    re.MULTILINE,
)


def may_copy_data(name: str, value: str) -> bool:
    return bool(_NAME.search(name) or _VALUE.search(value))
