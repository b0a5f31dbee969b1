"""The one object on which a decision across many objects is committed."""

from collections.abc import Mapping

from trimtab.errors import AlreadyExists, Conflict
from trimtab.kube.builtin import ConfigMap, ObjectMeta
from trimtab.sdk.context import Context


class Ledger:
    """A ConfigMap that is read live and written by compare-and-swap.

    A claim cannot stop a worker that was paused, and preconditions on two different objects do not
    exclude each other. So open the ledger before looking at anything else, and commit the decision
    before acting on it. It needs `get`, `create` and `patch` on the ConfigMap.
    """

    def __init__(self, ctx: Context, name: str, *, namespace: str) -> None:
        self._ctx = ctx
        self._metadata: ObjectMeta = {"namespace": namespace, "name": name}
        self._stored = ctx.get(ConfigMap, name, namespace=namespace, live=True)

    @property
    def data(self) -> Mapping[str, str]:
        return self._stored.data if self._stored else {}

    @property
    def version(self) -> str:
        """Empty until the first commit. Put it in the data to make every commit a write."""
        return self._stored.resource_version if self._stored else ""

    def commit(self, data: Mapping[str, str]) -> None:
        """Set these entries, if any differs. Raises `Conflict` if another pass committed first."""
        if self._stored:
            self._stored = self._ctx.patch(self._stored, {"data": dict(data)})
            return
        try:
            first = ConfigMap(metadata=self._metadata, data=dict(data))
            self._stored = self._ctx.create(first, owned=False)
        except AlreadyExists as error:
            raise Conflict(str(error), error.status) from None
