"""A loopback stand-in for OpenShift Cluster Manager and its token service.

Paths, parameters, statuses and fields are those of `clusters_mgmt/v1/openapi.json` in
openshift-online/ocm-api-model at 29454e66. That gives neither the rules for ids nor the login.
"""

import json
import re
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

BASE = "/api/clusters_mgmt/v1"
EXTERNAL_ID = "7d0b1c52-0f6e-4f5a-9d57-3c1e2b8a4f10"
OFFLINE_TOKEN = "offline-token-for-tests"
LONGEST_PAGE = 2
_LONGEST_ID = {"machine_pools": 30, "node_pools": 15}


class Ocm(ThreadingHTTPServer):
    """`fault(method, path)` gives None, a status, "garbage" or "lose reply"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bearers, self.issued = set(), []
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def reset(self):
        self.hosted, self.pools, self.calls = False, {}, []
        self.fault = lambda method, path: None

    def settings(self, secret):
        """The only way in which a test names a Secret, so that no default URL is ever used."""
        urls = {"ocmURL": self.url + BASE, "ocmTokenURL": f"{self.url}/token"}
        return {"enabled": True, "pollEvery": 1, "ocmSecretRef": {"name": secret}, **urls}

    def log_in(self, form):
        wanted = {"grant_type": "refresh_token", "client_id": "cloud-services"}
        if form != wanted | {"refresh_token": OFFLINE_TOKEN}:
            return 400, {"error": "invalid_grant", "error_description": str(form)}
        self.issued.append(bearer := secrets.token_hex())
        self.bearers.add(bearer)
        return 200, {"access_token": bearer, "token_type": "Bearer", "expires_in": 900}

    def answer(self, method, path, query, body):
        ours = "node_pools" if self.hosted else "machine_pools"
        match method, path.removeprefix(BASE).split("/")[1:]:
            case "GET", ["clusters"]:
                found = query["search"] == f"external_id = '{EXTERNAL_ID}'"
                return _page([{"kind": "Cluster", "id": "c1"}] * found, query)
            case "GET", ["clusters", "c1"]:
                return 200, {"kind": "Cluster", "id": "c1", "hypershift": {"enabled": self.hosted}}
            case "GET", ["clusters", "c1", pools] if pools == ours:
                return _page(list(self.pools.values()), query)
            case "POST", ["clusters", "c1", pools] if pools == ours:
                return self._create(body, _LONGEST_ID[pools])
            case "PATCH", ["clusters", "c1", pools, id] if pools == ours and id in self.pools:
                self.pools[id] |= body
                return 200, self.pools[id]
            case "DELETE", ["clusters", "c1", pools, id] if pools == ours and id in self.pools:
                del self.pools[id]
                return 204, None
        return _error(404, "Not found")

    def _create(self, pool, longest):
        if len(pool["id"]) > longest or not re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", pool["id"]):
            return _error(400, "The identifier is not valid")
        if "unknown" in pool.get("instance_type", ""):
            return _error(400, "The instance type is not supported")
        if self.pools.setdefault(pool["id"], pool) is not pool:
            return _error(409, "The pool already exists")
        return 201, pool


def _page(items, query):
    page, size = int(query.get("page", 1)), min(int(query.get("size", 100)), LONGEST_PAGE)
    shown = items[(page - 1) * size : page * size]
    return 200, {"page": page, "size": len(shown), "total": len(items), "items": shown}


def _error(status, reason):
    code = f"CLUSTERS-MGMT-{status}"
    return status, {"kind": "Error", "id": status, "code": code, "reason": reason}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        ocm, url = self.server, urlsplit(self.path)
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        ocm.calls.append((self.command, url.path))
        fault = ocm.fault(self.command, url.path)
        if isinstance(fault, int):
            status, reply = _error(fault, "Injected")
        elif url.path == "/token":
            status, reply = ocm.log_in(dict(parse_qsl(text)))
        elif self.headers["Authorization"].removeprefix("Bearer ") not in ocm.bearers:
            status, reply = _error(401, "The bearer token is expired")
        else:
            query, body = dict(parse_qsl(url.query)), text and json.loads(text)
            status, reply = ocm.answer(self.command, url.path, query, body)
        if fault != "lose reply":
            self.send_response(status)
            self.end_headers()
            data = b"" if reply is None else json.dumps(reply).encode()
            self.wfile.write(b"<html>" if fault == "garbage" else data)

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *_):
        pass
