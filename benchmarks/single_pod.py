"""The memory of everything that a single pod runs, for a small controller with a hook."""

from collections.abc import Sequence

import psutil

from benchmarks import checked_widgets, report
from benchmarks.options import Options
from benchmarks.stage import new_stage
from benchmarks.widgets import Widget

OBJECTS = 1000
CHANGES = 5000
"""Enough to fill Flower's list of tasks."""
TURNS = 4


def single_pod(options: Options) -> str:
    count, changes = options.size(OBJECTS), options.size(CHANGES)
    with new_stage() as stage:
        scene = stage.new_scene()
        with scene.fleet(checked_widgets) as fleet:
            fleet.install()
            (started,) = fleet.start("standalone")
            roles = psutil.Process(started.pid)
            processes = [roles, *roles.children(), psutil.Process(fleet.redis.process.pid)]
            fleet.await_idle("widget")
            rows = [("No objects", *_megabytes(processes))]
            scene.populate(count)
            scene.await_statuses(count)
            fleet.await_idle("widget")
            rows.append((f"{count:,} Widgets", *_megabytes(processes)))
            for turn in range(1, TURNS + 1):
                for number in range(changes):
                    value = turn * changes + number
                    scene.cluster.patch(Widget, f"w{number % count}", {"spec": {"value": value}})
                fleet.await_idle("widget")
                rows.append((f"After {turn * changes:,} changes", *_megabytes(processes)))
    header = "Single pod", "Other roles MB", "Worker", "Redis", "Sum", "Shared pages counted once"
    return report.table(header, rows)


def _megabytes(processes: Sequence[psutil.Process]) -> list[str]:
    used = [each.memory_full_info() for each in processes]
    resident = [each.rss for each in used]
    # The two Python processes map the same libraries.
    once = sum(each.uss for each in used) + max(each.rss - each.uss for each in used)
    return [f"{each / 1e6:.0f}" for each in (*resident, sum(resident), once)]
