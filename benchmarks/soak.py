"""python -m benchmarks.soak: steady churn, under which nothing may grow."""

import itertools
import time
from collections import defaultdict
from statistics import median

import click

from benchmarks import report
from benchmarks.fleets import start_serving
from benchmarks.meters import resident_mb
from benchmarks.stage import new_stage
from benchmarks.widgets import Widget
from trimtab.testing import Fleet

POPULATION = 200
SAMPLE_SECONDS = 5
ALLOWED_GROWTH = 0.03


def sample(fleet: Fleet) -> dict[str, float]:
    redis = fleet.store.redis
    return {
        **{f"{each.log.stem}, MB": resident_mb(each) for each in fleet.roles.processes},
        "Redis keys": redis.dbsize(),
        "Redis, MB": redis.info("memory")["used_memory"] / 1e6,
    }


@click.command()
@click.option("--minutes", type=float, default=30)
@click.option("--rate", type=float, default=2, help="Widgets replaced, and changed, per second.")
def main(minutes: float, rate: float) -> None:
    """Compares the second quarter of the run, once it is warm, with the last."""
    series: dict[str, list[float]] = defaultdict(list)
    with new_stage() as stage:
        scene = stage.populate(POPULATION)
        with scene.fleet(resync_every="1m", collect_every="1m") as fleet:
            start_serving(fleet, "worker", "worker", "beat")
            began = next_sample = time.monotonic()
            for oldest in itertools.count():
                scene.cluster.delete(Widget, f"w{oldest}")
                scene.create(f"w{oldest + POPULATION}")
                scene.cluster.patch(Widget, f"w{oldest + POPULATION // 2}", {"spec": {"value": 2}})
                if time.monotonic() >= next_sample:
                    next_sample += SAMPLE_SECONDS
                    for name, value in sample(fleet).items():
                        series[name].append(value)
                if time.monotonic() > began + 60 * minutes:
                    break
                time.sleep(max(began + oldest / rate - time.monotonic(), 0))
            reconciles = sum(fleet.maintenance.results().values())
            click.echo(f"{oldest} Widgets replaced; {reconciles} reconciles\n")

    quarter = len(series["Redis keys"]) // 4
    levels = {
        n: (median(v[quarter : 2 * quarter]), median(v[-quarter:])) for n, v in series.items()
    }
    rows = ((n, f"{a:.1f}", f"{b:.1f}", f"{b / a - 1:+.1%}") for n, (a, b) in levels.items())
    click.echo(report.table(["", "Second quarter", "Last quarter", "Change"], rows))
    if grown := [name for name, (a, b) in levels.items() if b > a * (1 + ALLOWED_GROWTH)]:
        raise SystemExit(f"not flat: {'; '.join(grown)}")


if __name__ == "__main__":
    main()
