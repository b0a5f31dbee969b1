"""What every role needs while it starts: patience with an outage, and none with a mistake."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from trimtab.errors import AlreadyExists, ApiError, ConfigError, NotFound, StoreUnavailable
from trimtab.kube.builtin import Namespace
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.logs import Outage

T = TypeVar("T")

# An API server that is itself starting refuses good credentials until it has loaded its roles.
FORBIDDEN_PATIENCE_SECONDS = 5


def patiently(attempt: Callable[[], T]) -> T:
    """Call until Redis and the API server answer. Refused credentials raise `ConfigError`."""
    outage = Outage()
    forbidden_since: float | None = None
    while True:
        try:
            result = attempt()
        except (ApiError, StoreUnavailable) as error:
            status = error.status if isinstance(error, ApiError) else 0
            forbidden_since = (forbidden_since or time.monotonic()) if status == 403 else None
            waited = time.monotonic() - forbidden_since if forbidden_since else 0
            if status == 401 or waited > FORBIDDEN_PATIENCE_SECONDS:
                raise ConfigError(
                    f"the kubeconfig or service account is refused: {error}"
                ) from None
            time.sleep(0.5 if forbidden_since else outage.failed(error))
        else:
            outage.over()
            return result


def create_with_namespace(api: Api, kind: Kind, body: JSON) -> JSON:
    try:
        return api.create(kind, body)
    except NotFound:
        namespace = Namespace(metadata={"name": body["metadata"]["namespace"]})
        with suppress(AlreadyExists):
            api.create(Namespace.kind, namespace.to_json())
        return api.create(kind, body)
