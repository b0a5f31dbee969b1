"""What the tests with a cloud's emulator share."""

import shutil
from http import HTTPStatus
from urllib.parse import quote
from wsgiref.util import is_hop_by_hop

import pytest
import urllib3

from tests.flyte.real import needs_isolation
from tests.flyte.services import Http


def needs(program):
    absent = pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")
    return [pytest.mark.slow, pytest.mark.external, needs_isolation, absent]


class Gateway(Http):
    """It goes down in place of the emulator behind it, which so forgets nothing."""

    def __init__(self, behind, rewrite=lambda method, path: path):
        self._behind, self._rewrite = behind, rewrite
        super().__init__(self._forward)

    def _forward(self, request, respond):
        method, path = request["REQUEST_METHOD"], quote(request["PATH_INFO"].encode("latin-1"))
        headers = {k[5:].replace("_", "-"): v for k, v in request.items() if k.startswith("HTTP_")}
        headers.pop("HOST")
        reply = urllib3.request(
            method,
            self._behind + self._rewrite(method, path),
            body=request["wsgi.input"].read(int(request.get("CONTENT_LENGTH") or 0)),
            headers=headers | {"Content-Type": request.get("CONTENT_TYPE", "")},
            retries=False,
        )
        reply.headers.setdefault("ETag", "0")  # fake-gcs-server has none for an upload.
        kept = [each for each in reply.headers.items() if not is_hop_by_hop(each[0])]
        respond(f"{reply.status} {HTTPStatus(reply.status).phrase}", kept)
        return [reply.data]
