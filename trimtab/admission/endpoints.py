"""One webhook's path on the server: its threads, its deadline, and its reply to a failure."""

import asyncio
import hmac
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeVar

from aiohttp import web

from trimtab.admission.guards import guards_of
from trimtab.admission.handlers import HookFailed, answer, refusal
from trimtab.admission.registration import path_of
from trimtab.config.setup import Setup
from trimtab.engine.approval import secret
from trimtab.engine.listers import Lister, LiveLister
from trimtab.errors import KnownError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.logs import log
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.hooks import DEFAULT_TIMEOUT, Hook

T = TypeVar("T")
Answer = Callable[[Lister, JSON, Collection[ControllerSpec]], JSON]

HOOKS_SHARE = 0.9
"""Of the timeout. The rest lets the reply that says why reach the API server in time."""


class Endpoint:
    def __init__(
        self,
        setup: Setup,
        api: Api,
        spec: ControllerSpec,
        path: str,
        hook: Hook | None,
        respond: Answer,
    ) -> None:
        self.path = path
        self.route = f"{path}.{{token}}" if hook and hook.action == "sign" else path
        self._api = replace(api, user_agent=spec.user_agent)
        self._spec, self._fleet, self._respond = spec, setup.controllers.values(), respond
        self._timeout = hook.timeout if hook else DEFAULT_TIMEOUT
        self._fails_closed = bool(hook and hook.checks_authors)
        # Its own, so that a hook that hangs holds up no other.
        self._threads = ThreadPoolExecutor(setup.config.threads, "hook")

    async def in_a_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def handle(self, http: web.Request) -> web.Response:
        try:
            request = dict(decode(await http.read())["request"])
        except (ValueError, KeyError, TypeError, ConnectionError):
            request = {}
        if not request.keys() >= {"uid", "operation"}:
            return web.Response(status=400, text="expected an AdmissionReview with a request\n")
        try:
            verdict = await self._verdict(request, http.match_info.get("token"))
        except HookFailed as failure:
            if not self._fails_closed:
                return web.Response(status=500, text=str(failure))
            verdict = refusal(500, "InternalError", str(failure))
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        body = encode(review | {"response": verdict | {"uid": request["uid"]}})
        return web.Response(body=body, content_type="application/json")

    async def _verdict(self, request: JSON, token: str | None) -> JSON:
        """Only the routes of signing hooks have a token."""
        seconds = self._timeout * HOOKS_SHARE
        lister = LiveLister(self._spec, replace(self._api, deadline=time.monotonic() + seconds))

        def judge() -> JSON:
            if token is not None and not _is_ours(token, lister):
                raise web.HTTPNotFound
            return self._respond(lister, request, self._fleet)

        try:
            # This also takes a request that has not begun out of the threads' queue.
            return await asyncio.wait_for(self.in_a_thread(judge), seconds)
        except TimeoutError:
            log.error("admission hook timed out", path=self.path, timeout=self._timeout)
            raise HookFailed(f"the hook ran out of its timeout of {self._timeout} s") from None


def endpoints_of(setup: Setup, api: Api) -> Iterator[Endpoint]:
    for spec in setup.controllers.values():
        for hook in spec.hooks:
            yield Endpoint(setup, api, spec, path_of(spec, hook), hook, partial(answer, hook))
        for guard in guards_of(setup, spec):
            yield Endpoint(setup, api, spec, guard.path, guard.hook, guard.answer)


def _is_ours(token: str, lister: Lister) -> bool:
    try:
        signer = secret.recent(lister.api, lister.spec.home).signer
    except KnownError as error:
        log.error("cannot read the signing key", error=str(error))
        return False
    return hmac.compare_digest(token.encode(errors="replace"), signer.path_token.encode())
