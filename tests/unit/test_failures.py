import base64

from hypothesis import given
from hypothesis import strategies as st

from trimtab import Key
from trimtab.inspection.failures import failing_groups
from trimtab.kube.redaction import MASK, notice_secrets, redacted, redacting
from trimtab.store.history import Pass
from trimtab.store.status import Failing


def failing(name, error, result="error", seconds=1):
    last = Pass(id="", at=0, cause="", worker="", result=result, reason="HTTP 403", error=error)
    return Failing(Key("ns", name), seconds, last)


def test_errors_that_differ_only_in_names_and_numbers_are_one_cause():
    groups = failing_groups(
        "main",
        [
            failing("a", 'jobs "a-workers" is forbidden: exceeded quota, used: 10'),
            failing("train", 'jobs "train-driver" is forbidden: exceeded quota, used: 12'),
            failing("c", 'jobs "c-workers" is forbidden: the namespace is terminating'),
            failing("d", "the object has been modified", result="conflict"),
            failing("e", "the object has been modified", result="conflict", seconds=601),
        ],
        stuck_after=600,
    )
    assert [(each.objects, each.stuck) for each in groups] == [
        (["ns/a", "ns/train"], False),
        (["ns/c"], False),
        (["ns/e"], True),
    ]


@given(st.binary(min_size=4).map(lambda value: b"pass" + value))
def test_a_secret_is_masked_in_each_form_that_code_would_print(value):
    encoded = base64.b64encode(value).decode()
    text = value.decode(errors="replace")
    with redacting():
        notice_secrets({"items": [{"data": {"key": encoded}}]})
        for form in (encoded, text, repr(text), repr(value)):
            assert MASK in redacted(f"bad: {form}")
            assert "pass" not in redacted(f"bad: {form}")
    assert redacted(text) == text
