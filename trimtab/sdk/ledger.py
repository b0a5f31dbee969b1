"""The one object on which a decision across many objects is committed."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from trimtab.errors import AlreadyExists, Conflict, TrimtabError
from trimtab.kube.builtin import ConfigMap, ObjectMeta
from trimtab.sdk.context import Context

ModelT = TypeVar("ModelT", bound=BaseModel)


def _compact(value: object) -> str:
    return to_json(value).decode()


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
        """The entries, as they were read or last committed. Empty until the first commit."""
        return self._stored.data if self._stored else {}

    @property
    def version(self) -> str:
        """Empty until the first commit. Put it in the data to make every commit a write."""
        return self._stored.resource_version if self._stored else ""

    def read(self, model: type[ModelT]) -> ModelT:
        """The entries as a pydantic model, whose fields need defaults for an empty ledger.

        Each field is the entry of its name or alias: a `str` as it is, and any other as JSON.
        Raises `TrimtabError` if someone has altered an entry so that it does not fit.
        """
        fields: dict[str, object] = {}
        for entry, is_text in _entries_of(model).items():
            if (text := self.data.get(entry)) is not None:
                try:
                    fields[entry] = text if is_text else from_json(text)
                except ValueError:
                    raise self._altered(entry) from None
        try:
            return model.model_validate_json(to_json(fields))
        except ValidationError as error:
            raise self._altered(next(iter(error.errors()[0]["loc"]), "data")) from None

    def commit(
        self, data: Mapping[str, str] | BaseModel, *, dumps: Callable[[Any], str] = _compact
    ) -> None:
        """Set these entries, if any differs. Raises `Conflict` if another pass committed first.

        A model is stored as `read` expects it, and `dumps` writes the JSON of its fields.
        """
        if isinstance(data, BaseModel):
            is_text = _entries_of(type(data))
            fields = data.model_dump(mode="json", by_alias=True).items()
            data = {name: value if is_text.get(name) else dumps(value) for name, value in fields}
        if self._stored:
            self._stored = self._ctx.patch(self._stored, {"data": dict(data)})
            return
        try:
            first = ConfigMap(metadata=self._metadata, data=dict(data))
            self._stored = self._ctx.create(first, owned=False)
        except AlreadyExists as error:
            raise Conflict(str(error), error.status) from None

    def _altered(self, entry: object) -> TrimtabError:
        where = f"{self._metadata['namespace']}/{self._metadata['name']}"
        return TrimtabError(f"ConfigMap {where}: {entry} was altered; delete it")


def _entries_of(model: type[BaseModel]) -> dict[str, bool]:
    """The name of each field's entry, and whether it holds plain text."""
    return {f.alias or name: f.annotation is str for name, f in model.model_fields.items()}
