import json

import pytest
import yaml

from trimtab import Limit
from trimtab.engine.locations import location_of


def in_a_helper():
    return {}["host"]


def in_a_group():
    try:
        in_a_helper()
    except KeyError as error:
        raise ExceptionGroup("", [error]) from None


def in_python():
    json.loads("{")


def in_a_library():
    yaml.safe_load("{")


def in_the_sdk():
    Limit("much")


@pytest.mark.parametrize(
    ("fails", "at"),
    [(in_a_group, in_a_helper), *((e, e) for e in (in_python, in_a_library, in_the_sdk))],
)
def test_an_error_is_placed_in_the_authors_innermost_frame(fails, at):
    with pytest.raises(Exception) as raised:
        fails()
    line = at.__code__.co_firstlineno + 1
    assert location_of(raised.value) == f"tests/unit/test_locations.py:{line} in {at.__name__}"
