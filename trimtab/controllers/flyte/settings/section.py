"""What the sections of the executor's configuration have in common."""

from collections.abc import Callable, Set
from typing import Annotated, Any, ClassVar, get_origin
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

from trimtab import JSON, Duration, parse_quantity


class Section(BaseModel):
    """As in Flyte, keys are read in any letter case, and maps and lists have several spellings."""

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
        known = {str(each.alias).lower(): each for each in cls.model_fields.values()}
        unused = {name.lower() for name in cls.unused}
        read = {}
        for key, value in given.items():
            if field := known.get(str(key).lower()):
                respell = _RESPELLINGS.get(get_origin(field.annotation))
                read[field.alias] = respell(value) if respell else value
            elif str(key).lower() not in unused:
                read[key] = value
        return read


class DashedSection(Section):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))


def as_map(given: object) -> object:
    """Flyte's charts write a map as a list of one-entry maps, which keeps the case of its keys."""
    if isinstance(given, list) and all(isinstance(each, dict) for each in given):
        return {key: value for each in given for key, value in each.items()}
    return given


def as_list(given: object) -> object:
    """One entry needs no list, and text is split at its commas."""
    if isinstance(given, str):
        return [each.strip() for each in given.split(",") if each.strip()]
    return [given] if isinstance(given, dict) and given else given or []


_RESPELLINGS: dict[object, Callable[[object], object]] = {dict: as_map, list: as_list}


def _zero_or(value: object, duration: ValidatorFunctionWrapHandler) -> Any:
    is_zero = str(value).strip().rstrip("nsumh") in ("0", "0.0")
    return 0.0 if is_zero else duration(value)


def _http(url: str) -> str:
    if urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname:
        raise ValueError("must start with http:// or https:// and a host")
    return url.rstrip("/")


def _quantity(text: str) -> str:
    if parse_quantity(text) is None:
        raise ValueError("must be a quantity such as 500m or 1Gi")
    return text


def _text(value: object) -> object:
    return str(value).lower() if isinstance(value, int | float) else value


def _as_texts(given: object) -> object:
    entries = as_map(given)
    return {k: _text(v) for k, v in entries.items()} if isinstance(entries, dict) else entries


def _with_text_value(toleration: JSON) -> JSON:
    return {k: _text(v) if k == "value" else v for k, v in toleration.items()}


Quantity = Annotated[str, AfterValidator(_quantity)]
Toleration = Annotated[JSON, AfterValidator(_with_text_value)]
Tolerations = Annotated[list[Toleration], BeforeValidator(as_list)]
DurationOrZero = Annotated[Duration, WrapValidator(_zero_or)]
Url = Annotated[str, AfterValidator(_http)]
Texts = Annotated[dict[str, str], BeforeValidator(_as_texts)]
