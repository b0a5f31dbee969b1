"""Gives each pod a network namespace and an address, with routes to pods and Services only."""

import itertools
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Address
from pathlib import Path

from trimtab.sandbox.pods.addresses import NODE, PODS, SERVICES
from trimtab.sandbox.pods.namespaces import NamespaceError, Network, run

BRIDGE = "pods"
# Containers have no capabilities, and servers still expect to bind port 80.
_ALLOW_LOW_PORTS = "echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start"


class PodNetworks:
    def __init__(self, programs: Mapping[str, Path]) -> None:
        self._programs = programs
        self._lock = threading.Lock()
        self._taken = {NODE}
        # In turn, so that a new pod does not get traffic meant for one that has just gone.
        self._offsets = itertools.cycle(range(2, PODS.num_addresses - 1))

    @contextmanager
    def attached(self) -> Iterator[tuple[Network, str]]:
        with ExitStack() as cleanup:
            address = self._take_address()
            cleanup.callback(self._taken.discard, address)
            network = Network(self._programs)
            cleanup.callback(network.close)  # The kernel removes the link with the namespace.
            link = f"pod{os.urandom(6).hex()}"
            peer = f"name eth0 address {hardware_address(address)} netns {network.path()}"
            lines = f"link add {link} type veth peer {peer}\nlink set {link} master {BRIDGE} up"
            run([self._programs["ip"], "-batch", "-"], lines)
            network.configure(
                "link set lo up",
                f"address add {address}/{PODS.prefixlen} dev eth0",
                "link set eth0 up",
                f"route add {SERVICES} via {NODE}",
            )
            run([*network.enter, "/bin/sh", "-c", _ALLOW_LOW_PORTS])
            yield network, address

    def _take_address(self) -> str:
        with self._lock:
            for offset in itertools.islice(self._offsets, PODS.num_addresses):
                if (address := str(PODS[offset])) not in self._taken:
                    self._taken.add(address)
                    return address
        raise NamespaceError(f"no address is left in {PODS}")


def hardware_address(address: str) -> str:
    """It follows from the IP address, so a neighbour's ARP cache is never stale."""
    return f"0a:58:{IPv4Address(address).packed.hex(':')}"
