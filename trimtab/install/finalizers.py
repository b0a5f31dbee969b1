"""Objects that cannot finish being deleted unless some controller removes its finalizer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from trimtab.errors import ApiError, NotFound
from trimtab.install.uninstall import Part
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key, Kind
from trimtab.spec.declarations import Declaration


def report_finalizers(
    api: Api, controllers: Sequence[Declaration], deployed: Collection[str]
) -> Iterator[str]:
    if lines := list(_held_objects(api, controllers)):
        yield "Deleting these will wait until a controller, or you, removes their finalizers:"
        yield from (f"  {line}" for line in lines)
    elif controllers:
        yield f"No object has a finalizer of {', '.join(each.name for each in controllers)}."
    for name in sorted({*deployed} - {each.name for each in controllers}):
        yield f"The finalizers of {name} are not known here; give its code with --load."


def finalizers_of(controllers: Iterable[Declaration]) -> dict[Kind, set[str]]:
    ours: dict[Kind, set[str]] = defaultdict(set)
    for controller in controllers:
        for part in controller.with_parts:
            if finalizer := part.finalizer:
                ours[part.primary.kind] |= {finalizer.name, *finalizer.replaces}
            for model, name in part.manual_finalizers.items():
                ours[model.kind].add(name)
    return ours


def _held_objects(api: Api, controllers: Iterable[Declaration]) -> Iterator[str]:
    """A line for each, in every namespace, and one for each kind that cannot be listed."""
    for kind, names in finalizers_of(controllers).items():
        try:
            yield from _held(api, kind, names)
        except NotFound:
            continue  # Its CRD is not installed.
        except ApiError as error:
            yield f"{kind.resource} could not be checked ({error.summary})"


def _held(api: Api, kind: Kind, names: set[str]) -> Iterator[str]:
    for page in api.pages(kind, metadata_only=True):
        for body in page.items:
            if carried := sorted(names.intersection(body["metadata"].get("finalizers") or [])):
                waiting = " (being deleted)" if "deletionTimestamp" in body["metadata"] else ""
                yield f"{Part(kind, Key.of(body))}: {', '.join(carried)}{waiting}"
