"""What processes and Redis have spent."""

import re
import threading
import time
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import psutil
import redis

from trimtab.sandbox.processes import Process

ByRole = Mapping[str, Sequence[Process]]

QUIET_WINDOW = 0.25
QUIET_SHARE = 0.1
"""Of a core. Processes that use less over a window are taken to have nothing to do."""
TRACE_SECONDS = 0.005
_SCRIPT_COMMANDS = ("cmdstat_eval", "cmdstat_fcall")


def resident_mb(process: Process) -> float:
    return float(psutil.Process(process.pid).memory_info().rss / 1e6)


def peak_mb(process: Process) -> float:
    """The most that has been resident since it started."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(kibibytes) * 1024 / 1e6


def cpu_seconds(processes: Sequence[Process]) -> float:
    """From the clocks that clock_getcpuclockid(3) names, because /proc counts in steps of 10 ms."""
    return sum(time.clock_gettime(~each.pid << 3 | 2) for each in processes)


def cpu_by_role(roles: ByRole, since: Mapping[str, float] | None = None) -> dict[str, float]:
    return {r: cpu_seconds(each) - (since[r] if since else 0) for r, each in roles.items()}


def await_quiet(roles: ByRole, share: float = QUIET_SHARE, timeout: float = 300) -> None:
    """Asks the processes nothing, so it adds nothing to what they spend."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        before = cpu_by_role(roles)
        time.sleep(QUIET_WINDOW)
        if sum(cpu_by_role(roles, before).values()) < share * QUIET_WINDOW:
            return
    raise TimeoutError(f"{', '.join(roles)}: still busy after {timeout:.0f} s")


class CpuTrace:
    """Samples CPU during a start-up, whose end the audit log tells only afterwards."""

    def __init__(self, roles: ByRole) -> None:
        self._roles = roles
        self._samples = [(time.time(), cpu_by_role(roles))]
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._sample, daemon=True)

    def _sample(self) -> None:
        while not self._stopped.wait(TRACE_SECONDS):
            self._samples.append((time.time(), cpu_by_role(self._roles)))

    def at(self, moment: float) -> dict[str, float]:
        """The last sample before it."""
        index = bisect_right(self._samples, moment, key=lambda sample: sample[0])
        return self._samples[max(index - 1, 0)][1]

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()


class RedisUse(NamedTuple):
    commands: int
    """With those that scripts call."""
    scripts: int
    bytes_sent: int


class RedisMeter:
    """Counts from when it is made, and leaves out its own commands."""

    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        client.config_resetstat()
        self._own = 1

    def read(self) -> RedisUse:
        info = self._client.info("commandstats", "stats")
        calls = {name: each["calls"] for name, each in info.items() if name.startswith("cmdstat_")}
        scripts = sum(count for name, count in calls.items() if name.startswith(_SCRIPT_COMMANDS))
        use = RedisUse(sum(calls.values()) - self._own, scripts, info["total_net_output_bytes"])
        self._own += 1
        return use


class SlowLog:
    """The longest script or command since it was made, if any took a millisecond."""

    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._microseconds = 0
        client.config_set("slowlog-log-slower-than", 1000)
        client.config_set("slowlog-max-len", 100_000)
        client.slowlog_reset()

    def longest_ms(self) -> float:
        """Empties the log. Call it often where Redis's memory is measured, since that holds it."""
        with self._client.pipeline() as together:
            together.slowlog_get(-1)
            together.slowlog_reset()
            entries, _ = together.execute()
        self._microseconds = max([self._microseconds, *(each["duration"] for each in entries)])
        return self._microseconds / 1000
