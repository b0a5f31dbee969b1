"""A validating webhook that allows everything, late."""

import asyncio
import base64
import ssl
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from aiohttp import web

from benchmarks.servers.serving import serve, started
from benchmarks.stage import Stage
from trimtab.kube.builtin import ValidatingWebhookConfiguration
from trimtab.testing import Cluster

DELAY_SECONDS = 0.05


@contextmanager
def delaying(stage: Stage, resources: Sequence[str]) -> Iterator[None]:
    """Creates and updates of these resources take longer, for the rest of the stage's life."""
    authority = (stage.plane.kubeconfig.parent / "ca.crt").read_bytes()
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"]}
    with started(stage, "slow_webhook") as (url, _):
        hook: Any = {
            "name": "slow.bench.trimtab.example",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "rules": [{**rule, "resources": list(resources)}],
            "clientConfig": {"url": f"{url}/", "caBundle": base64.b64encode(authority).decode()},
        }
        configuration = ValidatingWebhookConfiguration(metadata={"name": "slow"}, webhooks=[hook])
        Cluster(stage.plane.api, "").create(configuration)
        yield


async def _allow(request: web.Request) -> web.Response:
    review = orjson.loads(await request.read())
    review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
    await asyncio.sleep(DELAY_SECONDS)
    return web.Response(body=orjson.dumps(review), content_type="application/json")


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/", _allow)
    serve(app, Path(sys.argv[1]), int(sys.argv[2]), ssl.CERT_NONE)
