"""Tables in Markdown, and the plot."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median, quantiles

from benchmarks.compare import Sample
from benchmarks.contenders import TRIMTAB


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


def throughput_table(samples: Mapping[str, Sequence[Sample]]) -> str:
    def row(name: str, runs: Sequence[Sample]) -> list[str]:
        rates = [run.objects_per_second for run in runs]
        ratios = [
            ours.objects_per_second / rate
            for ours, rate in zip(samples[TRIMTAB], rates, strict=True)
        ]
        reconciles = [run.reconciles_per_object for run in runs if run.reconciles_per_object]
        return [
            name,
            spread(rates),
            "" if name == TRIMTAB else spread(ratios, 2),
            f"{median(run.writes_per_object for run in runs):.2f}",
            f"{median(reconciles):.2f}" if reconciles else "",
            by_role([run.cpu_ms_per_object for run in runs], 1),
            by_role([run.resident_mb for run in runs], 0),
        ]

    header = (
        "",
        "Objects per second",
        "Trimtab's ratio",
        "Writes",
        "Reconciles",
        "CPU ms",
        "Resident MB",
    )
    return table(header, (row(name, runs) for name, runs in samples.items()))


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
