"""The Widget controller as fast as we can make it on kopf.

Its handlers are async and post plain JSON, and kopf's own bookkeeping shares the status write.
"""

import ssl
from typing import Any

import aiohttp
import kopf
import kubernetes

WIDGETS = ("bench.trimtab.example", "v1", "widgets")


@kopf.on.startup()
async def tune(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: Any) -> None:
    settings.posting.enabled = False
    settings.persistence.progress_storage = kopf.StatusProgressStorage()
    settings.persistence.diffbase_storage = kopf.StatusDiffBaseStorage()

    kubernetes.config.load_kube_config()
    config = kubernetes.client.Configuration.get_default_copy()
    tls = ssl.create_default_context(cafile=config.ssl_ca_cert)
    tls.load_cert_chain(config.cert_file, config.key_file)
    connector = aiohttp.TCPConnector(ssl=tls, limit=16)
    memo.session = aiohttp.ClientSession(config.host, connector=connector, raise_for_status=True)


@kopf.on.create(*WIDGETS)
async def create(
    name: str, namespace: str, spec: kopf.Spec, patch: kopf.Patch, memo: kopf.Memo, **_: Any
) -> None:
    for number in range(3):
        part = {"metadata": {"name": f"{name}-{number}"}, "data": {"widget": name}}
        kopf.append_owner_reference(part)
        async with memo.session.post(
            f"/api/v1/namespaces/{namespace}/configmaps", json=part
        ) as reply:
            await reply.read()
    patch.status["value"] = spec["value"]


@kopf.on.update(*WIDGETS)
async def update(spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    patch.status["value"] = spec["value"]
