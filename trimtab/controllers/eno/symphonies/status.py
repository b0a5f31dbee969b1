"""A Symphony's status, from its Compositions. All pure."""

from datetime import datetime

from trimtab.controllers.eno.models import Composition, Symphony, SymphonyStatus, Synthesis
from trimtab.controllers.eno.variations import Members, variations_of


def status_of(symphony: Symphony, members: Members) -> SymphonyStatus:
    required = [name for name, each in variations_of(symphony).items() if not each.optional]
    syntheses = [_up_to_date(members.get(name)) for name in required]

    def latest(field: str) -> datetime | None:
        times: list[datetime] = [time for each in syntheses if (time := getattr(each, field, None))]
        return max(times) if times and len(times) == len(syntheses) else None

    return SymphonyStatus(
        observed_generation=symphony.generation,
        synthesized=latest("synthesized"),
        reconciled=latest("reconciled"),
        ready=latest("ready"),
    )


def _up_to_date(member: Composition | None) -> Synthesis | None:
    if member is None or member.terminating or member.current is None:
        return None
    is_behind = member.current.observed_composition_generation != member.generation
    return None if is_behind else member.current
