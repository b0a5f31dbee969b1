"""The two hooks behind `Controller.authorize`.

The first checks the author and signs. Whoever could call it would be signed as anyone they named,
so its path holds a token. The API server quotes a hook's URL when a call fails, unless the failure
is ignored. So it is, and the second hook refuses what should have been signed and is not.
"""

import time
from contextlib import suppress
from typing import Any

from trimtab.engine import approval_secret
from trimtab.engine.backend import Backend
from trimtab.engine.declarations import Authorization
from trimtab.engine.review import Review
from trimtab.engine.signatures import APPROVAL, RELAYED, Signature, Signer
from trimtab.errors import Invalid, TrimtabError
from trimtab.kube.codec import JSON, clone
from trimtab.kube.compare import merged
from trimtab.kube.objects import Object


class Admission:
    """One request for a kind whose authors are checked."""

    def __init__(self, backend: Backend, request: JSON, submitted: JSON) -> None:
        declared = backend.enabled.controller.authorization
        assert declared
        self._declared: Authorization[Any] = declared
        self._backend, self._request, self._submitted = backend, request, submitted
        stored = request.get("oldObject") or {}
        self._old, self._old_fields = self._read(stored)
        body = submitted
        if declared.type.has_status_subresource:  # The server is about to discard this status.
            body = merged(merged(body, {"status": None}), {"status": stored.get("status")})
        self._new, self._fields = self._read(body)

    def sign(self) -> JSON:
        """The object to store. Raises `Denied` if its author may not ask for what it does."""
        new, old = self._new, self._old
        if old and new is None:
            # Raises. No reconcile would see it any more, so nothing could stop it either.
            self._declared.type.from_json(self._submitted)
        if new is None or self._fields is None:
            return self._submitted
        if old and self._fields == self._old_fields:
            # `kubectl replace` drops annotations. Signing anew would lend an editor's rights.
            kept = old.annotations.get(APPROVAL)
            return self._with(kept) if kept and not self._is_signed(new) else self._submitted
        if RELAYED in new.annotations:
            return self._submitted
        review = Review(self._backend, self._request, old)
        self._declared.check(new, review)
        if review.dry_run:
            return self._submitted
        signature = Signature(review.user, time.time())
        return self._with(self._signer.sign(new, self._fields, signature))

    def verify(self) -> None:
        new = self._new
        if new is None or self._fields in (None, self._old_fields) or self._request.get("dryRun"):
            return
        if not (RELAYED in new.annotations or self._is_signed(new)):
            raise TrimtabError("its author could not be checked just now; try again")

    @property
    def _signer(self) -> Signer:
        return approval_secret.recent(self._backend.api, self._backend.enabled.home).signer

    def _is_signed(self, obj: Object) -> bool:
        return self._signer.verify(obj, self._fields) is not None

    def _with(self, signature: str) -> JSON:
        return merged(self._submitted, {"metadata": {"annotations": {APPROVAL: signature}}})

    def _read(self, body: JSON) -> tuple[Object | None, object]:
        """One that its model refuses is never signed, and is checked once it is corrected."""
        if body and self._declared.enabled(self._backend.enabled.settings):
            with suppress(Invalid):
                obj = self._declared.type.from_json(clone(body))
                return obj, self._declared.fields(obj)
        return None, None
