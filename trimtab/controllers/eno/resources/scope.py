"""Which resources are ours to apply. The others are left to another reconciler."""

import hashlib
from collections.abc import Sequence

from trimtab import Context, labels_match
from trimtab.controllers.eno import metrics
from trimtab.controllers.eno.models import Composition, ResourceSlice
from trimtab.controllers.eno.portable.manifests import compact
from trimtab.controllers.eno.resources.entries import Entry
from trimtab.controllers.eno.resources.expressions import evaluate, metadata_of
from trimtab.controllers.eno.resources.timers import KEPT_SECONDS
from trimtab.controllers.eno.settings import EnoSettings


def is_selected(composition: Composition, settings: EnoSettings) -> bool:
    is_in_namespace = settings.composition_namespace in ("", composition.namespace)
    return is_in_namespace and labels_match(settings.composition_label_selector, composition.labels)


def filtered(
    entries: Sequence[Entry], resource_slice: ResourceSlice, composition: Composition, ctx: Context
) -> Sequence[Entry]:
    """A slice may hold thousands, so the answer is kept until the filter could give another."""
    expression = ctx.settings(EnoSettings).resource_filter
    if not expression:
        return entries
    occasion = hashlib.sha256(compact([expression, metadata_of(composition)]).encode()).hexdigest()
    name = f"filtered/{resource_slice.uid}"
    kept = ctx.shared(name)
    if not kept or kept["occasion"] != occasion:
        passing = [n for n, e in enumerate(entries) if _passes(expression, e, composition, ctx)]
        kept = {"occasion": occasion, "passing": passing}
        ctx.share(name, kept, seconds=KEPT_SECONDS)
    return [entries[position] for position in kept["passing"]]


def _passes(expression: str, entry: Entry, composition: Composition, ctx: Context) -> bool:
    answer = evaluate(expression, entry.item, composition)
    if not isinstance(answer, bool):
        ctx.log.warning("resource_filter gave no boolean", resource=entry.description)
        ctx.count(metrics.FILTER_ERRORS)
    return answer is True
