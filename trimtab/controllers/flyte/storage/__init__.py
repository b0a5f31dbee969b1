"""The data store: S3, GCS, Azure, and files under one root."""

import copy
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Protocol, Self, TypeVar

from google.protobuf.message import DecodeError, Message
from pydantic import SecretStr

from trimtab.controllers.flyte.errors import BadTask, PluginError, Unreachable
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.settings.storage import Store
from trimtab.controllers.flyte.storage.files import Files
from trimtab.controllers.flyte.storage.routes import route

MessageT = TypeVar("MessageT", bound=Message)


class _Backend(Protocol):
    def read(self, location: Location, at_most: int | None) -> bytes | None: ...
    def exists(self, location: Location) -> bool: ...
    def write(self, location: Location, data: bytes) -> None: ...
    def remove(self, location: Location) -> None: ...


class DataStore:
    def __init__(self, settings: FlyteSettings) -> None:
        self._settings = settings.storage
        self._bucket = lru_cache(maxsize=64)(self._open_bucket)
        at_once = self._settings.default_http_client.max_conns_per_host
        self._slots = threading.Semaphore(at_once) if at_once else nullcontext()
        self._may: Callable[[str], bool] = lambda action: True

    def asking(self, may: Callable[[str], bool]) -> Self:
        """The same store and connections, but it changes only what `may` allows."""
        asking = copy.copy(self)
        asking._may = may
        return asking

    def read(self, location: Location, type: type[MessageT]) -> MessageT | None:
        """`None` if there is no such file."""
        data = self.read_bytes(location)
        try:
            return None if data is None else type.FromString(data)
        except DecodeError:
            raise PluginError(f"{location} holds no {type.__name__}") from None

    def read_bytes(self, location: Location) -> bytes | None:
        megabytes = self._settings.limits.max_download_mbs
        too_many = (megabytes << 20) + 1 if megabytes else None
        data = self._backend(location).read(location, too_many)
        if data and too_many and len(data) >= too_many:
            limit = f"{megabytes} MiB that storage.limits.maxDownloadMBs allows"
            raise BadTask(f"{location} is larger than the {limit}", "MetadataTooLarge")
        return data

    def exists(self, location: Location) -> bool:
        return self._backend(location).exists(location)

    def write(self, location: Location, data: bytes) -> None:
        if self._may(f"write {location}"):
            self._backend(location).write(location, data)

    def remove(self, location: Location) -> None:
        if self._may(f"remove {location}"):
            self._backend(location).remove(location)

    def make_folder(self, location: Location) -> None:
        """Tasks are written for object stores, where a folder need not be made.

        It raises for a place that we could not read afterwards, so that no work is done in vain.
        """
        if location.scheme != "file":
            route(location, self._settings)
        elif self._may(""):
            Files().make_folder(location)

    def _backend(self, location: Location) -> _Backend:
        if location.scheme == "file":
            return Files()
        store, bucket = route(location, self._settings)
        return self._bucket(_with_current_key(store), bucket)

    def _open_bucket(self, store: Store, name: str) -> _Backend:
        # The client takes tens of MB, and only workers that use an object store need it.
        from trimtab.controllers.flyte.storage.buckets import Bucket

        return Bucket(store, name, self._settings.default_http_client, self._slots)


def _with_current_key(store: Store) -> Store:
    """The file is read each time, so that a new key needs no restart."""
    if not (path := store.config.secret_key_path):
        return store
    try:
        key = Path(path).read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        setting = f"{store.where}.config.secret_key_path"
        raise Unreachable(f"{setting}: {path}: {error.strerror}") from None
    return store._replace(config=store.config.model_copy(update={"secret_key": SecretStr(key)}))
