"""A bucket of S3, or of a server that speaks its protocol."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from obstore.exceptions import BaseError, GenericError
from obstore.store import S3Store

from trimtab import JSON
from trimtab.controllers.flyte.errors import PluginError, Unreachable
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings.storage import StowConfig

_PATIENCE = timedelta(seconds=10)
_CHUNK_BYTES = 1 << 20
_REFUSAL = re.compile(r"status code: (?!408|429)[34]\d\d|redirect without LOCATION")
"""The client has one error for these and for outages, and only its text tells them apart."""


class Bucket:
    def __init__(self, name: str, stow: StowConfig) -> None:
        with _translated(Location("s3", name, ())):
            self._store = S3Store(
                name,
                client_options={"allow_http": True, "timeout": _PATIENCE},
                retry_config={"max_retries": 2, "retry_timeout": _PATIENCE},
                **_options(stow),
            )

    def read(self, location: Location, at_most: int | None) -> bytes | None:
        with _translated(location), suppress(FileNotFoundError):
            data = bytearray()
            for chunk in self._store.get(location.key).stream(_CHUNK_BYTES):
                data += chunk
                if at_most and len(data) >= at_most:
                    break
            return bytes(data)
        return None

    def exists(self, location: Location) -> bool:
        with _translated(location), suppress(FileNotFoundError):
            return bool(self._store.head(location.key))
        return False

    def write(self, location: Location, data: bytes) -> None:
        with _translated(location):
            self._store.put(location.key, data)

    def remove(self, location: Location) -> None:
        if self.exists(location):
            with _translated(location):
                self._store.delete(location.key)


def _options(stow: StowConfig) -> JSON:
    """What is left out comes from the AWS_* variables, or from the workload's identity."""
    options = {"region": stow.region, "endpoint": stow.endpoint_url}
    if stow.access_key_id and stow.auth_type != "iam":
        options["access_key_id"] = stow.access_key_id
        options["secret_access_key"] = stow.secret_key.get_secret_value()
    return {name: value for name, value in options.items() if value}


@contextmanager
def _translated(location: Location) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        problem = f"{location}: {str(error).splitlines()[0]}"
        is_down = isinstance(error, GenericError) and not _REFUSAL.search(problem)
        raise (Unreachable if is_down else PluginError)(problem) from None
