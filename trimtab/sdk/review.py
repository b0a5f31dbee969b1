"""What an admission hook is told about a request."""

from typing import Generic

from trimtab.engine.approval.author import Author
from trimtab.engine.listers import Lister
from trimtab.kube.codec import JSON
from trimtab.kube.objects import ObjectT
from trimtab.sdk.reader import Reader
from trimtab.spec.declarations import Operation


class Review(Reader, Generic[ObjectT]):
    """One admission request. Its reads are always live, and it cannot write."""

    def __init__(self, lister: Lister, request: JSON, old: ObjectT | None) -> None:
        super().__init__(lister, request.get("namespace", ""))
        self.operation: Operation = request["operation"]
        self.old = old
        """The stored object, on an update or a deletion."""
        self.user: JSON = request.get("userInfo", {})
        self.author = Author(lister.api, self.user)
        """The same user, for asking what they may do."""
        self.dry_run: bool = request.get("dryRun", False)
