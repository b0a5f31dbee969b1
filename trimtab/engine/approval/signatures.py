"""The annotation that proves who wrote an object's checked fields. All pure but for a nonce."""

import base64
import hmac
import os
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.merge_patch import merged
from trimtab.kube.objects import Object
from trimtab.spec.annotations import APPROVAL_ANNOTATION

RELAYED = "trimtab/relayed"

KEY_BYTES = 32
DIGEST_BYTES = 12
CLOCK_SKEW_SECONDS = 300
_NONCE_BYTES = 12


class Signature(NamedTuple):
    user: JSON | None
    """None if an administrator approved the object."""
    signed_at: float


def relayed(body: JSON) -> JSON:
    """Mark an object, or a patch of one, whose content a controller copies from someone else.

    An `authorize` check never takes the controller for the author of such an object.
    """
    return merged(body, {"metadata": {"annotations": {RELAYED: "true"}}})


class Signer:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._cipher = AESGCM(self._derived(b"signature"))

    def sign(self, obj: Object, fields: object, signature: Signature) -> str:
        """Encrypted, since a user's groups and extras are not for everyone who reads the object."""
        nonce, subject = os.urandom(_NONCE_BYTES), _subjects(obj, fields)[0]
        sealed = self._cipher.encrypt(nonce, encode(list(signature)), subject)
        return base64.b64encode(nonce + sealed).decode()

    def verify(self, obj: Object, fields: object) -> Signature | None:
        for subject in _subjects(obj, fields):
            with suppress(InvalidTag, ValueError):
                data = base64.b64decode(obj.annotations.get(APPROVAL_ANNOTATION, ""))
                opened = self._cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], subject)
                signature = Signature(*decode(opened))
                # No UID exists yet when a create is admitted. Time tells a later copy apart.
                is_copy = _created(obj) > signature.signed_at + CLOCK_SKEW_SECONDS
                return None if is_copy else signature
        return None

    def digest(self, obj: Object, fields: object) -> bytes:
        """Stands for this very object, for as long as these fields stay as they are."""
        return self._derived(b"digest" + encode([obj.uid, fields], canonical=True))[:DIGEST_BYTES]

    @property
    def path_token(self) -> str:
        """Only the API server is given this, so it tells a real request from a made-up one."""
        return self._derived(b"path").hex()

    def _derived(self, purpose: bytes) -> bytes:
        return hmac.digest(self._key, purpose, "sha256")


def _subjects(obj: Object, fields: object) -> list[bytes]:
    """A generated name is chosen only after the object is signed."""
    names = [
        [part, obj.metadata[part]] for part in ("name", "generateName") if obj.metadata.get(part)
    ]
    where = obj.kind.resource, obj.namespace
    return [encode([*where, name, fields], canonical=True) for name in names or [[]]]


def _created(obj: Object) -> float:
    stamp = obj.metadata.get("creationTimestamp")
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0
