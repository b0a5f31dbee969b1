"""What a decision across many wrappers has promised, kept in a ledger."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from trimtab import Context, Ledger, TrimtabError
from trimtab.controllers.codeflare.config import CodeFlareSettings

Entry = TypeVar("Entry")

ADMISSIONS, MACHINES = SUBJECTS = ("admissions", "machines")
_FORMAT = "entries.v1"


def name_of(subject: str, settings: CodeFlareSettings) -> str:
    return f"{settings.installation}-codeflare-{subject}"


class Book(Generic[Entry]):
    """Open it before looking at anything else, and commit before acting."""

    def __init__(self, subject: str, codec: TypeAdapter[list[Entry]], ctx: Context) -> None:
        settings = ctx.settings(CodeFlareSettings)
        name = name_of(subject, settings)
        self._codec = codec
        self._ledger = Ledger(ctx, name, namespace=settings.home)
        try:
            self.entries = codec.validate_json(self._ledger.data.get(_FORMAT, "[]"))
        except ValidationError:
            where = f"{settings.home}/{name}"
            raise TrimtabError(f"ConfigMap {where}: {_FORMAT} was altered; delete it") from None

    def commit(self, entries: Iterable[Entry]) -> None:
        """Raises `Conflict` if someone else has committed since this was opened."""
        self.entries = list(entries)
        self._ledger.commit({_FORMAT: self._codec.dump_json(self.entries).decode()})
