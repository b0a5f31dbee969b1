"""The API server's Warning headers."""

import subprocess
import sys

import pytest

from trimtab import ConfigMap, Secret
from trimtab.kube import server_warnings
from trimtab.kube.redaction import notice_secrets, redacting
from trimtab.kube.server_warnings import MOST_REMEMBERED, log_warnings, texts_in


@pytest.fixture
def warned(caplog):
    server_warnings._log_once.cache_clear()
    return lambda: [each.removeprefix("the API server warns: ") for each in caplog.messages]


@pytest.mark.parametrize(
    ("header", "texts"),
    [
        (r'299 - "a, \"b\" \\", 299 host:1 "c"', ['a, "b" \\', "c"]),
        ('299 - "a" "Sat, 25 Aug 2012 23:34:45 GMT", 110 - "stale", 299 - "b"', ["a", "b"]),
        ('299 - "é"'.encode().decode("latin-1"), ["é"]),
        ('299 - "unfinished', []),
    ],
)
def test_a_header_gives_the_text_of_each_warning(header, texts):
    assert texts_in(header) == texts


def test_g11_each_warning_of_a_reply_is_logged_once(cluster, warned):
    for name in "ab":
        cluster.create(ConfigMap(metadata={"name": name}, one=1, two=2))
    assert warned() == ['unknown field "one"', 'unknown field "two"']


def test_no_warning_shows_a_secret_or_moves_the_cursor(cluster, warned):
    cluster.create(Secret(metadata={"name": "a"}, tpye="x"))
    log_warnings('299 - "pin 123 is weak"', of_secret=True)
    with redacting():
        notice_secrets({"stringData": {"password": "sesame"}})
        log_warnings('299 - "sesame\x1b[2J"', of_secret=False)
    assert warned() == [
        'unknown field "tpye"',
        server_warnings.ABOUT_A_SECRET,
        r"[redacted]\x1b[2J",
    ]


def test_only_so_many_warnings_are_remembered(warned):
    for number in [*range(MOST_REMEMBERED + 1), MOST_REMEMBERED, 0]:
        log_warnings(f'299 - "{number}"', of_secret=False)
    assert warned()[-2:] == [str(MOST_REMEMBERED), "0"]


def test_a_command_without_a_log_keeps_warnings_out_of_its_output():
    program = f"""
from trimtab.kube.server_warnings import log_warnings
log_warnings({'299 - "old"'!r}, of_secret=False)"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("", "the API server warns: old\n")
