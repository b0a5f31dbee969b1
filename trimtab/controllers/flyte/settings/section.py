"""What the sections of the executor's configuration have in common."""

from collections.abc import Set
from typing import Annotated, Any, ClassVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from trimtab import Duration


class Section(BaseModel):
    """As in Flyte, keys are read in any letter case."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        coerce_numbers_to_str=True,
    )
    unused: ClassVar[Set[str]] = frozenset()
    """Flyte's keys that are accepted and have no effect."""

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        known = {str(each.alias).lower(): each.alias for each in cls.model_fields.values()}
        unused = {name.lower() for name in cls.unused}
        return {
            known.get(str(k).lower(), k): v
            for k, v in given.items()
            if str(k).lower() not in unused
        }


def _zero_or(value: object, duration: ValidatorFunctionWrapHandler) -> Any:
    is_zero = str(value).strip().rstrip("nsumh") in ("0", "0.0")
    return 0.0 if is_zero else duration(value)


def _http(url: str) -> str:
    if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
        raise ValueError("must start with http:// or https:// and a host")
    return url.rstrip("/")


def _as_texts(given: object) -> object:
    """Flyte's charts write a map as a list of one-entry maps, which keeps the case of its keys."""
    if isinstance(given, list) and all(isinstance(each, dict) for each in given):
        given = {key: value for each in given for key, value in each.items()}
    if not isinstance(given, dict):
        return given
    return {k: str(v).lower() if isinstance(v, bool) else v for k, v in given.items()}


DurationOrZero = Annotated[Duration, WrapValidator(_zero_or)]
Url = Annotated[str, AfterValidator(_http)]
Texts = Annotated[dict[str, str], BeforeValidator(_as_texts)]
