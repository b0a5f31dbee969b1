"""Each Widget makes one call to another system, and then gets its status."""

import os
from typing import Any

import aiohttp
import kopf


@kopf.on.startup()
async def tune(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: Any) -> None:
    settings.posting.enabled = False
    settings.persistence.progress_storage = kopf.StatusProgressStorage()
    settings.persistence.diffbase_storage = kopf.StatusDiffBaseStorage()
    connector = aiohttp.TCPConnector(limit=0)
    memo.session = aiohttp.ClientSession(os.environ["VENDOR_URL"], connector=connector)


@kopf.on.create("bench.trimtab.example", "v1", "widgets")
async def create(spec: kopf.Spec, patch: kopf.Patch, memo: kopf.Memo, **_: Any) -> None:
    async with memo.session.get("/") as reply:
        await reply.read()
    patch.status["value"] = spec["value"]
