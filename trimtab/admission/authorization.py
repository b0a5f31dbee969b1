"""The two hooks behind `Controller.authorize`.

The first checks the author and signs. Whoever could call it would be signed as anyone they named,
so its path holds a token. The API server quotes a hook's URL when a call fails, unless the failure
is ignored. So it is, and the second hook refuses what should have been signed and is not.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from trimtab.engine.approval.author import Author
from trimtab.engine.approval.secret import BY_AN_ADMINISTRATOR, PART, ApprovalSecret, recent
from trimtab.engine.approval.signatures import RELAYED, Signature
from trimtab.engine.listers import Lister
from trimtab.errors import Invalid, TrimtabError
from trimtab.kube.builtin import Secret
from trimtab.kube.codec import JSON, clone
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merged
from trimtab.kube.objects import Object, controlling_owner
from trimtab.sdk.review import Review
from trimtab.spec.annotations import APPROVAL_ANNOTATION
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Authorization


class Admission:
    """One request for a kind whose authors are checked."""

    def __init__(
        self, lister: Lister, request: JSON, submitted: JSON, fleet: Collection[ControllerSpec]
    ) -> None:
        declared = lister.spec.controller.authorization
        assert declared
        self._declared: Authorization[Any] = declared
        self._lister, self._request, self._submitted = lister, request, submitted
        self._fleet = fleet
        stored = request.get("oldObject") or {}
        self._old, self._old_fields = self._read(stored)
        body = submitted
        if declared.type.has_status_subresource:  # The server is about to discard this status.
            body = merged(merged(body, {"status": None}), {"status": stored.get("status")})
        self._new, self._fields = self._read(body)

    def sign(self, warnings: list[str]) -> JSON:
        """The object to store. Raises `Denied` if its author may not ask for what it does."""
        new, old = self._new, self._old
        if old and new is None:
            # Raises. No reconcile would see it any more, so nothing could stop it either.
            self._declared.type.from_json(self._submitted)
        if new is None or self._fields is None:
            return self._submitted
        if old and self._fields == self._old_fields:
            # `kubectl replace` drops annotations. Signing anew would lend an editor's rights.
            kept = old.annotations.get(APPROVAL_ANNOTATION)
            return self._with(kept) if kept and not self._is_signed(new) else self._submitted
        user: JSON | None = self._request.get("userInfo", {})
        if RELAYED in new.annotations:
            if (origin := self._signature_of_owner(new)) is None:
                return self._submitted
            user = origin.user
        if user is not None:
            request = self._request | {"userInfo": user}
            self._declared.check(new, Review(self._lister, request, old, warnings))
        if self._request.get("dryRun"):
            return self._submitted
        return self._with(self._secret.signer.sign(new, self._fields, Signature(user, time.time())))

    def verify(self) -> None:
        new = self._new
        if new is None or self._fields in (None, self._old_fields) or self._request.get("dryRun"):
            return
        if not (RELAYED in new.annotations or self._is_signed(new)):
            raise TrimtabError("its author could not be checked just now; try again")

    def _signature_of_owner(self, new: Object) -> Signature | None:
        """For what another controller relays. Within one, `inherits` finds the author.

        Anyone can name an owner, so this is only for a writer who could sign anyway.
        """
        api, ours = self._lister.api, self._lister.spec
        reference = controlling_owner(new.metadata) or {}
        for spec in (each for each in self._fleet if each.root != ours.root):
            declared = spec.controller.authorization
            if declared is None or declared.type.kind.name != reference.get("kind"):
                continue
            writer, key = Author(api, self._request.get("userInfo", {})), ours.home.key(PART)
            if not writer.may("get", Secret, namespace=key.namespace, name=key.name):
                return None
            body = api.get(declared.type.kind, Key(new.namespace, reference["name"]))
            if body and body["metadata"]["uid"] == reference["uid"]:
                owner = declared.type.from_json(body)
                if not declared.enabled(spec.settings):
                    return BY_AN_ADMINISTRATOR
                return self._secret.signature_of(spec.root, owner, declared.fields(owner))
        return None

    @property
    def _secret(self) -> ApprovalSecret:
        return recent(self._lister.api, self._lister.spec.home)

    def _is_signed(self, obj: Object) -> bool:
        return self._secret.signer.verify(obj, self._fields) is not None

    def _with(self, signature: str) -> JSON:
        return merged(
            self._submitted, {"metadata": {"annotations": {APPROVAL_ANNOTATION: signature}}}
        )

    def _read(self, body: JSON) -> tuple[Object | None, object]:
        """One that its model refuses is never signed, and is checked once it is corrected."""
        if body and self._declared.enabled(self._lister.spec.settings):
            with suppress(Invalid):
                obj = self._declared.type.from_json(clone(body))
                return obj, self._declared.fields(obj)
        return None, None
