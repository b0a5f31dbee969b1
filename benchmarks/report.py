"""Tables in Markdown, and the plot."""

from collections.abc import Iterable, Mapping, Sequence
from math import exp, log, sqrt
from pathlib import Path
from statistics import fmean, median, quantiles, stdev

from benchmarks.compare import Sample
from benchmarks.contenders import TRIMTAB

_STUDENT_95 = 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14
"""Two-sided, by degrees of freedom. Past its end, the last errs on the wide side."""


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines) + "\n"


def spread(values: Sequence[float], digits: int = 0) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def percentiles_ms(seconds: Sequence[float]) -> tuple[str, str]:
    cuts = quantiles(seconds, n=100, method="inclusive")
    return f"{1000 * cuts[49]:.1f} ms", f"{1000 * cuts[98]:.1f} ms"


def by_role(samples: Sequence[Mapping[str, float]], digits: int) -> str:
    return ", ".join(f"{role} {median(s[role] for s in samples):.{digits}f}" for role in samples[0])


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """The geometric mean of each round's ratio, with its 95% confidence interval."""
    logs = [log(a / b) for a, b in zip(ours, theirs, strict=True)]
    mean = fmean(logs)
    if len(logs) == 1:
        return f"{exp(mean):.2f}"
    margin = _STUDENT_95[: len(logs) - 1][-1] * stdev(logs) / sqrt(len(logs))
    return f"{exp(mean):.2f} ({exp(mean - margin):.2f} to {exp(mean + margin):.2f})"


def comparison(samples: Mapping[str, Sequence[Sample]], noun: str) -> str:
    def rates(name: str) -> list[float]:
        return [run.objects_per_second for run in samples[name]]

    def cpu(name: str) -> list[float]:
        return [sum(run.cpu_ms_per_object.values()) for run in samples[name]]

    def row(name: str, runs: Sequence[Sample]) -> list[str]:
        reconciles = [run.reconciles_per_object for run in runs if run.reconciles_per_object]
        is_peer = name != TRIMTAB
        return [
            name,
            spread(rates(name), 1),
            ratio(rates(TRIMTAB), rates(name)) if is_peer else "",
            by_role([run.cpu_ms_per_object for run in runs], 2),
            ratio(cpu(TRIMTAB), cpu(name)) if is_peer and all(cpu(name)) else "",
            f"{median(run.plane_cpu_ms_per_object for run in runs):.1f}",
            f"{median(run.writes_per_object for run in runs):.2f}",
            f"{median(run.median_write_ms for run in runs):.0f}",
            f"{median(reconciles):.2f}" if reconciles else "",
            by_role([run.resident_mb for run in runs], 0),
        ]

    ours = samples[TRIMTAB]
    header = (
        f"{ours[0].objects:,} {noun}s, {len(ours)} rounds",
        "Per second (range)",
        "Trimtab's rate against it (95%)",
        "CPU ms",
        "Trimtab's CPU against it (95%)",
        "Control plane's CPU ms",
        "Writes",
        "Median write, ms",
        "Reconciles",
        "Resident MB",
    )
    commands = spread([run.redis.commands / run.objects for run in ours if run.redis])
    scripts = spread([run.redis.scripts / run.objects for run in ours if run.redis], 2)
    rows = table(header, (row(name, runs) for name, runs in samples.items()))
    return f"{rows}\nRedis, per {noun}: {commands} commands, {scripts} scripts\n"


def plot(samples: Mapping[str, Sequence[Sample]], path: Path) -> None:
    from matplotlib.figure import Figure

    rates = {name: [run.objects_per_second for run in runs] for name, runs in samples.items()}
    names = sorted(rates, key=lambda name: median(rates[name]))
    figure = Figure(figsize=(7, 2.6), layout="constrained")
    axes = figure.subplots()
    colours = ["#1f6feb" if name == TRIMTAB else "#afb8c1" for name in names]
    axes.barh(names, [median(rates[name]) for name in names], color=colours, height=0.6)
    for name in names:
        axes.plot(rates[name], [name] * len(rates[name]), "k.", markersize=4)
    axes.set_xlabel("Objects converged per second: the median, and each run")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
