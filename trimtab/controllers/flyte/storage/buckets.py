"""A bucket of S3, GCS or Azure, or of a server that speaks one of their protocols."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypeVar

from obstore.exceptions import BaseError, GenericError
from obstore.store import S3Store

from trimtab.controllers.flyte.errors import PluginError, Unreachable
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings.storage import HttpClient, Store
from trimtab.controllers.flyte.storage.clients import Client, connect, region_of

T = TypeVar("T")

_CHUNK_BYTES = 1 << 20
_REFUSAL = re.compile(r"status code: (?!408|429)[34]\d\d|redirect without LOCATION")
"""The client has one error for these and for outages, and only its text tells them apart."""
_MAYBE_ELSEWHERE = re.compile(r"status code: (301|400)|redirect without LOCATION")


class Bucket:
    def __init__(
        self, store: Store, name: str, http: HttpClient, slots: AbstractContextManager[object]
    ) -> None:
        self._store, self._name, self._http, self._slots = store, name, http, slots
        with _translated(store.where):
            self._client = connect(store, name, http)

    def read(self, location: Location, at_most: int | None) -> bytes | None:
        def download(client: Client) -> bytes:
            data = bytearray()
            for chunk in client.get(location.key).stream(_CHUNK_BYTES):
                data += chunk
                if at_most and len(data) >= at_most:
                    break
            return bytes(data)

        with _translated(location), suppress(FileNotFoundError):
            return self._call(download)
        return None

    def exists(self, location: Location) -> bool:
        with _translated(location), suppress(FileNotFoundError):
            return bool(self._call(lambda client: client.head(location.key)))
        return False

    def write(self, location: Location, data: bytes) -> None:
        at_once = self._store.config.upload_concurrency
        with _translated(location):
            self._call(lambda client: client.put(location.key, data, max_concurrency=at_once))

    def remove(self, location: Location) -> None:
        if self.exists(location):
            with _translated(location), suppress(FileNotFoundError):
                self._call(lambda client: client.delete(location.key))

    def _call(self, request: Callable[[Client], T]) -> T:
        """S3 refuses a request that is meant for the wrong region, so that one is made again."""
        with self._slots:
            client = self._client
            try:
                return request(client)
            except GenericError as error:
                if not (isinstance(client, S3Store) and _MAYBE_ELSEWHERE.search(str(error))):
                    raise
                region = region_of(client, self._name)
                if region in ("", client.config.get("region")):
                    raise
            self._client = connect(self._store, self._name, self._http, region)
            return request(self._client)


@contextmanager
def _translated(subject: Location | str) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        said = str(error).partition("\n")[0]
        is_down = (
            isinstance(error, GenericError)
            and isinstance(subject, Location)
            and not _REFUSAL.search(said)
        )
        raise (Unreachable if is_down else PluginError)(f"{subject}: {said}") from None
