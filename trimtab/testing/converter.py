"""Serves conversions from the test's own process, for as long as that lasts.

A CRD outlives a test, and Kubernetes' own controllers go on reading its objects.
"""

import base64
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from trimtab.admission.certificates import context_for, issue, new_authority
from trimtab.admission.conversion import (
    conversion_of,
    conversion_path,
    converted_kinds,
    reply_to,
)
from trimtab.config.schema import Tls
from trimtab.config.setup import Setup
from trimtab.errors import ApiError
from trimtab.install import MANAGER
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.merge_patch import merged
from trimtab.kube.structural.crds import client_of, trusting
from trimtab.spec.versions import Versions
from trimtab.testing.waiting import eventually

_HOST = "127.0.0.1"
_LIFETIME = timedelta(days=30)
_served: dict[str, Versions] = {}


def converting_here(setup: Setup) -> Setup:
    """The same, but that its CRDs name this process as their converter."""
    if not any(converted_kinds(setup)):
        return setup
    webhook = setup.config.webhook.model_copy(update={"url": _server()[0]})
    return replace(setup, config=setup.config.model_copy(update={"webhook": webhook}))


def take_over_conversions(api: Api, setup: Setup) -> None:
    """Of those of its CRDs that are installed with a converter."""
    setup = converting_here(setup)
    for versions in converted_kinds(setup):
        _served[conversion_path(setup.config, versions)] = versions
        where = CustomResourceDefinition.kind, Key("", versions.stored.kind.resource)
        live = api.get(*where) or {}
        ours = {"spec": {"conversion": conversion_of(setup.config, versions)}}
        ours = trusting(ours, _server()[1])
        if client_of(live) and merged(live, ours) != live:
            api.patch(*where, ours, manager=MANAGER)
            eventually(partial(_is_reached, api, versions.stored.kind))


def _is_reached(api: Api, kind: Kind) -> bool:
    """An API server hears of a change to a CRD a moment after it has stored it."""
    try:
        next(api.pages(kind, metadata_only=True, size=1))
    except ApiError as error:
        return "cannot be converted" in str(error)
    return True


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        review = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        versions = _served.get(self.path.partition("?")[0])
        reply = (reply_to(versions, review) if versions else None) or b""
        self.send_response(200 if reply else 400)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, *_: object) -> None:
        """The API server drops connections as CRDs change, and reports any failure itself."""


@cache
def _server() -> tuple[str, str]:
    """Its URL, and its authority in base64."""
    now = datetime.now(UTC)
    authority = new_authority("trimtab-testing", now, _LIFETIME)
    leaf = issue(authority, _HOST, now, _LIFETIME, hosts=[_HOST])
    context = context_for(Tls(), leaf.certificate_pem, leaf.key_pem)
    server = _Server((_HOST, 0), _Handler)
    server.socket = context.wrap_socket(
        server.socket, server_side=True, do_handshake_on_connect=False
    )
    threading.Thread(target=server.serve_forever, name="conversions", daemon=True).start()
    bundle = base64.b64encode(authority.certificate_pem).decode()
    return f"https://{_HOST}:{server.server_port}", bundle
