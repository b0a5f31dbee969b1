"""What a probe or a lifecycle hook does: exec, HTTP, TCP or sleep."""

import http.client
import socket
import ssl
import time
from contextlib import closing

from trimtab.kube.codec import JSON
from trimtab.sandbox.pods.process import ContainerProcess

# As a kubelet: a pod's certificate is not for its address, and nothing secret is sent.
_UNVERIFIED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_UNVERIFIED.check_hostname = False
_UNVERIFIED.verify_mode = ssl.CERT_NONE


def attempt(
    action: JSON, container: JSON, process: ContainerProcess, address: str, seconds: float | None
) -> str | None:
    """Returns what went wrong, if anything did."""
    if "exec" in action:
        code, text = process.execute(action["exec"]["command"], seconds)
        return (text or f"exit code {code}") if code else None
    if "sleep" in action:
        time.sleep(min(action["sleep"]["seconds"], seconds or float("inf")))
        return None
    # A gRPC probe passes once its port accepts connections.
    target = action.get("httpGet") or action.get("tcpSocket") or action["grpc"]
    named = {each.get("name"): each["containerPort"] for each in container.get("ports", [])}
    host, port = target.get("host") or address, named.get(target["port"], target["port"])
    if isinstance(port, str):
        return f'the container has no port named "{port}"'
    try:
        if "httpGet" in action:
            return _get(target, host, port, seconds)
        socket.create_connection((host, port), seconds).close()
    except (OSError, ValueError, http.client.HTTPException) as error:
        return f"{host}:{port}: {error}"
    return None


def _get(target: JSON, host: str, port: int, seconds: float | None) -> str | None:
    connection = (
        http.client.HTTPSConnection(host, port, timeout=seconds, context=_UNVERIFIED)
        if target.get("scheme") == "HTTPS"
        else http.client.HTTPConnection(host, port, timeout=seconds)
    )
    given = {each["name"].title(): each["value"] for each in target.get("httpHeaders", [])}
    headers = {"User-Agent": "kube-probe/1.34", "Accept": "*/*", "Connection": "close"} | given
    with closing(connection):
        connection.request("GET", "/" + target.get("path", "").removeprefix("/"), headers=headers)
        with connection.getresponse() as response:
            status = response.status
    return None if 200 <= status < 400 else f"HTTP probe failed with statuscode: {status}"
