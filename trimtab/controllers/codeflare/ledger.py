"""The one object on which a decision across many wrappers is committed.

A lease cannot stop a worker that was paused, and preconditions on two different wrappers do not
exclude each other. So a pass opens the ledger before it looks at anything else, and writes what it
has decided there before it acts. If another pass has decided in between, that write conflicts.
"""

from collections.abc import Iterable
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from trimtab import AlreadyExists, ConfigMap, Conflict, Context, TrimtabError
from trimtab.controllers.codeflare.config import CodeFlareSettings

Entry = TypeVar("Entry")

ADMISSIONS, MACHINES = SUBJECTS = ("admissions", "machines")
_FORMAT = "entries.v1"


def name_of(subject: str, settings: CodeFlareSettings) -> str:
    return f"{settings.installation}-codeflare-{subject}"


class Ledger(Generic[Entry]):
    def __init__(self, subject: str, codec: TypeAdapter[list[Entry]], ctx: Context) -> None:
        settings = ctx.settings(CodeFlareSettings)
        self._ctx, self._codec = ctx, codec
        self._metadata = {"namespace": settings.home, "name": name_of(subject, settings)}
        self._stored = ctx.get(
            ConfigMap, self._metadata["name"], namespace=settings.home, live=True
        )
        text = self._stored.data.get(_FORMAT, "[]") if self._stored else "[]"
        try:
            self.entries = codec.validate_json(text)
        except ValidationError:
            where = "/".join(self._metadata.values())
            raise TrimtabError(f"ConfigMap {where}: {_FORMAT} was altered; delete it") from None

    def commit(self, entries: Iterable[Entry]) -> None:
        """Raises `Conflict` if someone else has committed since this was opened."""
        self.entries = list(entries)
        data = {_FORMAT: self._codec.dump_json(self.entries).decode()}
        if self._stored:
            self._stored = self._ctx.patch(self._stored, {"data": data})
            return
        try:
            first = ConfigMap(metadata=self._metadata, data=data)
            self._stored = self._ctx.create(first, owned=False)
        except AlreadyExists as error:
            raise Conflict(str(error), error.status) from None
