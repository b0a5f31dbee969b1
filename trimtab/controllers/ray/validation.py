"""Whether an object is ours to serve, and if not, what its owner is told."""

import re
from collections.abc import Iterable, Iterator

from trimtab import Fault, Invalid, Reader, Resource, TerminalError, is_dns_label
from trimtab.controllers.ray import keys
from trimtab.controllers.ray.models import RayCluster, RayJob, RayService
from trimtab.controllers.ray.settings import RaySettings

# Room is left for the suffixes of Services, and of a job's or a service's clusters.
_LONGEST_NAME = {"RayCluster": 53, "RayJob": 47, "RayService": 47}


def is_ours(obj: RayCluster | RayJob | RayService) -> bool:
    return obj.spec.managed_by in (None, keys.OPERATOR)


def name_faults(obj: Resource) -> Iterator[Fault]:
    longest = _LONGEST_NAME[obj.kind.name]
    if len(obj.name) > longest:
        yield Fault("metadata.name", f"must be at most {longest} characters")
    elif not (is_dns_label(obj.name) and re.match("[a-z]", obj.name)):
        problem = "must be lower-case letters, digits and hyphens, and start with a letter"
        yield Fault("metadata.name", problem)


def rejection(obj: Resource, spec_faults: Iterable[Fault]) -> TerminalError | None:
    subject = f"{obj.kind.name} {obj.key}"
    for part, faults in (("Metadata", name_faults(obj)), ("Spec", spec_faults)):
        if listed := "; ".join(map(str, faults)):
            reason = f"Invalid{obj.kind.name}{part}"
            return TerminalError(f"{subject} is invalid: {listed}", reason=reason)
    return None


def refuse_bad_names(
    obj: RayCluster | RayJob | RayService, reader: Reader, others: Iterable[Fault] = ()
) -> None:
    """An object that predates the hooks must still be able to lose its finalizers."""
    applies = reader.settings(RaySettings).refuses_bad_names and not obj.terminating
    if applies and (faults := [*name_faults(obj), *others]):
        raise Invalid(faults)
