"""The process in which a worker's CEL runs: a line of JSON in, and a line of JSON out.

The library counts iterations, but neither time nor memory, and `['a'].map(s, s + s)` doubles a
string with each repeat. So the kernel sets those bounds, and an expression that passes one ends
only a fork of this process.
"""

import json
import os
import resource
import signal
import sys
from typing import Any

from trimtab import JSON, parse_quantity
from trimtab.controllers.eno.portable.grammar import COMPARE_QUANTITIES, compiled

MAX_CPU_SECONDS = 0.5
MAX_MEMORY_BYTES = 256 << 20
MAX_RESULT_BYTES = 2 << 20
_FAILED = "null"


def serve() -> None:
    """Until stdin ends."""
    compiled("true")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while fork := os.fork():
        if os.waitpid(fork, 0)[1] == 0:
            return
        print(_FAILED, flush=True)
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    for line in sys.stdin.buffer:
        expression, variables = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_SECONDS)
        answer = _answer(expression, variables)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(answer if len(answer) <= MAX_RESULT_BYTES else _FAILED, flush=True)


def _answer(expression: str, variables: JSON) -> str:
    from cel_expr_python import cel

    texts = [cel.Type.STRING, cel.Type.STRING]
    compare = cel.Function(COMPARE_QUANTITIES, texts, False, _compare, cel.Type.INT)
    try:
        value: Any = compiled(expression).eval(data=variables, functions=[compare])
        if value.type() == cel.Type.ERROR:
            return _FAILED
        return json.dumps(value.plain_value(), allow_nan=False)
    except (RuntimeError, ValueError, TypeError):
        return _FAILED


def _compare(left: str, right: str) -> int:
    first, second = parse_quantity(left), parse_quantity(right)
    if first is None or second is None:
        raise ValueError("not a quantity")
    return (first > second) - (first < second)
