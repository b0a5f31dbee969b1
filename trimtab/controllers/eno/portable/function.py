"""Runs a synthesizer as a KRM function: a ResourceList in, and a ResourceList out."""

import json
import math
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, islice, takewhile
from typing import IO, Any, NamedTuple

from .keys import JSON
from .manifests import compact, faults_of, shape_fault

MAX_OUTPUT_BYTES = 32 << 20
MAX_RESULTS_BYTES = 64 << 10
"""A Composition's status holds the results of three syntheses."""
MAX_MESSAGE_LENGTH = 4096
MAX_TAGS, MAX_TAG_LENGTH = 10, 256

_INVALID_JSON = "the synthesizer process wrote invalid json to stdout"


class Output(NamedTuple):
    items: Sequence[JSON]
    results: Sequence[JSON]

    @property
    def error(self) -> str | None:
        errors = (each for each in self.results if each.get("severity") == "error")
        return next((each.get("message", "") for each in errors), None)

    @classmethod
    def failure(cls, why: str) -> "Output":
        return cls([], [{"severity": "error", "message": f"Synthesizer error: {why}"}])


class _Failure(Exception):
    pass


def resource_list(inputs: Sequence[JSON], optional_keys: Sequence[str]) -> JSON:
    return {
        "apiVersion": "config.kubernetes.io/v1",
        "kind": "ResourceList",
        "items": inputs or None,
        "functionConfig": {"apiVersion": "v1", "kind": "ConfigMap", "optionalRefs": optional_keys},
    }


def run_function(command: Sequence[str], given: JSON, environment: Mapping[str, str]) -> Output:
    """Whatever goes wrong becomes an error result."""
    try:
        return _parsed(_run(command, compact(given).encode() + b"\n", environment))
    except _Failure as failure:
        return Output.failure(str(failure)[:MAX_MESSAGE_LENGTH])


def _run(command: Sequence[str], given: bytes, environment: Mapping[str, str]) -> bytes:
    process = _start(command, environment)
    assert process.stdout
    threading.Thread(target=_feed, args=(process.stdin, given), daemon=True).start()
    with process.stdout:
        printed = process.stdout.read(MAX_OUTPUT_BYTES + 1)
    if len(printed) > MAX_OUTPUT_BYTES:
        process.kill()
        process.wait()
        raise _Failure(f"the synthesizer wrote more than {MAX_OUTPUT_BYTES >> 20} MiB to stdout")
    if status := process.wait():
        how = f"exit status {status}" if status > 0 else f"signal {-status}"
        raise _Failure(f"{how} (see synthesis pod logs for more details)")
    return printed


def _start(command: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    pipe, program = subprocess.PIPE, json.dumps(command[0])
    try:
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
    except FileNotFoundError:
        raise _Failure(
            f"exec: {program}: executable file not found in $PATH "
            "(likely a mismatch between the Synthesizer object and container image)"
        ) from None
    except (OSError, ValueError) as error:
        raise _Failure(f"exec: {program}: {getattr(error, 'strerror', error)}") from None


def _feed(stdin: IO[bytes], given: bytes) -> None:
    with suppress(BrokenPipeError), stdin:
        stdin.write(given)


def _parsed(printed: bytes) -> Output:
    try:
        text = printed.decode(errors="replace")
        document = json.loads(text, parse_int=_whole, parse_float=_real, parse_constant=_real)
        items, results = document.get("items") or [], document.get("results") or []
        compact(document).encode()  # Half of a surrogate pair can be escaped, but not stored.
        output = Output(items, _that_fit([_result(each) for each in results]))
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        raise _Failure(_INVALID_JSON) from None
    if not isinstance(items, list):
        raise _Failure(_INVALID_JSON)
    if output.error is None:
        _check(items)
    return output


def _check(items: Sequence[Any]) -> None:
    for position, item in enumerate(items):
        for fault in faults_of(item):
            name = "" if shape_fault(item) else f" ({item['kind']} {item['metadata']['name']})"
            raise _Failure(f"items[{position}]{name} is invalid: {fault}")


def _that_fit(results: Sequence[JSON]) -> list[JSON]:
    """In their own order. Errors are the last to be dropped."""
    ranked = sorted(range(len(results)), key=lambda n: results[n].get("severity") != "error")
    sizes = accumulate(len(compact(results[n]).encode()) for n in ranked)
    fitting = sum(1 for _ in takewhile(lambda size: size <= MAX_RESULTS_BYTES, sizes))
    return [results[n] for n in sorted(ranked[:fitting])]


def _result(given: JSON) -> JSON:
    pairs = islice((given.get("tags") or {}).items(), MAX_TAGS)
    tags = {name[:MAX_TAG_LENGTH]: str(value)[:MAX_TAG_LENGTH] for name, value in pairs}
    texts = {
        name: str(given.get(name) or "")[:MAX_MESSAGE_LENGTH] for name in ("message", "severity")
    }
    return {name: value for name, value in {**texts, "tags": tags}.items() if value}


def _whole(text: str) -> int | float:
    number = int(text)
    return number if -(2**63) <= number < 2**63 else _real(text)


def _real(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("JSON has only finite numbers")
    return number
