"""Keeps Redis from reading or forging what it stores."""

import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
_SALT_BYTES = 8
_NONCE_BYTES = 12


class Seal:
    """AES-GCM, bound to the place where a value is kept, so that it cannot be moved either."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._digest_key = hmac.digest(key, b"digest", "sha256")

    def close(self, place: str, data: bytes) -> bytes:
        header = os.urandom(_SALT_BYTES + _NONCE_BYTES)
        salt, nonce = header[:_SALT_BYTES], header[_SALT_BYTES:]
        return header + self._cipher(salt).encrypt(nonce, data, place.encode())

    def open(self, place: str, sealed: bytes) -> bytes | None:
        start = _SALT_BYTES + _NONCE_BYTES
        salt, nonce = sealed[:_SALT_BYTES], sealed[_SALT_BYTES:start]
        try:
            return self._cipher(salt).decrypt(nonce, sealed[start:], place.encode())
        except (InvalidTag, ValueError):
            return None

    def digest(self, data: bytes) -> str:
        """Keyed, because a plain hash of a short field could be reversed by guessing."""
        return hmac.digest(self._digest_key, data, "sha256")[:12].hex()

    def _cipher(self, salt: bytes) -> AESGCM:
        # Random nonces are safe for 2^32 messages per key, which a busy fleet passes in weeks.
        return AESGCM(hmac.digest(self._key, b"body" + salt, "sha256"))
