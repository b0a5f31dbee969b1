"""values.schema.json, by which Helm refuses a wrong value and names its key."""

from collections.abc import Sequence

from trimtab.config.setup import Setup
from trimtab.install.helm.hook_objects import HOOK
from trimtab.install.helm.settings import OF_A_CONTROLLER, OF_THE_FLEET
from trimtab.install.helm.values import has_replicas
from trimtab.install.layout import Component
from trimtab.kube.codec import JSON
from trimtab.kube.merge_patch import merged
from trimtab.kube.schema import builtin_definition

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_QUANTITY = r"^[0-9]*\.?[0-9]+([numkMGTPE]|[KMGTPE]i|[eE][-+]?[0-9]+)?$"
_BOOLEAN = {"type": "boolean"}
_STRING = {"type": "string"}
_MAX_REPLICAS = 99_999
_NOT_FOR_REDIS = ("extraEnv", "extraEnvFrom", "extraVolumes", "extraVolumeMounts")
_STRICTER: JSON = {
    "EnvVar": {"required": ["name"]},
    "LocalObjectReference": {"required": ["name"]},
    "Toleration": {
        "properties": {
            "effect": {"enum": ["", "NoSchedule", "PreferNoSchedule", "NoExecute"]},
            "operator": {"enum": ["", "Equal", "Exists", "Lt", "Gt"]},
        }
    },
    "TopologySpreadConstraint": {
        "required": ["maxSkew", "topologyKey", "whenUnsatisfiable"],
        "properties": {"whenUnsatisfiable": {"enum": ["DoNotSchedule", "ScheduleAnyway"]}},
    },
    "Volume": {"required": ["name"]},
    "VolumeMount": {"required": ["name", "mountPath"]},
}


def values_schema(setup: Setup, parts: Sequence[Component]) -> JSON:
    definitions: JSON = {}
    definitions |= _pod_keys(definitions)
    pod = {key: _reference(key) for key in definitions if key[0].islower()}
    roles = {each.name: _object(pod | _replicas(each)) for each in parts}
    for_redis = {key: each for key, each in pod.items() if key not in _NOT_FOR_REDIS}
    roles |= {"redis": _object(for_redis), HOOK: _object(pod)}
    image = {
        "repository": _text(r"[A-Za-z0-9][-\w.]*(:[0-9]+/[-\w.]+)?(/[-\w.]+)*"),
        "tag": _text(r"(\w[-\w.]{0,127})?"),
        "digest": _text("(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})?"),
    }
    policy = {"pullPolicy": {"enum": ["", "Always", "IfNotPresent", "Never"]}}
    name_or_none = _text(f"({_SUBDOMAIN})?")
    account = _object({"namespace": _text(_LABEL), "name": _text(_SUBDOMAIN)}, "namespace", "name")
    issuer = {"name": _text(_SUBDOMAIN), "kind": _STRING, "group": _STRING}
    crds = {"install": _BOOLEAN, "allowDataLoss": _list({"enum": sorted(setup.versions) or [None]})}
    sections = {
        "image": _object(image | policy, "repository"),
        "singlePod": _BOOLEAN,
        "roles": _object(roles),
        "redis": _object(
            {
                "image": _object(image, "repository"),
                "existingSecret": name_or_none,
                "trustCA": _BOOLEAN,
            },
            "image",
        ),
        "crds": _object(crds, "install"),
        "openshift": {"enum": ["auto", True, False]},
        "serviceMonitor": _object(
            {
                "enabled": _BOOLEAN,
                "labels": _reference("podLabels"),
                "interval": _text("([0-9]+h)?([0-9]+m)?([0-9]+s)?"),
                "tokenSecret": name_or_none,
                "readers": _list(account),
                "tlsConfig": {"type": "object"},
            }
        ),
        "keda": _object(
            {
                "enabled": _BOOLEAN,
                "prometheusAddress": _text(r"(https?://[^@\s]+)?"),
                **dict.fromkeys(("minReplicas", "maxReplicas", "threshold"), _count(1)),
                "authModes": _STRING,
                "authenticationRef": _object({"name": _text(_SUBDOMAIN), "kind": _STRING}),
            },
            *("minReplicas", "maxReplicas", "threshold"),
        ),
        "certManager": _object({"enabled": _BOOLEAN, "issuerRef": _object(issuer)}),
    }
    optional = {
        "imagePullSecrets": _list(_builtin({"$ref": "LocalObjectReference"}, definitions)),
        "config": _settings(setup),
        "drop": _list(_text(_LABEL)),
        # A parent chart passes these two.
        "global": {"type": "object"},
        "enabled": _BOOLEAN,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_object(sections | optional | pod, *sections),
        "definitions": dict(sorted(definitions.items())),
    }


def _pod_keys(definitions: JSON) -> JSON:
    def builtin(name: str) -> JSON:
        return _builtin({"$ref": name}, definitions)

    return {
        "resources": builtin("ResourceRequirements"),
        "nodeSelector": _map(_text(f"({_WORD})?")),
        "tolerations": _list(builtin("Toleration")),
        "affinity": builtin("Affinity"),
        "topologySpreadConstraints": _list(builtin("TopologySpreadConstraint")),
        "priorityClassName": _text(f"({_SUBDOMAIN})?"),
        "podSecurityContext": builtin("PodSecurityContext"),
        "podLabels": _map(_text(f"({_WORD})?")),
        "podAnnotations": _map(_STRING),
        "serviceAccountAnnotations": _map(_STRING),
        "extraEnv": _list(builtin("EnvVar")),
        "extraEnvFrom": _list(builtin("EnvFromSource")),
        "extraVolumes": _list(builtin("Volume")),
        "extraVolumeMounts": _list(builtin("VolumeMount")),
    }


def _replicas(part: Component) -> JSON:
    if part.role == "worker":
        return {"replicas": _count(0) | {"type": ["integer", "string"], "pattern": "^auto$"}}
    # With no webhook server, every request that its hooks cover would be refused.
    return {"replicas": _count(1 if part.role == "webhook" else 0)} if has_replicas(part) else {}


def _settings(setup: Setup) -> JSON:
    own = {each.name: _object(OF_A_CONTROLLER) for each in setup.roots}
    schema = _object({})
    for (*parents, key), value in OF_THE_FLEET.items():
        section = schema
        for parent in parents:
            section = section["properties"].setdefault(parent, _object({}))
        section["properties"][key] = value
    schema["properties"]["controllers"] = _object(dict(sorted(own.items())))
    return schema


def _builtin(node: JSON, definitions: JSON) -> JSON:
    """A part of Kubernetes' own schemas. What it refers to is added to `definitions`."""
    if name := node.get("$ref"):
        if name not in definitions:
            schema = _builtin(builtin_definition(name), definitions)
            definitions[name] = merged(schema, _STRICTER.get(name, {}))
        return _reference(name)
    if node.get("format") == "quantity":
        return {"type": ["number", "string"], "minimum": 0, "pattern": _QUANTITY}
    if "properties" in node:
        return _object({k: _builtin(v, definitions) for k, v in node["properties"].items()})
    if "items" in node:
        return _list(_builtin(node["items"], definitions))
    if values := node.get("additionalProperties"):
        return {"type": "object", "additionalProperties": _builtin(values, definitions)}
    return {"type": node["type"]} if "type" in node else {}


def _object(properties: JSON, *required: str) -> JSON:
    closed = {"type": "object", "additionalProperties": False, "properties": dict(properties)}
    return closed | ({"required": list(required)} if required else {})


def _map(values: JSON) -> JSON:
    """With keys as labels and annotations have them."""
    keys = f"^({_SUBDOMAIN}/)?{_WORD}$"
    return {"type": "object", "additionalProperties": False, "patternProperties": {keys: values}}


def _list(items: JSON) -> JSON:
    return {"type": "array", "items": items}


def _text(pattern: str) -> JSON:
    return {"type": "string", "pattern": f"^{pattern}$"}


def _count(least: int) -> JSON:
    return {"type": "integer", "minimum": least, "maximum": _MAX_REPLICAS}


def _reference(name: str) -> JSON:
    return {"$ref": f"#/definitions/{name}"}
