"""The data store: S3, and files under one root."""

import copy
from collections.abc import Callable
from functools import lru_cache
from typing import Protocol, Self, TypeVar

from google.protobuf.message import DecodeError, Message

from trimtab.controllers.flyte.errors import BadTask, PluginError
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.storage.files import Files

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
        """Tasks are written for object stores, where a folder need not be made."""
        if location.scheme == "file" and self._may(""):
            Files().make_folder(location)

    def _backend(self, location: Location) -> _Backend:
        if location.scheme == "file":
            return Files()
        if location.scheme == "s3" and self._settings.has_s3:
            return self._bucket(location.bucket)
        raise PluginError(f"{location}: storage has no store for {location.scheme}://")

    def _open_bucket(self, name: str) -> _Backend:
        # The client takes tens of MB, and only workers that use S3 need it.
        from trimtab.controllers.flyte.storage.s3 import Bucket

        return Bucket(name, self._settings.stow.config)
