"""A CRD's text as Python: names that are safe to use, and values that stay values."""

import json
import keyword
import math
import re
import textwrap
from collections.abc import Collection
from itertools import count

from pydantic.alias_generators import to_snake

WIDTH = 90


def literal(value: object) -> str:
    match value:
        case str():
            return json.dumps(value) if value.isascii() else repr(value)
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case dict():
            pairs = (f"{literal(key)}: {literal(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        case float() if not math.isfinite(value):
            return "None"
        case int() | float() | None:
            return repr(value)
    return literal(str(value))


def docstring(description: str) -> list[str]:
    """Its first paragraph, as lines."""
    words = " ".join(description.split("\n\n")[0].split())
    text = "".join(filter(str.isprintable, words)).replace("\\", "\\\\").replace('"', "'")
    lines = textwrap.wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False)
    return ('"""' + "\n".join(lines) + '"""').split("\n") if lines else []


def field_name(name: str, taken: Collection[str]) -> str:
    snake = re.sub(r"[^a-z0-9]+", "_", to_snake(name)).strip("_")
    snake = snake if snake[:1].isalpha() and not snake.startswith("model_") else f"field_{snake}"
    while snake in taken or keyword.iskeyword(snake):
        snake += "_"
    return snake


def class_name(words: str, taken: Collection[str]) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", words))
    name = name if name[:1].isalpha() else f"Part{name}"
    candidates = (f"{name}{number if number > 1 else ''}" for number in count(1))
    return next(each for each in candidates if each not in taken and not keyword.iskeyword(each))
