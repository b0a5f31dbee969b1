"""The metrics of limits on outside calls. A key is no label, since tenants may choose it."""

from collections.abc import Iterator, Mapping, Sequence

from prometheus_client.core import Metric

from trimtab.metrics.families import counter, gauge
from trimtab.spec.controller import ControllerSpec
from trimtab.store import limit_status
from trimtab.store.client import Store

_LABELS = ["controller", "limit"]


def limit_metrics(
    store: Store, led: Sequence[ControllerSpec], sums: Mapping[str, int]
) -> Iterator[Metric]:
    series = [(spec.name, name) for spec in led for name in spec.limits]
    if not series:
        return
    now = limit_status.limits(store, {name for _, name in series})
    waiting = (([*each], now.waiting.get(each, 0)) for each in series)
    yield gauge("trimtab_limit_waiting", "Objects in line for a limit", _LABELS, waiting)
    in_use = (([*each], now.in_use.get(each[1], 0)) for each in series)
    help = "Calls under way, by all controllers that share the limit"
    yield gauge("trimtab_limit_in_use", help, _LABELS, in_use)
    for name, help in (
        ("limit_calls", "Calls that a limit let through"),
        ("limit_hold_offs", "Times that a call held the fleet off"),
    ):
        counts = (([*each], sums.get(" ".join([name, *each]), 0)) for each in series)
        yield counter(f"trimtab_{name}", help, _LABELS, counts)
