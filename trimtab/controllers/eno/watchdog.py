"""Reports Compositions that are stuck."""

from collections.abc import Iterator
from datetime import UTC, datetime

from trimtab import Context, Reader
from trimtab.controllers.eno.controller import compositions
from trimtab.controllers.eno.models import Composition
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.status import is_stuck

MOST_NAMED = 20


@compositions.sweep(every=60)
def watchdog(ctx: Context) -> None:
    if stuck := [str(each.key) for each, is_overdue in with_stuck_state(ctx) if is_overdue]:
        ctx.log.warning("Compositions are stuck", count=len(stuck), some=stuck[:MOST_NAMED])


def with_stuck_state(reader: Reader) -> Iterator[tuple[Composition, bool]]:
    threshold, now = reader.settings(EnoSettings).watchdog_threshold, datetime.now(UTC)
    for each in reader.list(Composition, namespace=""):
        yield each, is_stuck(each, threshold, now)
