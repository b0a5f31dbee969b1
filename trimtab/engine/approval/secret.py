"""The Secret `<installation>-approval`: the signing key, and the objects that had begun."""

import base64
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

from trimtab.engine.approval.signatures import DIGEST_BYTES, KEY_BYTES, Signature, Signer
from trimtab.engine.key_secrets import checked_key, get_or_create
from trimtab.errors import Conflict, NotFound
from trimtab.kube.builtin import Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.kube.objects import Object
from trimtab.logs import log
from trimtab.spec.declarations import Authorization
from trimtab.spec.installation import Home

PART = "approval"
FRESH_SECONDS = 10
BY_AN_ADMINISTRATOR = Signature(None, 0)
MAX_BEGUN = 20_000
"""For each kind. Any more wait for `trimtab approve`."""
_SECRET_BYTES = 1 << 20
_BEGUN = "begun."


class ApprovalSecret:
    """One reading of it."""

    def __init__(self, body: JSON) -> None:
        self._secret = Secret.from_json(body)
        data = {name: base64.b64decode(text) for name, text in self._secret.data.items()}
        self.signer = Signer(checked_key(body, KEY_BYTES))
        self._begun = {name: _split(each) for name, each in data.items() if name.startswith(_BEGUN)}
        self._free_bytes = _SECRET_BYTES - sum(map(len, data.values()))

    @classmethod
    def read(cls, api: Api, home: Home) -> "ApprovalSecret":
        return cls(get_or_create(api, home.key(PART), KEY_BYTES))

    def begun(self, root: str, kind: Kind) -> frozenset[bytes] | None:
        """Their digests, or None if this installation has yet to reconcile that kind."""
        return self._begun.get(_entry(root, kind))

    def signature_of(self, root: str, obj: Object, fields: object) -> Signature | None:
        """Having begun, with these fields, is as good as an administrator's."""
        if signature := self.signer.verify(obj, fields):
            return signature
        had_begun = self.signer.digest(obj, fields) in (self.begun(root, obj.kind) or ())
        return BY_AN_ADMINISTRATOR if had_begun else None

    def vouches_for(
        self, root: str, declared: Authorization[Any], obj: Object, fields: object
    ) -> bool:
        """Whether a fleet finds it approved, or will when it first runs."""
        will_be_recorded = self.begun(root, obj.kind) is None and declared.begun(obj)
        return will_be_recorded or self.signature_of(root, obj, fields) is not None

    def record_begun(self, api: Api, root: str, kind: Kind, digests: Iterable[bytes]) -> None:
        """Of several that try at once, the first counts.

        A tenant can make any number of objects, so a kind gets only a third of the room left.
        """
        room, found = min(MAX_BEGUN, self._free_bytes // DIGEST_BYTES // 3), iter(digests)
        data = {_entry(root, kind): base64.b64encode(b"".join(islice(found, room))).decode()}
        left_out = sum(1 for _ in found)
        guard = {"resourceVersion": self._secret.resource_version}
        with suppress(Conflict):
            api.patch(Secret.kind, self._secret.key, {"metadata": guard, "data": data})
            if left_out:
                log.warning(
                    "too many objects had begun to record all; the rest wait for `trimtab approve`",
                    controller=root,
                    kind=kind.resource,
                    objects=left_out,
                )


def forget_begun(api: Api, home: Home, root: str) -> None:
    """Another operator has been in charge, so what it began is to be recorded anew."""
    with suppress(NotFound):
        secret = Secret.from_json(api.request("GET", Secret.kind.path(*home.key(PART))))
        if entries := [name for name in secret.data if name.startswith(f"{_BEGUN}{root}.")]:
            api.patch(Secret.kind, secret.key, {"data": dict.fromkeys(entries)})


_lock = threading.Lock()
_latest: dict[tuple[object, Home], tuple[float, ApprovalSecret]] = {}


def recent(api: Api, home: Home) -> ApprovalSecret:
    """This process's latest reading, if that is fresh."""
    read_at, secret = _latest.get((api.transport, home), (0, None))
    return secret if secret and time.monotonic() < read_at + FRESH_SECONDS else _renewed(api, home)


def with_begun(
    api: Api, home: Home, root: str, kind: Kind, find: Callable[[Signer], Iterable[bytes]]
) -> ApprovalSecret:
    """As `recent`, once what `find` yields has been recorded, by this process or by another."""
    while (secret := recent(api, home)).begun(root, kind) is None:
        with _lock:  # One list of the whole kind is enough for a process.
            if (secret := recent(api, home)).begun(root, kind) is None:
                secret.record_begun(api, root, kind, find(secret.signer))
                _renewed(api, home)
    return secret


def _renewed(api: Api, home: Home) -> ApprovalSecret:
    secret = ApprovalSecret.read(api, home)
    _latest[api.transport, home] = time.monotonic(), secret
    return secret


def _entry(root: str, kind: Kind) -> str:
    return f"{_BEGUN}{root}.{kind.resource}"


def _split(digests: bytes) -> frozenset[bytes]:
    return frozenset(digests[at : at + DIGEST_BYTES] for at in range(0, len(digests), DIGEST_BYTES))
