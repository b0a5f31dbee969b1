import pytest

from trimtab import JSON, Model
from trimtab.kube.model_schema import schema_of
from trimtab.kube.unknown_fields import is_declared, named_in, without

UNTYPED = "failed to create typed patch object (a/b; /v1, Kind=Pod): "


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ('x: strict decoding error: unknown field "a[0].b", unknown field "c"', ["a[0].b", "c"]),
        (UNTYPED + '.a[name="x"].b: field not declared in schema', ['a[name="x"].b']),
        (UNTYPED + "errors:\n  .a: field not declared in schema\n  .b: expected string", ["a"]),
        (r'Invalid value: "strict decoding error: unknown field \"a\""', []),
        ('admission webhook "a" denied it: strict decoding error: unknown field "a"', []),
    ],
)
def test_only_the_servers_own_words_name_a_field(message, fields):
    assert named_in(message) == fields


class App(Model):
    state: str = ""


class Status(Model):
    apps: dict[str, App] | None = None
    history: list[App] | None = None
    free: JSON | None = None


@pytest.mark.parametrize(
    ("field", "declared"),
    [
        ("apps.my.app.state", True),
        ("apps.my.app.staet", False),
        ("history[2].state", True),
        ("history[2].staet", False),
        ("free.anything", True),
        ("fere", False),
    ],
)
def test_a_misspelling_is_told_from_a_field_of_the_model(field, declared):
    assert is_declared(field, schema_of(Status)) is declared


def test_a_field_is_removed_only_where_it_was_refused():
    body = {"a": [{"name": "x]", "b": 1}], "b": 2}
    assert without(body, ['a[name="x]"].b']) == {"a": [{"name": "x]"}], "b": 2}
