"""What one pass has at hand. A `Context` is an author's view of it."""

from datetime import UTC, datetime

from trimtab.engine.approval.author import Author
from trimtab.engine.attempts import task_of
from trimtab.engine.backend import Backend
from trimtab.engine.convergence import Convergence
from trimtab.engine.writer import Writer
from trimtab.errors import Unapproved
from trimtab.kube.objects import Object
from trimtab.kube.typos import as_written


class PassState:
    def __init__(self, backend: Backend, writer: Writer, subject: Object | None) -> None:
        self.backend = backend
        self.writer = writer
        self.convergence = Convergence(backend, writer)
        self.subject = subject
        """The object being reconciled. A sweep has none."""
        self.began = datetime.now(UTC)
        self.is_subject_confirmed = False
        """Whether a live read in this pass has found that it still exists."""
        if subject and subject.terminating:
            writer.cleaning_up = subject.kind, subject.stored_json()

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
        known = backend.spec.authorizations
        declared = next((each for each in known if each.type.kind == obj.kind), None)
        if declared is None:
            raise TypeError(f"no part of controller {root} authorizes a {obj.kind.name}")
        is_checked = declared.enabled(backend.spec.settings)
        fields = declared.fields(as_written(obj)) if is_checked else None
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
