"""What names stand for, and where a Service's ports lead. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from trimtab.kube.builtin import Pod
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key
from trimtab.sandbox.pods.addresses import DOMAIN, NODE

Address = tuple[str, int]


class Directory(NamedTuple):
    addresses: Mapping[str, list[str]]
    aliases: Mapping[str, str]
    backends: Mapping[Address, list[Address]]
    """For each TCP port of a Service's address that has a ready endpoint."""


def directory_of(services: Iterable[JSON], endpoint_slices: Iterable[JSON]) -> Directory:
    slices: dict[Key, list[JSON]] = defaultdict(list)
    for each in endpoint_slices:
        owner = (each["metadata"].get("labels") or {}).get("kubernetes.io/service-name", "")
        if each["addressType"] == "IPv4":
            slices[Key(each["metadata"]["namespace"], owner)].append(each)

    addresses: dict[str, list[str]] = defaultdict(list)
    backends: dict[Address, list[Address]] = defaultdict(list)
    aliases = {}
    for service in services:
        key, spec = Key.of(service), service["spec"]
        name = f"{key.name}.{key.namespace}.svc.{DOMAIN}"
        if spec.get("type") == "ExternalName":
            aliases[name] = spec["externalName"].rstrip(".")
            continue
        headless = spec["clusterIP"] == "None"
        if not headless:
            addresses[name].append(spec["clusterIP"])
        for address, hostname, targets in _ready_endpoints(slices[key]):
            addresses[f"{hostname or address.replace('.', '-')}.{name}"].append(address)
            if headless:
                addresses[name].append(address)
                continue
            for port in spec.get("ports") or []:
                target = targets.get(port.get("name", ""))
                if target and port["protocol"] == "TCP":
                    backends[spec["clusterIP"], port["port"]].append((address, target))
    return Directory(dict(addresses), aliases, dict(backends))


def _ready_endpoints(slices: Iterable[JSON]) -> Iterator[tuple[str, str, dict[str, int]]]:
    for each in slices:
        targets = {port.get("name", ""): port.get("port") for port in each.get("ports") or []}
        for endpoint in each.get("endpoints") or []:
            if endpoint.get("conditions", {}).get("ready", True):
                yield endpoint["addresses"][0], endpoint.get("hostname", ""), targets


def hostname_of(pod: Pod) -> str:
    return _own_names(pod)[0 if pod.spec.get("setHostnameAsFQDN") else -1]


def _own_names(pod: Pod) -> list[str]:
    short = (pod.spec.get("hostname") or pod.name)[:63].rstrip("-.")
    subdomain = pod.spec.get("subdomain")
    return [f"{short}.{subdomain}.{pod.namespace}.svc.{DOMAIN}", short] if subdomain else [short]


def hosts_file(pod: Pod, address: str) -> str:
    """Only what never changes. Every other name comes from the node's DNS server."""
    rows = [["127.0.0.1", "localhost"], ["::1", "localhost"], [address, *_own_names(pod)]]
    rows += [[each["ip"], *each.get("hostnames", [])] for each in pod.spec.get("hostAliases", [])]
    return "".join("\t".join(row) + "\n" for row in rows)


def resolver_file(namespace: str, searches: Iterable[str] = ()) -> str:
    domains = " ".join([f"{namespace}.svc.{DOMAIN}", f"svc.{DOMAIN}", DOMAIN, *searches])
    return f"nameserver {NODE}\nsearch {domains}\noptions ndots:5\n"
