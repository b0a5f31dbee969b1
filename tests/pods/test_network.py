"""Addresses, names and Services, for pods, for workers and for the API server."""

import socket
from pathlib import Path

import pytest

from tests.pods.driver import python, shell
from trimtab import ConfigMap, Pod
from trimtab.testing import Fleet, eventually

SERVER = """
import http.server, signal, socket, sys
class Hello(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(socket.gethostname().encode())
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
http.server.ThreadingHTTPServer(("", 8080), Hello).serve_forever()
"""
WATCHER = """
import sys, time, urllib.request
last = {}
while True:
    for url in sys.argv[1:]:
        try:
            answer = urllib.request.urlopen(f"http://{url}", timeout=1).read().decode()
        except OSError as error:
            answer = type(getattr(error, "reason", error)).__name__
        if last.get(url) != answer:
            print(url, answer)
        last[url] = answer
    time.sleep(0.1)
"""


def serve(pods, name, **spec):
    container = python(
        SERVER,
        ports=[{"name": "web", "containerPort": 8080}],
        readinessProbe={"tcpSocket": {"port": 8080}, "periodSeconds": 1},
    )
    pods.start(name, container, metadata={"labels": {"app": "web"}}, **spec)


def expose(pods, name, **spec):
    ports = [{"name": "http", "port": 80, "targetPort": "web"}]
    pods.create("Service", name, spec={"selector": {"app": "web"}, "ports": ports, **spec})


def test_names_follow_services_and_pods_while_a_client_runs(pods):
    full = f"web.{pods.cluster.namespace}.svc.cluster.local"
    urls = ["web", full, "alias", "peers:8080", "first.peers:8080"]
    pods.start("client", python(WATCHER, args=urls))

    def await_answers(*answers):
        def latest():
            # An answer is empty if its server stopped just after the headers.
            return dict(line.split(" ", 1) for line in pods.logs("client").splitlines())

        eventually(lambda: latest() == dict(zip(urls, answers, strict=True)))

    await_answers(*["gaierror"] * 5)
    expose(pods, "web")
    expose(pods, "peers", clusterIP="None")
    pods.create("Service", "alias", spec={"type": "ExternalName", "externalName": full})
    await_answers(*["ConnectionRefusedError"] * 3, "gaierror", "gaierror")
    serve(pods, "one", hostname="first", subdomain="peers")
    await_answers(*["first"] * 5)
    address = pods.status("one")["podIP"]

    pods.cluster.delete(Pod, "one")
    serve(pods, "two")
    await_answers(*["two"] * 4, "gaierror")
    assert len({address, pods.status("two")["podIP"], pods.status("client")["podIP"]}) == 3


def test_a_pod_has_no_route_out_and_reaches_only_the_host_ports_that_are_admitted(pods):
    routes = pods.run("routes", shell("ip -4 route; ip -6 route show default"))
    assert [line.split()[0] for line in routes] == ["10.64.0.0/16", "10.96.0.0/16"]

    script = """
import os, socket, sys
for host in ("127.0.0.1", os.environ["NODE"]):
    print([socket.socket().connect_ex((host, int(port))) == 0 for port in sys.argv[1:]])
"""
    node = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}}
    with (
        socket.create_server(("127.0.0.1", 0)) as private,
        socket.create_server(("127.0.0.1", 0)) as for_workers,
        socket.create_server(("127.0.0.1", 0)) as for_pods,
    ):
        ports = [each.getsockname()[1] for each in (private, for_workers, for_pods)]
        pods.plane.network.admit(ports[1])
        pods.plane.network.admit(ports[2], to_pods=True)
        reached = pods.run("caller", python(script, args=list(map(str, ports)), env=[node]))
        assert reached == ["[False, False, False]", "[False, False, True]"]
        for_pods.settimeout(60)
        for_pods.accept()[0].close()
    assert "pods" not in [name for _, name in socket.if_nameindex()]


def test_workers_tests_and_the_api_server_reach_a_service_by_name(pods, tmp_path):
    expose(pods, "web")
    serve(pods, "one")
    name = f"web.{pods.cluster.namespace}.svc.cluster.local"
    with Fleet(pods.plane, tmp_path, load=[Path(__file__).with_name("fetcher.py")]) as fleet:
        fleet.roles.run_workers_in(pods.plane.network)
        fleet.start("watch", "worker")
        pods.await_ready("one")
        pods.create("ConfigMap", "errand", data={"url": f"http://{name}"})
        eventually(lambda: pods.cluster.get(ConfigMap, "errand-done")["data"] == {"reply": "one"})

    with pods.plane.network.connect(name, 80) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert connection.makefile("rb").read().endswith(b"\r\n\r\none")
    with pytest.raises(ConnectionError, match="refused"):
        pods.plane.network.connect(name, 81)
    for path in ("services/web:http", "pods/one:8080"):
        url = f"/api/v1/namespaces/{pods.cluster.namespace}/{path}/proxy/"
        assert pods.kubectl("get", "--raw", url).stdout == "one"
