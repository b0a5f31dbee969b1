"""Evaluates CEL, in a process beside the worker that is started when it is first needed."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any

from trimtab import JSON, TrimtabError
from trimtab.controllers.eno.models import Composition

_PROGRAM = f"from {__package__}.evaluator import serve; serve()"


def evaluate(
    expression: str, live: JSON | None, composition: Composition, *, managed: bool = False
) -> Any:
    """The value, or `None` if the expression fails. Its error may quote a Secret, so it is lost."""
    metadata = metadata_of(composition)
    data = {"self": live or {}, "composition": {"metadata": metadata}, "pathManagedByEno": managed}
    return json.loads(_evaluator.ask(json.dumps([expression, data]).encode() + b"\n"))


def metadata_of(composition: Composition) -> JSON:
    """All that an expression sees of it."""
    return {
        "name": composition.name,
        "namespace": composition.namespace,
        "labels": composition.labels,
        "annotations": composition.annotations,
        "deletionTimestamp": composition.metadata.get("deletionTimestamp"),
    }


class _Evaluator:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, question: bytes) -> bytes:
        with self._lock:
            process = self._process = self._process or _start()
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(question)
                process.stdin.flush()
                if answer := process.stdout.readline():
                    return answer
            self._process = None
            process.communicate()
        raise TrimtabError(f"the CEL evaluator ended with status {process.returncode}")


def _start() -> subprocess.Popen[bytes]:
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-c", _PROGRAM]
    # In a session of its own, so that Ctrl-C leaves it to serve a worker that is draining.
    return subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True
    )


_evaluator = _Evaluator()
