"""Which fields tell their zero from being absent, as Go's pointers do. OpenAPI does not say.

So each kind is sent to the server twice, with every such field at zero and with none of them. A
webhook catches each as the server has decoded it, before validation would refuse it.
"""

import base64
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from trimtab.admission.certificates import context_for, issue, new_authority
from trimtab.config.schema import Tls
from trimtab.errors import ApiError
from trimtab.kube.builtin import ConfigMap, MutatingWebhookConfiguration
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key, Kind
from trimtab.sandbox.processes import await_ready

_NAME = "pointers.trimtab.example"
_METADATA = {"name": "probe", "labels": {_NAME: "true"}}
_ZEROS = {"string": "", "integer": 0, "number": 0, "boolean": False}
_ZEROS_BY_FORMAT = {"quantity": "0", "int-or-string": 0, "date-time": None}
_WEBHOOKS = MutatingWebhookConfiguration.kind

Echo = Callable[[Kind, JSON], JSON | None]
Finding = tuple[str, str, bool]
"""A definition, its field, and whether the server told the field's zero from its absence."""


def mark_pointers(api: Api, definitions: dict[str, JSON]) -> None:
    """Where the server gave no answer, a zero counts, which never hides a change."""
    probe, findings = _Probe(definitions), set[Finding]()
    with _echoing(api) as echo:
        for name, definition in definitions.items():
            if where := definition.get("served"):
                parts = (where[part] for part in ("group", "version", "kind", "plural"))
                kind = Kind(*parts, namespaced=where["namespaced"])  # type: ignore[misc]
                sent = (probe.body({"$ref": name}, zeros, ()) for zeros in (True, False))
                findings.update(probe.compare({"$ref": name}, *(echo(kind, b) for b in sent)))
    for name, definition in definitions.items():
        for field, node in definition["properties"].items():
            is_plain = (name, field, False) in findings and (name, field, True) not in findings
            if _zero_of(node) is not None and not is_plain:
                node["pointer"] = True


def _zero_of(node: JSON) -> object:
    return _ZEROS_BY_FORMAT.get(node.get("format", ""), _ZEROS.get(node.get("type", "")))


class _Probe:
    def __init__(self, definitions: dict[str, JSON]) -> None:
        self._definitions = definitions

    def body(self, node: JSON, zeros: bool, enclosing: tuple[str, ...]) -> Any:
        """With every struct that the node can hold."""
        if (name := node.get("$ref")) and name not in enclosing:
            fields = self._definitions[name]["properties"].items()
            values = {f: self.body(each, zeros, (*enclosing, name)) for f, each in fields}
            return {field: value for field, value in values.items() if value is not None}
        if "$ref" in node.get("items", {}):
            item = self.body(node["items"], zeros, enclosing)
            return None if item is None else [item]
        return _zero_of(node) if zeros else None

    def compare(self, node: JSON, at_zero: Any, absent: Any) -> Iterator[Finding]:
        if at_zero is None or absent is None:
            return
        if "items" in node:
            for pair in zip(at_zero[:1], absent[:1], strict=False):
                yield from self.compare(node["items"], *pair)
        elif name := node.get("$ref"):
            for field, each in self._definitions[name]["properties"].items():
                pair = at_zero.get(field), absent.get(field)
                yield name, field, pair[0] != pair[1]
                yield from self.compare(each, *pair)


@contextmanager
def _echoing(api: Api) -> Iterator[Echo]:
    caught: list[JSON] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = decode(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            caught.append(request["object"])
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(encode(review | {"response": {"uid": request["uid"]}}))

        def log_message(self, format: str, *args: Any) -> None:
            pass

    def echo(kind: Kind, body: JSON) -> JSON | None:
        caught.clear()
        head = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": _METADATA}
        with suppress(ApiError):
            api.request("POST", kind.path("default"), body | head, query={"dryRun": "All"})
        return caught[0] if caught else None

    now, lifetime = datetime.now(UTC), timedelta(days=1)
    authority = new_authority(_NAME, now, lifetime)
    leaf = issue(authority, _NAME, now, lifetime, hosts=["127.0.0.1"])
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        context = context_for(Tls(), leaf.certificate_pem, leaf.key_pem)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        api.create(_WEBHOOKS, _configuration(server.server_port, authority.certificate_pem))
        try:
            await_ready("the webhook", lambda: echo(ConfigMap.kind, {}) is not None, [])
            yield echo
        finally:
            api.delete(_WEBHOOKS, Key("", _NAME))
            server.shutdown()


def _configuration(port: int, authority: bytes) -> JSON:
    everything = {name: ["*"] for name in ("apiGroups", "apiVersions", "resources")}
    client = {"url": f"https://127.0.0.1:{port}/", "caBundle": base64.b64encode(authority).decode()}
    webhook = {
        "name": _NAME,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": client,
        "objectSelector": {"matchLabels": _METADATA["labels"]},
        "rules": [everything | {"operations": ["CREATE"]}],
    }
    return {"metadata": {"name": _NAME}, "webhooks": [webhook]}
