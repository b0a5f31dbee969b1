"""What an admission hook is told about a request."""

from typing import Generic

from trimtab.engine.author import Author
from trimtab.engine.backend import Backend
from trimtab.engine.declarations import Operation
from trimtab.engine.reader import Reader
from trimtab.kube.codec import JSON
from trimtab.kube.objects import ObjectT


class Review(Reader, Generic[ObjectT]):
    """One admission request. Its reads are always live, and it cannot write."""

    def __init__(self, backend: Backend, request: JSON, old: ObjectT | None) -> None:
        super().__init__(backend, request.get("namespace", ""))
        self.operation: Operation = request["operation"]
        self.old = old
        """The stored object, on an update or a deletion."""
        self.user: JSON = request.get("userInfo", {})
        self.author = Author(backend.api, self.user)
        """The same user, for asking what they may do."""
        self.dry_run: bool = request.get("dryRun", False)
