import json
import os
import re
import subprocess
import sys
import time

import pytest
from structlog.testing import capture_logs

from trimtab.logs import log

START = """
from trimtab.config.setup import Setup
from trimtab.logs import log
from trimtab.roles.logging import start_logging
setup = Setup.from_environment()
"""
CONTROLLER = """
import pydantic, trimtab
class Mine(trimtab.Settings):
    login: pydantic.SecretStr = pydantic.SecretStr("hunter2")
    api_token: str = "hunter2"
    store: dict = {"url": "https://me:hunter2@store.example/a?sig=hunter2", "accessKey": "hunter2"}
    env: list = [{"name": "DB_PASSWORD", "value": "hunter2"}, {"name": "MODE", "value": "fast"}]
mine = trimtab.Controller("mine", trimtab.Pod, settings=Mine)
mine.reconcile(lambda obj, ctx: None)
"""


def start(script, **settings):
    env = {f"TRIMTAB_{name.upper()}": str(value) for name, value in settings.items()}
    command = [sys.executable, "-c", START + script]
    return subprocess.Popen(command, env=os.environ | env, stderr=subprocess.PIPE, text=True)


def stderr_of(script, **settings):
    return start(script, **settings).communicate()[1]


def test_a_role_begins_with_its_config_once_and_without_secrets(tmp_path):
    (tmp_path / "mine.py").write_text(CONTROLLER)
    said = stderr_of(
        "for role in (None, 'worker', None): start_logging(setup, role)\n"
        "log.info('one'); log.info('two')",
        load=tmp_path / "mine.py",
        log_format="json",
        redis_url="redis://me:a hunter2@redis.example:1/2?password=a hunter2",
        redis_password="hunter2",
        flower__password="hunter2",
        tracing__endpoint="https://me:hunter2@traces.example",
        lease="7s",
        concurency=3,
    )
    first, *rest = map(json.loads, said.splitlines())
    assert "hunter2" not in said
    assert (first["event"], first["role"], first["config"]["lease"]) == (
        "effective config",
        "worker",
        7,
    )
    assert "@redis.example:1/2" in first["config"]["redis_url"]
    assert first["config"]["controllers"]["mine"]["env"][1] == {"name": "MODE", "value": "fast"}
    assert [line["event"] for line in rest] == [
        "TRIMTAB_CONCURENCY is ignored; did you mean TRIMTAB_CONCURRENCY?",
        "one",
        "two",
    ]


def test_the_file_has_its_own_format_and_the_same_level_time_and_stacks(tmp_path):
    file = tmp_path / "new" / "trimtab.log"
    said = stderr_of(
        "start_logging(setup, None); log.info('quiet'); log.warning('odd', n=1); log.error('bad')\n"
        "try: 1 / 0\nexcept ZeroDivisionError: log.exception('worse')\n"
        "import logging; logging.getLogger('kombu').critical('theirs')",
        log_level="warning",
        log_time="epoch",
        log_stack_level="error",
        log_file=file,
    )
    assert re.match(r"\d+\.\d+ \[warning *\] odd +n=1\n", said)
    odd, bad, worse, theirs = map(json.loads, file.read_text().splitlines())
    assert odd == {"event": "odd", "n": 1, "level": "warning", "timestamp": odd["timestamp"]}
    assert odd["timestamp"] == pytest.approx(time.time(), abs=600)
    assert "in <module>" in bad["stack"]
    assert "stack" not in theirs
    assert "ZeroDivisionError" in worse["exception"]


def writer(file, name, lines, max_bytes=10_000):
    return start(
        f"from trimtab.logs import rotation; rotation.MAX_BYTES = {max_bytes}\n"
        f"start_logging(setup, None)\nfor n in range({lines}): log.info(f'{name}{{n}}')",
        log_file=file,
    )


def test_processes_that_share_a_file_lose_no_line_when_it_rotates(tmp_path):
    for process in [writer(tmp_path / "log", name, 300) for name in "abc"]:
        process.communicate()
    files = list(tmp_path.glob("log*"))
    events = [json.loads(line)["event"] for f in files for line in f.read_text().splitlines()]
    assert sorted(events) == sorted(f"{name}{n}" for name in "abc" for n in range(300))
    assert max(file.stat().st_size for file in files) < 10_200


def test_ten_old_files_are_kept_for_thirty_days(tmp_path):
    writer(tmp_path / "log", "a", 200, max_bytes=1000).communicate()
    assert len(list(tmp_path.glob("log.*"))) == 10
    for name, days in (("log.9", 29), ("log.10", 31)):
        os.utime(tmp_path / name, (0, time.time() - days * 86400))
    writer(tmp_path / "log", "a", 0).communicate()
    assert {file.name for file in tmp_path.glob("log.*")} == {f"log.{n}" for n in range(1, 10)}


FORGER = """
import logging, threading, warnings
start_logging(setup, None)
text = "a\\nFORGED \\rFORGED \\x1b[2J \\x85FORGED \\u2028FORGED \\u202e zoë"
class Odd:
    __repr__ = lambda self: text
    def __del__(self): raise ValueError(text)
def fail(): raise ValueError(text)
log.error(text, plain="\\x1b[2J", odd=Odd(), nested=[Odd()], **{text: 1})
log.error("its own", exception=text, stack=text)
try: fail()
except ValueError:
    log.exception("ours")
    logging.getLogger("celery.app.trace").exception("theirs: %s", text)
warnings.warn(text)
thread = threading.Thread(target=fail); thread.start(); thread.join()
fail()
"""


def test_no_text_can_forge_a_line_of_the_console_log(tmp_path):
    file = tmp_path / "log"
    said = stderr_of(FORGER, log_file=file, log_file_format="console")
    for lines in (said.splitlines(), file.read_text().splitlines()):
        assert all(line.isprintable() for line in lines)
        entries = [line for line in lines if not line.startswith("    | ")]
        assert all(re.match(r"\d{4}-\S+ \[(error|warning|critical) *\] ", each) for each in entries)
        assert len(entries) == 9
        assert lines.count("    | ValueError: a") == 6
        assert "zoë" in entries[0]


ARGUMENTS = """
class Broken:
    def __repr__(self): raise RuntimeError
class Unwanted:
    def __str__(self): raise SystemExit("a line below the level was formatted")
for say in (log.info, log.warning, log.warn, log.error, log.exception, log.critical, log.fatal):
    say("%s has %d%%", "a", 5)
log.log(20, "%s has %d%%", "a", 5)
log.bind(a=1).info("%(name)s has %(n)d%%", {"name": "a", "n": 5})
log.info("100%")
log.info("%s", (1, 2))
log.info("%s and %s", "a")
log.info("%d", "a")
log.info("none", "a", None)
log.info("%s", Broken())
"""
FORMATTED = [
    *["a has 5%"] * 9,
    "100%",
    "(1, 2)",
    "%s and %s (arguments: 'a')",
    "%d (arguments: 'a')",
    "none (arguments: 'a', None)",
    "%s (arguments: <unprintable Broken>)",
]


def test_arguments_are_formatted_and_a_mismatch_loses_nothing():
    script = f"start_logging(setup, None){ARGUMENTS}log.debug('%s', Unwanted())"
    lines = [json.loads(each) for each in stderr_of(script, log_format="json").splitlines()]
    assert [each["event"] for each in lines] == FORMATTED
    assert not any("positional_args" in each for each in lines)


def test_so_they_are_in_a_tests_own_process():
    with capture_logs() as lines:
        exec(f"{ARGUMENTS}log.debug('%s', 'debug')", {"log": log})
    assert [each["event"] for each in lines] == [*FORMATTED, "debug"]


LEAKER = """
from trimtab.kube.redaction import notice_secrets, redacting
start_logging(setup, None)
with redacting():
    notice_secrets({"stringData": {"password": "hunter2", "level": "info"}})
    log.info("%s %r", "hunter2\\nFORGED", b"hunter2", plain="hunter2", nested={"a": ["hunter2"]})
    log.info("%d", "hunter2")
    try: raise ValueError("hunter" + "2")
    except ValueError: log.exception("failed")
"""


@pytest.mark.parametrize("format", ["console", "json"])
def test_arguments_and_fields_are_masked_and_escaped(format):
    said = stderr_of(LEAKER, log_format=format)
    assert "hunter2" not in said
    assert said.count("[redacted]") == 6
    assert r"[redacted]\nFORGED b'[redacted]'" in said
    assert "info" in said
