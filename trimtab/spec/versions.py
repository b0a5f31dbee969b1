"""The versions of one kind, and how an object gets from one to another."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from trimtab.errors import ConfigError, Invalid, TrimtabError
from trimtab.kube.codec import JSON, clone, decode, encode
from trimtab.kube.crd import check_paths, version_schema
from trimtab.kube.fields import value_at, with_value
from trimtab.kube.models import Resource
from trimtab.kube.objects import as_json
from trimtab.kube.structural.narrowing import narrowings
from trimtab.kube.structural.nodes import as_served, node_at
from trimtab.spec.declarations import Conversion, Declaration

KEPT = "trimtab/kept-from-"
"""With a version's name, the annotation that holds its fields while the object is in another."""
_SHOWN_FIELDS = 5


class ConversionFailed(TrimtabError):
    """A conversion function raised, or did not return an object."""


class Versions:
    """The first model is the stored one. Every conversion goes from it or to it."""

    def __init__(self) -> None:
        self.models: list[type[Resource]] = []
        self.conversions: dict[tuple[str, str], Conversion] = {}
        self.controller = ""
        """The one that has the conversions, if there are any."""

    @property
    def stored(self) -> type[Resource]:
        return self.models[0]

    def model_of(self, api_version: str) -> type[Resource]:
        for model in self.models:
            if model.kind.api_version == api_version:
                return model
        raise ConversionFailed(f"this server knows no {self.stored.kind.name} in {api_version}")

    def convert(self, body: JSON, target: type[Resource]) -> JSON:
        """Raises `ConversionFailed`, whose cause is what the function raised."""
        source = self.model_of(body.get("apiVersion", ""))
        if source is target:
            return body
        if self.stored not in (source, target):
            body = as_served(self.convert(body, self.stored), version_schema(self.stored))
            source = self.stored
        there, back = _between(source, target), _between(target, source)
        if there not in self.conversions:
            return body | {"apiVersion": target.kind.api_version}
        try:
            return _converted(body, self.conversions[there], self.conversions[back].keep)
        except Exception as error:
            why = str(error) if isinstance(error, Invalid) else f"{type(error).__name__}: {error}"
            raise ConversionFailed(
                f"cannot be converted from {there[0]} to {there[1]}: {why}"
            ) from error

    def check(self) -> None:
        for model in self.models:
            check_paths(model)
        for pair, conversion in self.conversions.items():
            self._check_conversion(pair, conversion)
        for other in self.models[1:]:
            if _between(self.stored, other) not in self.conversions:
                _refuse_differences(self.stored, other)

    def _check_conversion(self, pair: tuple[str, str], conversion: Conversion) -> None:
        name, stored = self.stored.kind.name, self.stored.kind.version
        what = f"{name}: the conversion from {pair[0]} to {pair[1]}"
        if stored not in pair:
            raise ConfigError(f"{what} would never run; convert each to and from {stored}")
        if (pair[1], pair[0]) not in self.conversions:
            raise ConfigError(f"{what} needs one from {pair[1]} to {pair[0]} beside it")
        for path in conversion.keep:
            is_head = path in ("apiVersion", "kind", "metadata")
            if is_head or node_at(version_schema(conversion.source), path) is None:
                raise ConfigError(
                    f"{what} keeps {path}, which is no field of {pair[0]}; give a path such as "
                    "spec.backup, spelt as in JSON, that does not lead into a list or a map"
                )


def versions_in(controllers: Iterable[Declaration]) -> dict[str, Versions]:
    """By the name of each CRD. Raises `ConfigError` for versions that could lose data."""
    found: dict[str, Versions] = {}
    for controller in controllers:
        for model in controller.defines:
            versions = found.setdefault(model.kind.resource, Versions())
            if all(other.kind != model.kind for other in versions.models):
                versions.models.append(model)
        for each in controller.conversions:
            versions = found[each.source.kind.resource]
            if versions.controller not in ("", controller.name):
                raise ConfigError(
                    f"controllers {versions.controller} and {controller.name} both convert "
                    f"{each.source.kind.name}; leave that to one"
                )
            versions.controller = controller.name
            versions.conversions[_between(each.source, each.target)] = each
    for versions in found.values():
        versions.check()
    return found


def kept_in(body: JSON, version: str) -> JSON:
    """The fields of that version which the object carries along, by their paths."""
    annotations = body.get("metadata", {}).get("annotations") or {}
    with suppress(ValueError, AttributeError):  # Whoever may edit the object may spoil this.
        return dict(decode(annotations.get(KEPT + version, "{}").encode()).items())
    return {}


def _between(source: type[Resource], target: type[Resource]) -> tuple[str, str]:
    return source.kind.version, target.kind.version


def _converted(body: JSON, conversion: Conversion, restoring: Sequence[str]) -> JSON:
    source, target = conversion.source.kind, conversion.target.kind
    metadata, given = body.get("metadata", {}), clone(body)
    kept = {path: value for path in conversion.keep if (value := value_at(body, path)) is not None}
    for path in kept:
        given = with_value(given, path, None)

    result = as_json(conversion.run(given))
    if not isinstance(result, dict):
        raise TypeError(f"the function must return the object, not {type(result).__name__}")
    for path, value in kept_in(body, target.version).items():
        parent = path.rpartition(".")[0]
        # If its parent was removed in the other version, it went with it.
        if path in restoring and (not parent or isinstance(value_at(result, parent), dict)):
            result = with_value(result, path, value)

    # Kubernetes lets a conversion change labels and annotations, and no other metadata.
    returned = result.get("metadata") or metadata
    annotations = dict(returned.get("annotations") or {})
    for version in (source.version, target.version):
        annotations.pop(KEPT + version, None)
    if kept:
        annotations[KEPT + source.version] = encode(kept, canonical=True).decode()
    metadata = with_value(metadata, "labels", returned.get("labels") or None)
    metadata = with_value(metadata, "annotations", annotations or None)
    head = {"apiVersion": target.api_version, "kind": target.name, "metadata": metadata}
    return clone(result | head)


def _refuse_differences(stored: type[Resource], other: type[Resource]) -> None:
    if _declarer(stored) is _declarer(other) and stored.is_open == other.is_open:
        return  # Every role would otherwise spend time and memory on two equal schemas.
    if found := list(_differences(stored, other)):
        more = f"; and {len(found) - _SHOWN_FIELDS} more" if len(found) > _SHOWN_FIELDS else ""
        raise ConfigError(
            f"{stored.kind.name} could lose data between {other.kind.version} and "
            f"{stored.kind.version}: {'; '.join(found[:_SHOWN_FIELDS])}{more}. Mark a function "
            f"with @<controller>.convert({other.__name__}, {stored.__name__}), and one for the "
            "way back"
        )


def _differences(stored: type[Resource], other: type[Resource]) -> Iterator[str]:
    """Each field that would not survive a mere change of `apiVersion`."""
    seen = set()
    for source, target in ((other, stored), (stored, other)):
        for field, _, misfit in narrowings(version_schema(source), version_schema(target)):
            if misfit and field not in seen:
                seen.add(field)
                yield f"{field} {misfit} in {target.kind.version}"


def _declarer(model: type[Resource]) -> type:
    """The class that gave the model its fields, if it only inherits them."""
    while len(model.__bases__) == 1 and not inspect.get_annotations(model):
        model = model.__bases__[0]
    return model
