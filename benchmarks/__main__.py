"""python -m benchmarks [MEASURE ...]"""

import importlib
import pkgutil
from collections.abc import Callable
from statistics import median

import click

from benchmarks import alone, compare, controllers, http_clients, planning, report
from benchmarks.awaiting import awaiting
from benchmarks.capacity import capacity
from benchmarks.contenders import WIDGET_PEERS, contenders
from benchmarks.hot_spots import hot_spots
from benchmarks.large_cluster import large_cluster
from benchmarks.operators import UPSTREAM, operators, slow_writes
from benchmarks.options import BUILD, Options
from benchmarks.single_pod import single_pod
from benchmarks.stage import new_stage

OBJECTS = 1000
PEERS = [*WIDGET_PEERS, UPSTREAM]


def throughput(options: Options) -> str:
    chosen = contenders(options.peers)
    samples = compare.throughput(chosen, options.rounds(10), options.size(OBJECTS))
    report.plot(samples, BUILD / "throughput.png")
    return report.comparison(samples, "Widget")


def http_client(options: Options) -> str:
    return http_clients.measure(options.rounds())


def latency(options: Options) -> str:
    samples = compare.latency(contenders(options.peers))
    rows = ((name, *report.percentiles_ms(each)) for name, each in samples.items())
    return report.table(["Change to first write", "p50", "p99"], rows)


def scaling(options: Options) -> str:
    with new_stage() as stage:
        rates = alone.scaling(stage, options.rounds())
    rows = (
        (n, report.spread(each), f"{median(each) / median(rates[1]):.2f}")
        for n, each in rates.items()
    )
    return report.table(["Workers", "Reconciles per second", "Speed-up"], rows)


def size(options: Options) -> str:
    with new_stage() as stage:
        before, large, after = (alone.size(stage, n) for n in (OBJECTS, 10 * OBJECTS, OBJECTS))
    rows = [
        (count, *(f"{figure:.1f}" for figure in each[:3]), f"{each.redis_bytes_per_object:.0f}")
        for count, each in ((OBJECTS, before), (10 * OBJECTS, large), (OBJECTS, after))
    ]
    header = "Widgets", "Seconds", "Watcher MB", "Worker MB", "Redis bytes per cached object"
    p50, p99 = report.percentiles_ms(large.fresh_waits)
    fresh = f"{len(large.fresh_waits)} changes behind a resync of 10,000: p50 {p50}, p99 {p99}"
    return f"{report.table(header, rows)}\n{fresh}\n"


def recovery(options: Options) -> str:
    with new_stage() as stage:
        workers, watchers, relists = alone.recovery(stage, options.rounds())
    rows = (
        ("worker", report.spread(workers, 1)),
        (f"watcher, with {relists} relists", report.spread(watchers, 1)),
    )
    return report.table(["SIGKILL of", "Seconds until work resumes"], rows)


def idle(options: Options) -> str:
    with new_stage() as stage:
        percent = alone.idle_percent(stage)
    return f"Idle: {sum(percent.values()):.1f}% of a core ({report.by_role([percent], 2)})\n"


def plan(options: Options) -> str:
    rounds = options.rounds()
    with new_stage() as stage:
        times = {n: planning.before_and_after(stage, n, rounds) for n in (1, OBJECTS, 10 * OBJECTS)}
    rows = [(f"{n:,}", *(f"{each:.1f}" for each in seconds)) for n, seconds in times.items()]
    columns = zip(*times.values(), strict=True)
    ratios = (f"{(large - start) / (small - start):.1f}" for start, small, large in columns)
    header = "Widgets planned", "Seconds when new", "Seconds when converged"
    return report.table(header, [*rows, ("Ratio, without start-up", *ratios)])


MEASURES: dict[str, Callable[[Options], str]] = {
    measure.__name__.replace("_", "-"): measure
    for measure in (
        *(throughput, operators, slow_writes, latency, awaiting),
        *(large_cluster, capacity, hot_spots, http_client, single_pod),
        *(scaling, size, recovery, idle, plan),
    )
}
CONTROLLERS = [module.name for module in pkgutil.iter_modules(controllers.__path__)]


@click.command()
@click.option("--rounds", type=click.IntRange(min=1), help="Of a repeated measure. Best even.")
@click.option(
    "--shrink",
    type=click.IntRange(min=1),
    default=1,
    help="Divides the sizes, except in latency, scaling, size, recovery, idle and plan.",
)
@click.option(
    "--against",
    type=click.Choice([*PEERS, "nobody"]),
    multiple=True,
    default=PEERS,
    help="A contender to run beside Trimtab. Repeat it for more. The default is all.",
)
@click.argument("names", nargs=-1, type=click.Choice([*MEASURES, *CONTROLLERS]))
def main(rounds: int | None, shrink: int, against: tuple[str, ...], names: tuple[str, ...]) -> None:
    """Run the named measures, or all. Leave the machine otherwise idle."""
    BUILD.mkdir(exist_ok=True)
    for name in names or [*MEASURES, *CONTROLLERS]:
        if name in MEASURES:
            click.echo(MEASURES[name](Options(rounds, shrink, against)))
        else:
            click.echo(importlib.import_module(f"{controllers.__name__}.{name}").measure(shrink))


if __name__ == "__main__":
    main()
