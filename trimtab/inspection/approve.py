"""Finds the objects that wait for approval, and signs them as an administrator."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from trimtab.config.setup import Setup
from trimtab.engine.approval.secret import PART, ApprovalSecret
from trimtab.engine.approval.signatures import Signature
from trimtab.engine.approval.verifier import checked_objects
from trimtab.engine.listers import LiveLister
from trimtab.errors import ConfigError, NotFound
from trimtab.kube.builtin import Secret
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key, Kind
from trimtab.kube.objects import Object
from trimtab.spec.annotations import APPROVAL_ANNOTATION
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.declarations import Authorization
from trimtab.spec.installation import Home


class Request(NamedTuple):
    """An object as it was shown. An edit made since is not approved with it."""

    obj: Object
    declared: Authorization[Any]

    def __str__(self) -> str:
        name = f"{self.obj.kind.name} {str(self.obj.key).removeprefix('/')}"
        return ": ".join(filter(None, (name, self.declared.describe(self.obj))))


class Approver:
    def __init__(self, api: Api, setup: Setup) -> None:
        self._api = api
        self._checked = [
            (spec, declared)
            for spec in setup.controllers.values()
            if (declared := spec.controller.authorization) and declared.enabled(spec.settings)
        ]
        if not self._checked:
            raise ConfigError("none of these controllers checks authors, so nothing can wait")
        name = Home(setup.config.namespace, setup.config.installation).key(PART)
        if (body := api.get(Secret.kind, name)) is None:
            raise ConfigError(f"Secret {name} not found; install Trimtab, or give its --config")
        self._secret = ApprovalSecret(body)

    @property
    def kinds(self) -> list[Kind]:
        return [declared.type.kind for _, declared in self._checked]

    def waiting(self, namespace: str) -> Iterator[Request]:
        for spec, declared in self._checked:
            for obj, fields in checked_objects(self._api, spec, declared, namespace):
                if not self._goes_on(spec, declared, obj, fields):
                    yield Request(obj, declared)

    def named(self, kind: Kind, key: Key) -> Request:
        """Even one that is signed, since its author may have left."""
        declared = next(each for _, each in self._checked if each.type.kind == kind)
        if (body := self._api.get(kind, key)) is None:
            raise NotFound(f"{kind.name} {key} not found", 404)
        request = Request(declared.type.from_json(body), declared)
        if declared.fields(request.obj) is None:
            raise ConfigError(f"{kind.name} {key} asks for nothing that needs approval")
        return request

    def approve(self, request: Request) -> None:
        obj, fields = request.obj, request.declared.fields(request.obj)
        signature = self._secret.signer.sign(obj, fields, Signature(None, time.time()))
        change = {"metadata": {"uid": obj.uid, "annotations": {APPROVAL_ANNOTATION: signature}}}
        stored = self._api.patch(obj.kind, obj.key, change, manager="trimtab")
        if request.declared.fields(obj.from_json(stored)) != fields:
            raise ConfigError("it was edited after it was listed")

    def _goes_on(
        self, spec: ControllerSpec, declared: Authorization[Any], obj: Object, fields: object
    ) -> bool:
        return self._secret.vouches_for(spec.root, declared, obj, fields) or bool(
            declared.inherits(obj, LiveLister(spec, self._api))
        )
