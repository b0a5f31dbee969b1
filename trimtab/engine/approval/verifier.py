"""Tells a reconcile whether admission has checked an object, and who wrote it."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from trimtab.engine.approval import secret
from trimtab.engine.approval.author import Author
from trimtab.engine.approval.secret import ApprovalSecret
from trimtab.engine.approval.signatures import Signature, Signer
from trimtab.errors import Invalid, NotFound
from trimtab.kube.client import Api
from trimtab.kube.objects import Object
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Authorization


class Approvals:
    """Plans and tests, where no admission runs, have subclasses."""

    def __init__(self, spec: ControllerSpec, api: Api) -> None:
        self._spec = spec
        self._api = api

    def record_begun(self) -> None:
        """Before anything begins under this installation, or that too would count as approved."""
        for declared in self._spec.authorizations:
            if declared.enabled(self._spec.settings):
                self._secret(declared)

    def author_of(self, declared: Authorization[Any], obj: Object, fields: object) -> Author | None:
        signature = self._secret(declared).signature_of(self._spec.root, obj, fields)
        return Author(self._api, signature.user) if signature else None

    def signature_for(
        self, declared: Authorization[Any], obj: Object, fields: object, author: Author
    ) -> str | None:
        """As the webhook would sign it, had this author written it now."""
        return self._secret(declared).signer.sign(obj, fields, Signature(author._user, time.time()))

    def _secret(self, declared: Authorization[Any]) -> ApprovalSecret:
        return secret.with_begun(
            self._api,
            self._spec.home,
            self._spec.root,
            declared.type.kind,
            lambda signer: self._unsigned_but_begun(declared, signer),
        )

    def _unsigned_but_begun(self, declared: Authorization[Any], signer: Signer) -> Iterator[bytes]:
        for obj, fields in checked_objects(self._api, self._spec, declared):
            if declared.begun(obj) and not signer.verify(obj, fields):
                yield signer.digest(obj, fields)


def checked_objects(
    api: Api, spec: ControllerSpec, declared: Authorization[Any], namespace: str = ""
) -> Iterator[tuple[Object, object]]:
    """Each live object that needs approval, with its checked fields."""
    kind = declared.type.kind
    watched = (spec.settings.namespaces if kind.namespaced else None) or [namespace]
    with suppress(NotFound):  # Its CRD is not installed.
        pages = (p for each in watched if namespace in ("", each) for p in api.pages(kind, each))
        for body in (body for page in pages for body in page.items):
            with suppress(Invalid):
                obj = declared.type.from_json(body)
                if (fields := declared.fields(obj)) is not None:
                    yield obj, fields
