"""Notice a mistyped `TRIMTAB_*` variable, which would otherwise be ignored in silence."""

import difflib
from collections.abc import Iterable, Iterator

from trimtab.config.options import Options
from trimtab.config.schema import Config, Section
from trimtab.kube.kubeconfig import CONTEXT_VARIABLE


def near_misses(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each with the nearest right one. No error: Kubernetes sets such names for our Services."""
    known = [*Options().to_environment(), CONTEXT_VARIABLE]
    for key, field in Config.model_fields.items():
        inner = type(field.default).model_fields if isinstance(field.default, Section) else ()
        known += (f"TRIMTAB_{name}".upper() for name in (key, *(f"{key}__{k}" for k in inner)))
    for name in names:
        if name.startswith("TRIMTAB_") and name.upper() not in known:
            for nearest in difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.9):
                yield name, nearest
