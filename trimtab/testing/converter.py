"""Serves conversions from the test's own process, for as long as that lasts.

A CRD outlives a test, and Kubernetes' own controllers go on reading its objects.
"""

import asyncio
from dataclasses import replace
from functools import cache, partial

from aiohttp import web

from trimtab.admission.conversion import (
    conversion_of,
    conversion_path,
    converted_kinds,
    reply_to,
)
from trimtab.admission.routes import MAX_REVIEW_BYTES
from trimtab.config.setup import Setup
from trimtab.errors import ApiError
from trimtab.install import MANAGER
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged
from trimtab.kube.structural.crds import client_of, trusting
from trimtab.spec.versions import Versions
from trimtab.testing.listener import Listener
from trimtab.testing.waiting import eventually

_served: dict[str, Versions] = {}


def converting_here(setup: Setup) -> Setup:
    """The same, but that its CRDs name this process as their converter."""
    if not any(converted_kinds(setup)):
        return setup
    webhook = setup.config.webhook.model_copy(update={"url": _listener().url})
    return replace(setup, config=setup.config.model_copy(update={"webhook": webhook}))


def take_over_conversions(api: Api, setup: Setup) -> None:
    """Of those of its CRDs that are installed with a converter."""
    setup = converting_here(setup)
    for versions in converted_kinds(setup):
        _served[conversion_path(setup.config, versions)] = versions
        where = CustomResourceDefinition.kind, Key("", versions.stored.kind.resource)
        live = api.get(*where) or {}
        ours = {"spec": {"conversion": conversion_of(setup.config, versions)}}
        ours = trusting(ours, _listener().authority)
        if client_of(live) and merged(live, ours) != live:
            api.patch(*where, ours, manager=MANAGER)
            eventually(partial(_is_reached, api, versions))


def _is_reached(api: Api, versions: Versions) -> bool:
    """An API server hears of a change to a CRD a moment after it has stored it."""
    try:
        # A list may come from its cache, but a read by name is converted anew.
        for body in next(api.pages(versions.stored.kind, metadata_only=True, size=1)).items:
            for model in versions.models:
                api.get(model.kind, Key.of(body))
    except ApiError as error:
        return "cannot be converted" in str(error)
    return True


async def _convert(http: web.Request) -> web.Response:
    versions, review = _served.get(http.path), await http.read()
    reply = await asyncio.to_thread(reply_to, versions, review) if versions else None
    return web.Response(status=200 if reply else 400, body=reply, content_type="application/json")


@cache
def _listener() -> Listener:
    application = web.Application(client_max_size=MAX_REVIEW_BYTES)
    application.router.add_post("/{path:.*}", _convert)
    return Listener(application)
