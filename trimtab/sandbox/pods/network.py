"""The cluster network, as the host sees it: a namespace with no route out, and doors in its wall.

The control plane stays on the host's loopback. The node, the pods and the workers are inside.
"""

import re
import socket
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import yaml

from trimtab.errors import ConfigError
from trimtab.sandbox.pods.addresses import LOOPBACK, NODE, PODS, SERVICES
from trimtab.sandbox.pods.cni import BRIDGE, hardware_address
from trimtab.sandbox.pods.endpoints import resolver_file
from trimtab.sandbox.pods.namespaces import NamespaceError, Network, run
from trimtab.sandbox.pods.relay import Listener, dial, splice
from trimtab.sandbox.pods.tunnel import Tunnel

# A socket stays in the namespace where it was made, whoever holds it.
_SEND_A_SOCKET = """
import socket, sys
made = socket.socket()
socket.send_fds(socket.socket(fileno=int(sys.argv[1])), [b"."], [made.fileno()])
"""
_USE_OUR_RESOLVER = """
for file in resolv.conf nsswitch.conf; do
  [ ! -e /etc/$file ] || "$1" --no-mtab --bind "$2/$file" /etc/$file || exit
done
shift 2
exec "$@"
"""


def unavailable(cause: object) -> ConfigError:
    return ConfigError(
        f"--run-image cannot work here: {cause}. It needs Linux user, network, mount and PID "
        "namespaces, which most containers and some distributions forbid. Without them no pod "
        "runs as a process, so there are no logs, probes, volumes or Service names. Leave out "
        "--run-image, and every pod is simulated"
    )


class ClusterNetwork:
    """Raises `ConfigError` where namespaces are unavailable."""

    def __init__(self, programs: Mapping[str, Path], state: Path) -> None:
        self._programs = programs
        self._state = state
        with ExitStack() as cleanup:
            try:
                self._inside = Network(programs, as_root=True)
                cleanup.callback(self._inside.close)
                self._build()
            except NamespaceError as error:
                raise unavailable(error) from None
            self._cleanup = cleanup.pop_all()
        self._tunnel = Tunnel(state)
        self._cleanup.callback(self._tunnel.close)
        self.egress_file = state / "egress.yaml"
        self.egress_file.write_text(yaml.safe_dump(self._tunnel.egress_configuration))

    def _build(self) -> None:
        self._inside.configure(
            "link set lo up",
            f"link add {BRIDGE} address {hardware_address(NODE)} type bridge",
            f"address add {NODE}/{PODS.prefixlen} dev {BRIDGE}",
            f"link set {BRIDGE} up",
            # Every Service's address is the node's own, so it can listen on any of them.
            f"route add local {SERVICES} dev lo src {NODE}",
            "link add trial type veth peer name trial-peer",
            "link delete trial",
        )
        (self._state / "resolv.conf").write_text(resolver_file("default"))
        # Other sources, such as systemd-resolved, would ask the host's network first.
        switch = Path("/etc/nsswitch.conf")
        others = re.sub(r"(?m)^hosts:.*", "", switch.read_text()) if switch.exists() else ""
        (self._state / switch.name).write_text(f"{others}\nhosts: files dns\n")
        trial = ["--unshare-user", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"]
        run([*self.enter_as_node, self._programs["bwrap"], *trial, "/bin/sh", "-c", ":"])

    @property
    def enter(self) -> list[str]:
        """Put this before a command to run it inside, where Services' names resolve."""
        return self._entering()

    @property
    def enter_as_node(self) -> list[str]:
        """As the first process of a PID namespace: when it ends, the kernel ends all the others."""
        return self._entering("--pid", "--kill-child", "--mount-proc")

    def _entering(self, *flags: str) -> list[str]:
        unshare = [str(self._programs["unshare"]), "--mount", *flags]
        script = ["/bin/sh", "-c", _USE_OUR_RESOLVER, "sh", str(self._programs["mount"])]
        return [*self._inside.enter, *unshare, *script, str(self._state)]

    def connect(self, host: str, port: int) -> socket.socket:
        """A connection from the host to a pod or Service, by name or address."""
        return self._tunnel.connect(host, port)

    def admit(self, port: int, *, to_pods: bool = False) -> None:
        """Let workers reach this port of the host's loopback, at the same address.

        With `to_pods`, pods reach it too, at their `status.hostIP`.
        """
        for address in (LOOPBACK, NODE) if to_pods else (LOOPBACK,):
            listening = self._socket_inside()
            listening.bind((address, port))
            listening.listen(socket.SOMAXCONN)
            door = Listener(listening, lambda client: splice(client, dial(LOOPBACK, port)))
            self._cleanup.callback(door.close)

    def publish(self, port: int) -> None:
        """Let the host reach this port of the loopback inside, at the same address."""
        listening = socket.create_server((LOOPBACK, port))
        door = Listener(listening, lambda client: splice(client, self.connect(LOOPBACK, port)))
        self._cleanup.callback(door.close)

    def _socket_inside(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            python = [sys.executable, "-I", "-S", "-c", _SEND_A_SOCKET, str(theirs.fileno())]
            run([*self._inside.enter, *python], pass_fds=[theirs.fileno()])
            made = socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])
        made.set_inheritable(False)
        return made

    def close(self) -> None:
        self._cleanup.close()
