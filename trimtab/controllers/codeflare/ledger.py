"""What a decision across many wrappers has promised, kept in a ledger."""

from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from trimtab import Context, Ledger
from trimtab.controllers.codeflare.settings import CodeFlareSettings

Entry = TypeVar("Entry")

ADMISSIONS, MACHINES = SUBJECTS = ("admissions", "machines")


class Entries(BaseModel, Generic[Entry], populate_by_name=True):
    entries: list[Entry] = Field(default_factory=list, alias="entries.v1")


def name_of(subject: str, settings: CodeFlareSettings) -> str:
    return f"{settings.installation}-codeflare-{subject}"


def open_ledger(subject: str, ctx: Context) -> Ledger:
    """Open it before looking at anything else, and commit before acting."""
    settings = ctx.settings(CodeFlareSettings)
    return Ledger(ctx, name_of(subject, settings), namespace=settings.home)
