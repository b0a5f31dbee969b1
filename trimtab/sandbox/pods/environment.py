"""A container's environment and command line. Pure, and nothing comes from our own."""

import os
import re
from collections.abc import Iterable, Mapping

from trimtab.kube.builtin import ConfigMap, Pod, Secret
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.sandbox.pods.references import CannotRun, References

_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")
_API_SERVICE = Key("default", "kubernetes")
_KINDS = {"configMap": ConfigMap.kind, "secret": Secret.kind}


def expand(text: str, variables: Mapping[str, str]) -> str:
    """`$(NAME)` is replaced if it is defined and otherwise left, and `$$` is a dollar sign."""
    return _REFERENCE.sub(lambda m: "$" if m[0] == "$$" else variables.get(m[1], m[0]), text)


def command_of(container: JSON, variables: Mapping[str, str]) -> list[str]:
    words = [*container.get("command", []), *container.get("args", [])]
    if not words:
        raise CannotRun("no command specified: the sandbox has no image to take an entrypoint from")
    return [expand(word, variables) for word in words]


def environment_of(
    container: JSON, references: References, services: Iterable[JSON]
) -> dict[str, str]:
    variables = _service_links(references.pod, services)
    for entry in container.get("envFrom", []):
        for field, kind in _KINDS.items():
            if source := entry.get(f"{field}Ref"):
                data = references.data(kind, source["name"], source, binary=False)
                prefix = entry.get("prefix", "")
                variables |= {prefix + key: os.fsdecode(value) for key, value in data.items()}
    for entry in container.get("env", []):
        if "valueFrom" not in entry:
            variables[entry["name"]] = expand(entry.get("value", ""), variables)
        elif (value := _value_from(entry["valueFrom"], container, references)) is not None:
            variables[entry["name"]] = value
    for name, value in variables.items():
        if "\0" in value:
            raise CannotRun(f"environment variable {name} holds a NUL byte")
    return variables


def _value_from(origin: JSON, container: JSON, references: References) -> str | None:
    if "fieldRef" in origin or "resourceFieldRef" in origin:
        return references.downward(origin, container["name"])
    for field, kind in _KINDS.items():
        if source := origin.get(f"{field}KeyRef"):
            data = references.data(kind, source["name"], source, binary=False)
            if source["key"] in data:
                return os.fsdecode(data[source["key"]])
            if source.get("optional"):
                return None
            where = f"{kind.name} {references.pod.namespace}/{source['name']}"
            raise CannotRun(f"couldn't find key {source['key']} in {where}")
    raise CannotRun(f"the sandbox does not support valueFrom.{', '.join(origin)}")


def _service_links(pod: Pod, services: Iterable[JSON]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for service in services:
        key, spec = Key.of(service), service["spec"]
        linked = key.namespace == pod.namespace and pod.spec.get("enableServiceLinks", True)
        if (linked or key == _API_SERVICE) and spec.get("clusterIP", "None") not in ("None", ""):
            variables |= _links_to(_shouted(key.name), spec["clusterIP"], spec["ports"])
    return variables


def _links_to(name: str, address: str, ports: list[JSON]) -> dict[str, str]:
    variables = {f"{name}_SERVICE_HOST": address, f"{name}_SERVICE_PORT": str(ports[0]["port"])}
    for port in ports:
        number, protocol = str(port["port"]), port["protocol"].lower()
        url, prefix = f"{protocol}://{address}:{number}", f"{name}_PORT_{number}_{protocol.upper()}"
        variables.setdefault(f"{name}_PORT", url)
        if port.get("name"):
            variables[f"{name}_SERVICE_PORT_{_shouted(port['name'])}"] = number
        parts = {"": url, "_PROTO": protocol, "_PORT": number, "_ADDR": address}
        variables |= {prefix + suffix: value for suffix, value in parts.items()}
    return variables


def _shouted(name: str) -> str:
    return name.upper().replace("-", "_")
