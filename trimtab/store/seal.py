"""Keeps Redis from reading or forging what it stores."""

import hmac
import itertools
import os
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

KEY_BYTES = 32
_SALT_BYTES = 8
_NONCE_BYTES = 12
_MESSAGES_PER_SALT = 1 << 24


class _Series(NamedTuple):
    """Messages under one derived key. Their nonces count up from a random start."""

    salt: bytes
    cipher: AESGCM
    first_nonce: int
    numbers: Iterator[int]
    pid: int


class Seal:
    """AES-GCM, bound to the place where a value is kept, so that it cannot be moved either."""

    def __init__(self, key: bytes) -> None:
        self._digests = hmac.new(hmac.digest(key, b"digest", "sha256"), digestmod="sha256")
        # One key is safe for only so many messages, which a busy fleet passes in weeks.
        self._cipher = lru_cache(maxsize=1024)(
            lambda salt: AESGCM(hmac.digest(key, b"body" + salt, "sha256"))
        )
        self._series = self._new_series()

    def close(self, place: str, data: bytes) -> bytes:
        series = self._series
        number = next(series.numbers)
        # A fork must not go on with its parent's nonces.
        if number >= _MESSAGES_PER_SALT or series.pid != os.getpid():
            self._series = self._new_series()
            return self.close(place, data)
        nonce = (series.first_nonce + number).to_bytes(_NONCE_BYTES)
        return series.salt + nonce + series.cipher.encrypt(nonce, data, place.encode())

    def open(self, place: str, sealed: bytes) -> bytes | None:
        start = _SALT_BYTES + _NONCE_BYTES
        salt, nonce = sealed[:_SALT_BYTES], sealed[_SALT_BYTES:start]
        try:
            return self._cipher(salt).decrypt(nonce, sealed[start:], place.encode())
        except (InvalidTag, ValueError):
            return None

    def digest(self, data: bytes) -> str:
        """Keyed, because a plain hash of a short field could be reversed by guessing."""
        digest = self._digests.copy()
        digest.update(data)
        return digest.digest()[:12].hex()

    def _new_series(self) -> _Series:
        salt, first_nonce = os.urandom(_SALT_BYTES), int.from_bytes(os.urandom(_NONCE_BYTES)) >> 1
        return _Series(salt, self._cipher(salt), first_nonce, itertools.count(), os.getpid())
