"""The API server's OpenAPI, reduced to names, types and merge rules."""

import re
from collections import defaultdict
from collections.abc import Iterator

from trimtab.kube.client import Api
from trimtab.kube.codec import JSON

_STABLE = re.compile(r"api/v1|apis/[^/]+/v\d+")
_OWN_GROUP = re.compile(r"api/v1|apis/([^./]+|[^/]+\.k8s\.io)/.*")
_COLLECTION = re.compile(r"/apis?/(?:[^/]+/)?v\d+/(namespaces/\{namespace\}/)?([^/{]+)")
_GVK = "x-kubernetes-group-version-kind"
_KEPT = ("type", "format", "x-kubernetes-list-type", "x-kubernetes-list-map-keys")
_SCALARS = {"Quantity": {"format": "quantity"}, "RawExtension": {}}
_PREFERRED = ("events.v1", "resource.v1", "autoscaling.v2", "rbac.v1", "discovery.v1")
"""Where groups share a name, these keep it. The others get a prefix or a suffix."""


def read_definitions(api: Api) -> dict[str, JSON]:
    """Every generally available kind, and its parts, by the name of its class."""
    source: dict[str, JSON] = {}
    kinds: dict[str, JSON] = {}
    homes: dict[str, str] = {}
    for path in sorted(api.request("GET", "/openapi/v3")["paths"]):
        if _STABLE.fullmatch(path) and _OWN_GROUP.fullmatch(path):
            document = api.request("GET", f"/openapi/v3/{path}")
            source |= document["components"]["schemas"]
            kinds |= _kinds_in(document)
            homes = dict.fromkeys(source, path) | homes
    names = _class_names(_reachable(source, list(kinds)))
    reducer = _Reducer(source, names)
    return {
        name: {
            "id": id,
            "document": homes[id],
            **kinds.get(id, {}),
            **reducer.definition(source[id]),
        }
        for id, name in sorted(names.items(), key=lambda each: each[1])
    }


def _kinds_in(document: JSON) -> dict[str, JSON]:
    schemas = document["components"]["schemas"].items()
    ids = {tuple(sorted(gvk.items())): id for id, each in schemas for gvk in each.get(_GVK, [])}
    kinds: dict[str, JSON] = {}
    # Shortest first, so that a namespaced kind's own path has the last word.
    for path in sorted(document["paths"], key=len):
        operations = document["paths"][path]
        gvk = (operations.get("post") or operations.get("get") or {}).get(_GVK)
        if gvk and (match := _COLLECTION.fullmatch(path)):
            where = {**gvk, "plural": match[2], "namespaced": bool(match[1])}
            kinds[ids[tuple(sorted(gvk.items()))]] = {"served": dict(sorted(where.items()))}
    return kinds


def _reachable(source: dict[str, JSON], pending: list[str]) -> set[str]:
    found = set()
    while pending:
        if (id := pending.pop()) not in found and _is_struct(id, source[id]):
            found.add(id)
            pending += _references(source[id])
    return found


def _is_struct(id: str, definition: JSON) -> bool:
    return "properties" in definition or id.endswith("CustomResourceSubresourceStatus")


def _references(node: JSON) -> Iterator[str]:
    if target := _target(node):
        yield target
    inner = [*node.get("properties", {}).values(), node.get("items")]
    for each in filter(None, [*inner, node.get("additionalProperties")]):
        yield from _references(each)


def _target(node: JSON) -> str:
    return str(node.get("allOf", [node])[0].get("$ref", "")).rpartition("/")[2]


def _class_names(ids: set[str]) -> dict[str, str]:
    sharing = defaultdict(list)
    for id in ids:
        sharing[id.rpartition(".")[2]].append(id)
    names = {}
    for name, rivals in sharing.items():
        groups = {id.split(".")[-3] for id in rivals}
        for id in rivals:
            group, version = id.split(".")[-3:-1]
            if len(rivals) == 1 or f"{group}.{version}" in _PREFERRED:
                names[id] = name
            else:
                names[id] = group.capitalize() + name if len(groups) > 1 else name + version.upper()
    return names


class _Reducer:
    def __init__(self, source: dict[str, JSON], names: dict[str, str]) -> None:
        self._source = source
        self._names = names

    def definition(self, node: JSON) -> JSON:
        fields = {name: self._field(each) for name, each in node.get("properties", {}).items()}
        return {"type": "object", **_map_type(node), "properties": dict(sorted(fields.items()))}

    def _field(self, node: JSON) -> JSON:
        reduced = self._value(node)
        if node.get("default"):
            reduced["default"] = node["default"]
        # Go's generator gives a default of {} to each struct that is held by value.
        if "$ref" in reduced and "default" not in node:
            reduced["pointer"] = True
        return reduced

    def _value(self, node: JSON) -> JSON:
        target = _target(node)
        if target in self._names:
            return {"$ref": self._names[target], **_map_type(node)}
        if (name := target.rpartition(".")[2]) in _SCALARS:
            return dict(_SCALARS[name])
        node = self._source.get(target, node)
        reduced = {keyword: node[keyword] for keyword in _KEPT if keyword in node}
        for keyword in ("items", "additionalProperties"):
            if keyword in node:
                reduced[keyword] = self._value(node[keyword])
        return {} if reduced == {"type": "object"} else reduced | _map_type(node)


def _map_type(node: JSON) -> JSON:
    keyword = "x-kubernetes-map-type"
    return {keyword: node[keyword]} if keyword in node else {}
