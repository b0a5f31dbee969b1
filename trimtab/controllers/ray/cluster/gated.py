"""What is wrong with the parts of a cluster's spec that are behind gates. All pure."""

from collections.abc import Callable, Iterator

from trimtab import Fault
from trimtab.controllers.ray.cluster import network_policies
from trimtab.controllers.ray.models.cluster import ClusterSpec
from trimtab.controllers.ray.models.lenient import Lenient
from trimtab.controllers.ray.pods import collector, gcs_storage, tls
from trimtab.controllers.ray.settings import Gate, RaySettings

_Check = Callable[[ClusterSpec, str], Iterator[Fault]]
_STORAGE = "gcsFaultToleranceOptions.storage"


def faults(spec: ClusterSpec, path: str, settings: RaySettings) -> Iterator[Fault]:
    features: list[tuple[str, Lenient | None, Gate, _Check]] = [
        ("networkPolicy", spec.network_policy, Gate.NETWORK_POLICY, network_policies.faults),
        ("tlsOptions", spec.tls_options, Gate.MTLS, tls.faults),
        (
            "historyServerOptions",
            spec.history_server_options,
            Gate.HISTORY_SERVER,
            collector.faults,
        ),
        (_STORAGE, spec.embedded_storage, Gate.EMBEDDED_STORAGE, gcs_storage.faults),
    ]
    for field, options, gate, check in features:
        if options is None:
            continue
        if settings.has(gate):
            yield from options.misfits(f"{path}.{field}") or check(spec, path)
        else:
            chosen_by = "gcsFaultToleranceOptions.backend" if field == _STORAGE else field
            yield _needs(gate, f"{path}.{chosen_by}")
    for position, group in enumerate(spec.worker_group_specs):
        if group.suspend and not settings.has(Gate.DELETION_POLICY):
            yield _needs(Gate.DELETION_POLICY, f"{path}.workerGroupSpecs[{position}].suspend")


def _needs(gate: Gate, field: str) -> Fault:
    return Fault(field, f"needs the feature gate {gate}, which is off")
