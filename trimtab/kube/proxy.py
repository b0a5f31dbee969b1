"""Calls to a pod or a Service by way of the API server. What answers is not trusted."""

import time
from collections.abc import Mapping

import urllib3

from trimtab.errors import ApiError
from trimtab.kube.client import Api

MAX_REPLY_BYTES = 8 << 20
TOO_LARGE = f"the reply is larger than {MAX_REPLY_BYTES >> 20} MiB"


def proxied(
    api: Api, method: str, target: str, headers: Mapping[str, str], body: bytes, seconds: float
) -> tuple[int, bytes]:
    if api.gate:
        api.gate()
    gives_up_at = time.monotonic() + seconds
    sent = {"User-Agent": api.user_agent, **headers}
    response = api.transport.stream(target, sent, seconds, method, body or None)
    data = bytearray()
    try:
        while chunk := response.read1(1 << 16):
            data += chunk
            if len(data) > MAX_REPLY_BYTES:
                raise ApiError(TOO_LARGE)
            if time.monotonic() > gives_up_at:
                raise ApiError(f"the reply took more than {seconds:g} s")
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise api.transport.failure(error) from None
    finally:
        response.close()
        response.release_conn()
    return response.status, bytes(data)
