"""`trimtab dev --run-image`, as a user who is not root runs it."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import urllib3

from tests.pods import as_nobody
from tests.support import web
from tests.support.dev import running_dev
from trimtab.sandbox.programs import find_pod_programs, find_programs
from trimtab.testing import eventually

CHECKOUT = Path(__file__).parents[2]
TRIMTAB = Path(sys.executable).with_name("trimtab")
STRAGGLER = "#!/bin/sh\nsetsid sleep 987654 & trap '' TERM INT HUP; wait"


def launcher(folder, *prefix):
    script = folder / "trimtab"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, [*prefix, TRIMTAB]))} "$@"\n')
    script.chmod(0o755)
    return script


def without_root(home):
    if os.geteuid():
        return TRIMTAB
    os.chown(home, as_nobody.NOBODY, as_nobody.NOBODY)
    programs = [*find_programs().values(), find_pod_programs()["bwrap"]]
    bins = sorted({each.parent for each in programs})
    folders = [home, CHECKOUT, sys.prefix, sys.base_prefix, *(each.parent for each in bins)]
    return launcher(
        home,
        *("env", f"HOME={home}", f"PATH={':'.join(map(str, bins))}:/usr/bin:/bin"),
        *("unshare", "--mount", sys.executable, "-P", as_nobody.__file__, *folders, "--"),
    )


def is_over(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_jobsets_processes_find_each_other_and_none_outlives_dev(tmp_path, number):
    flags = ["--no-demo", "--workers=1", "--run-image", "python:*", "--run-image", "busybox"]
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "straggle").write_text(STRAGGLER)
    (tmp_path / "own" / "straggle").chmod(0o755)
    with running_dev(without_root(tmp_path), tmp_path, *flags, "--run-path=own") as dev:
        dev.await_output("run as local processes")
        summary = dev.summary

        def kubectl(*arguments):
            options = [f"--kubeconfig={summary['kubeconfig']}", f"--cache-dir={tmp_path}/cache"]
            return subprocess.check_output([summary["kubectl"], *options, *arguments], text=True)

        kubectl("run", "straggler", "--image=busybox", "--", "straggle")
        kubectl("apply", "-f", CHECKOUT / "examples" / "rendezvous.yaml")
        kubectl("wait", "jobset/rendezvous", "--for=condition=Completed", "--timeout=120s")
        *joined, last = kubectl("logs", "job/rendezvous-leader-0").splitlines()
        workers = "--selector=jobset.sigs.k8s.io/replicatedjob-name=workers"
        rows = '{range .items[*]}{.spec.hostname} joined from {.status.podIP}{"\\n"}{end}'
        expected = kubectl("get", "pods", workers, f"--output=jsonpath={rows}").splitlines()
        assert (sorted(joined), last) == (sorted(expected), "all 3 workers joined")
        assert kubectl("logs", workers) == "welcomed by rendezvous-leader-0-0\n" * 3

        flower = urllib3.util.parse_url(summary["flower_url"])
        login = urllib3.make_headers(basic_auth=flower.auth)
        assert web.get(summary["flower_url"], headers=login).status == 200

        def straggler():
            descendants = psutil.Process(dev.process.pid).children(recursive=True)
            return [each for each in descendants if each.cmdline() == ["sleep", "987654"]]

        assert eventually(straggler)[0].uids().real != 0
        code, survivors = dev.stop(number)
        assert code == (-number if number == signal.SIGKILL else 0)
        eventually(lambda: all(map(is_over, survivors)), timeout=10)
        assert "Traceback" not in dev.output


def test_without_namespaces_dev_says_what_is_unavailable(tmp_path):
    forbid = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    program = launcher(tmp_path, "unshare", "--map-root-user", "sh", "-c", forbid, "sh")
    with running_dev(program, tmp_path, "--run-image", "*") as dev:
        assert dev.process.wait(120) == 2
        assert "--run-image cannot work here: unshare" in dev.output
        assert "Leave out --run-image, and every pod is simulated" in dev.output
