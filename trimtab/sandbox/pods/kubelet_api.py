"""The one part of a kubelet's API that we serve, to the API server alone: containers' logs."""

import json
import select
import socket
import ssl
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from trimtab.kube.conditions import timestamp
from trimtab.kube.kinds import Key
from trimtab.sandbox.pods.addresses import KUBELET_PORT, NODE
from trimtab.sandbox.pods.output import Line, Output
from trimtab.sandbox.pods.pod import RunningPod
from trimtab.sandbox.pods.relay import Listener

FindPod = Callable[[Key], RunningPod | None]
# To reach kubectl through a refused upgrade, a message must come as a Status.
_ONLY_LOGS = {
    "apiVersion": "v1",
    "kind": "Status",
    "status": "Failure",
    "code": 400,
    "message": "the sandbox serves only logs: not exec, attach, cp or port-forward",
}


def serve_logs(state: Path, find: FindPod) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(state / "server.crt", state / "server.key")
    context.load_verify_locations(state / "ca.crt")
    context.verify_mode = ssl.CERT_REQUIRED

    def serve(client: socket.socket) -> None:
        with context.wrap_socket(client, server_side=True) as connection:
            _Request(connection, find)

    Listener(socket.create_server((NODE, KUBELET_PORT)), serve)


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, connection: socket.socket, find: FindPod) -> None:
        self._find = find
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        match url.path.split("/"):
            case ["", "containerLogs", namespace, name, container]:
                try:
                    pod = self._find(Key(namespace, name))
                    output = _output_of(pod, name, container, query.get("previous") == "true")
                except LookupError as error:
                    self._refuse(str(error))
                else:
                    self._stream(output, query)
            case _:
                self._refuse(json.dumps(_ONLY_LOGS))

    do_POST = do_GET

    def _refuse(self, message: str) -> None:
        self._begin(400, {"Content-Length": str(len(message.encode()))})
        self.wfile.write(message.encode())

    def _begin(self, code: int, headers: Mapping[str, str]) -> None:
        self.send_response_only(code)
        for name, value in {"Content-Type": "text/plain", "Connection": "close", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, output: Output, query: Mapping[str, str]) -> None:
        self._begin(200, {"Transfer-Encoding": "chunked"})
        tail = int(query["tailLines"]) if "tailLines" in query else None
        room = int(query["limitBytes"]) if "limitBytes" in query else None
        since, stamped = _since(query), query.get("timestamps") == "true"
        for lines in output.batches(tail, follow=query.get("follow") == "true"):
            if text := _joined((each for each in lines if each.at >= since), stamped)[:room]:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(text), text))
                room = None if room is None else room - len(text)
            if room == 0 or self._reader_left():
                break
        self.wfile.write(b"0\r\n\r\n")

    def _reader_left(self) -> bool:
        poll = select.poll()
        poll.register(self.connection, select.POLLIN)
        return bool(poll.poll(0))


def _output_of(pod: RunningPod | None, name: str, container: str, previous: bool) -> Output:
    if pod is None:
        raise LookupError(f'pod "{name}" has no logs: it is simulated, or was not run by this node')
    state = pod.shared.container(container)
    outputs = pod.containers[container].outputs if container in pod.containers else []
    # Between two runs, the one that has just ended is both the latest and the previous.
    back = 2 if previous and (state.running or state.terminated) else 1
    if len(outputs) >= back:
        return outputs[-back]
    if previous:
        raise LookupError(f'previous terminated container "{container}" in pod "{name}" not found')
    default = "PodInitializing" if "initContainers" in pod.shared.pod.spec else "ContainerCreating"
    reason = state.waiting["reason"] if state.waiting else default
    raise LookupError(f'container "{container}" in pod "{name}" is waiting to start: {reason}')


def _since(query: Mapping[str, str]) -> datetime:
    if "sinceSeconds" in query:
        return datetime.now(UTC) - timedelta(seconds=min(int(query["sinceSeconds"]), 10**9))
    return datetime.fromisoformat(query.get("sinceTime", "1970-01-01T00:00:00Z"))


def _joined(lines: Iterable[Line], stamped: bool) -> bytes:
    if not stamped:
        return b"".join(line.text for line in lines)
    return b"".join(f"{timestamp(at, 'microseconds')} ".encode() + text for at, text in lines)
