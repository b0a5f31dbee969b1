"""Serves every controller's `dev_service`: python -m trimtab.sandbox.dev_services HOST PORT"""

import io
import socket
import sys
from collections.abc import Iterable, Mapping
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment
from wsgiref.util import shift_path_info

from trimtab.config.development import folder_of
from trimtab.config.setup import Setup
from trimtab.logs import log
from trimtab.roles.logging import start_logging


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def wsgi_server(host: str, port: int, application: WSGIApplication) -> WSGIServer:
    def with_whole_body(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        """wsgiref hands over the socket, where a read past the body's end would wait for ever."""
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        return application(environ | {"wsgi.input": io.BytesIO(body)}, respond)

    return make_server(host, port, with_whole_body, _Server, _Quiet)


def serve_stand_ins(setup: Setup, host: str, port: int) -> None:
    start_logging(setup, None)
    applications = {}
    for controller in (each.controller for each in setup.roots):
        folder_of(controller).mkdir(exist_ok=True)
        if controller.dev_application:
            applications[controller.name] = controller.dev_application(folder_of(controller))
    log.info("serving development stand-ins, not for production", controllers=list(applications))
    wsgi_server(host, port, _by_first_step(applications)).serve_forever()


def _by_first_step(applications: Mapping[str, WSGIApplication]) -> WSGIApplication:
    def dispatch(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        name = shift_path_info(environ) or ""
        if name in applications:
            return applications[name](environ, respond)
        respond("200 OK" if name == "readyz" else "404 Not Found", [])
        return []

    return dispatch


if __name__ == "__main__":
    serve_stand_ins(Setup.from_environment(), sys.argv[1], int(sys.argv[2]))
