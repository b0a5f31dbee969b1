"""A listener that is given no host answers over IPv6 as well as IPv4."""

import socket

import pytest

from trimtab.http_server import Response, serve
from trimtab.sandbox.ports import free_port
from trimtab.testing import eventually


def has_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


pytestmark = pytest.mark.skipif(not has_ipv6_loopback(), reason="this machine has no ::1")


def answering_hosts(port):
    def answers(host):
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as connection:
            return connection.connect_ex((host, port)) == 0

    return {host for host in ("127.0.0.1", "::1") if answers(host)}


@pytest.mark.parametrize(
    ("host", "wanted"),
    [("", {"127.0.0.1", "::1"}), ("127.0.0.1", {"127.0.0.1"}), ("[::1]", {"::1"})],
)
def test_probes_and_metrics_answer_on_the_hosts_that_the_address_names(host, wanted):
    port = free_port()
    serve(f"{host}:{port}", {"/": lambda _: Response(200, b"")})
    assert answering_hosts(port) == wanted


def test_the_webhook_server_and_flower_answer_on_both_stacks(launch):
    rig, webhook, flower, metrics = launch(roles=()), free_port(), free_port(), free_port()
    env = {
        "TRIMTAB_WEBHOOK__HOST": "",
        "TRIMTAB_WEBHOOK__PORT": str(webhook),
        "TRIMTAB_METRICS__ADDRESS": f":{metrics}",
        "TRIMTAB_FLOWER__ADDRESS": f":{flower}",
    }
    for role in ("webhook", "flower"):
        rig.roles.start(role, env=env)
    eventually(lambda: all(len(answering_hosts(each)) == 2 for each in (webhook, flower, metrics)))
