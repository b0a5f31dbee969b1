"""What one pass has at hand. A `Context` is an author's view of it."""

from datetime import UTC, datetime
from typing import Any

from trimtab.engine.approval.author import Author
from trimtab.engine.attempts import task_of
from trimtab.engine.backend import Backend
from trimtab.engine.convergence import Convergence
from trimtab.engine.writer import Writer
from trimtab.errors import Unapproved
from trimtab.kube.objects import Object
from trimtab.kube.typos import as_written
from trimtab.spec.declarations import Authorization
from trimtab.spec.remote import RemoteCluster


class PassState:
    def __init__(self, backend: Backend, writer: Writer, subject: Object | None) -> None:
        self.backend = backend
        self.writer = writer
        self.convergence = Convergence(backend, writer)
        self.subject = subject
        """The object being reconciled. A sweep has none."""
        self.namespace = subject.namespace if subject else ""
        """For calls that name none."""
        self.began = datetime.now(UTC)
        self.is_subject_confirmed = False
        """Whether a live read in this pass has found that it still exists."""
        self._remotes: dict[RemoteCluster, PassState] = {}
        if subject and subject.terminating:
            writer.cleaning_up = subject.kind, subject.stored_json()

    def remote(self, cluster: RemoteCluster) -> "PassState":
        """This pass in another cluster. It has no subject, since nothing there may be its child."""
        if cluster not in self._remotes:
            backend = self.backend.remote(cluster)
            state = PassState(backend, Writer(backend, self.writer), None)
            state.namespace, state.began = self.namespace, self.began
            self._remotes.setdefault(cluster, state)
        return self._remotes[cluster]

    @property
    def attempt(self) -> int:
        backend = self.backend
        if not backend.attempts.failed:
            return 1
        body = self.subject.stored_json() if self.subject else None
        task = task_of(backend.spec.controller.primary, body)
        return backend.attempts.next_number(backend.digest(task))

    def author_of(self, obj: Object) -> Author:
        """Raises `Unapproved` if no check has seen who wrote it."""
        backend, root = self.backend, self.backend.spec.root
        declared, fields = self._checked(obj)
        if fields is None:
            return Author(backend.api, None)
        if author := backend.approvals.author_of(declared, obj, fields):
            return author
        if origin := declared.inherits(obj, backend.lister):
            return self.author_of(origin)
        options = f"-n {obj.namespace} " * bool(obj.namespace) + f"--controllers {root}"
        raise Unapproved(
            f"{obj.kind.name} {obj.name} waits, because admission has not checked its author's "
            "rights. Create it again while Trimtab's webhook is on, or have an administrator run "
            f"`trimtab approve {obj.kind.name.lower()}/{obj.name} {options}`"
        )

    def signature_for(self, child: Object, owner: Object) -> str | None:
        """Only what the owner's author was checked for is signed for them."""
        author, (declared, fields) = self.author_of(owner), self._checked(child)
        if fields is None or fields != self._checked(owner)[1]:
            return None
        return self.backend.approvals.signature_for(declared, child, fields, author)

    def _checked(self, obj: Object) -> tuple[Authorization[Any], object]:
        spec = self.backend.spec
        declared = next((each for each in spec.authorizations if each.type.kind == obj.kind), None)
        if declared is None:
            raise TypeError(f"no part of controller {spec.root} authorizes a {obj.kind.name}")
        is_checked = declared.enabled(spec.settings)
        return declared, declared.fields(as_written(obj)) if is_checked else None
