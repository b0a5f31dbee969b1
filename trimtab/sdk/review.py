"""What an admission hook is told about a request."""

from typing import Generic

from trimtab.engine.approval.author import Author
from trimtab.engine.listers import Lister
from trimtab.kube.codec import JSON
from trimtab.kube.objects import ObjectT
from trimtab.logs.escapes import printable
from trimtab.sdk.reader import Reader
from trimtab.spec.hooks import Operation


class Review(Reader, Generic[ObjectT]):
    """One admission request. Its reads are always live, and it cannot write."""

    def __init__(
        self, lister: Lister, request: JSON, old: ObjectT | None, warnings: list[str]
    ) -> None:
        super().__init__(lister, request.get("namespace", ""))
        self._warnings = warnings
        self.namespace: str = self._namespace
        self.name: str = request.get("name") or (old.name if old else "")
        """Of the object that is asked about, such as the Pod of an `exec`."""
        self.operation: Operation = request["operation"]
        self.old = old
        """The stored object, on an update or a deletion."""
        self.user: JSON = request.get("userInfo", {})
        self.author = Author(lister.api, self.user)
        """The same user, for asking what they may do."""
        self.dry_run: bool = request.get("dryRun", False)
        self.options: JSON = request.get("options") or {}
        """The request's own, such as a deletion's `propagationPolicy`."""

    def warn(self, text: str) -> None:
        """Have kubectl print this line, whether or not the request is then refused."""
        # The API server drops a warning that holds a control character.
        self._warnings.append(printable(" ".join(text.split())))
