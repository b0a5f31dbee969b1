"""docs/tutorial.md and docs/testing.md, as a new user follows them: outside the checkout."""

import signal
import sys
from pathlib import Path

import pytest

from tests.authoring.project import CHECKOUT, blocks, save, shell, with_the_tutorials_change
from tests.support.dev import running_dev

pytestmark = [pytest.mark.server, pytest.mark.slow, pytest.mark.timeout(1800)]


def test_from_trimtab_new_to_a_running_controller(tmp_path):
    make, run, apply, use_the_change, _, deploy = blocks("docs/tutorial.md", "sh")
    programs, project = tmp_path / "venv/bin", tmp_path / "website"
    shell(f"{sys.executable} -m venv venv; venv/bin/pip install -q {CHECKOUT} pytest", tmp_path)
    assert "2 passed" in shell(make, tmp_path, programs)
    assert f"trimtab @ {CHECKOUT.as_uri()}" in (project / "pyproject.toml").read_text()

    with running_dev(programs / "trimtab", project, *run.split()[2:]) as dev:
        dev.await_output("Ready in")
        summary, file = dev.summary, project / "website_controller.py"
        where = {"KUBECONFIG": summary["kubeconfig"], "TRIMTAB_REDIS_URL": summary["redis_url"]}

        def in_another_terminal(script):
            kubectl = Path(summary["kubectl"]).parent
            cache = str(tmp_path / "kubectl")
            return shell(script, project, programs, kubectl, KUBECACHEDIR=cache, **where)

        assert "apply Deployment" in in_another_terminal(apply)
        save(file, with_the_tutorials_change(file.read_text()))
        dev.await_output("Reloaded")
        in_another_terminal(use_the_change)

        installed = in_another_terminal(f"pip install -q .\n{deploy}")
        assert "deployment/website-standalone applied" in installed
        assert dev.stop(signal.SIGINT) == (0, [])

    with (project / "test_website_controller.py").open("a") as tests:
        tests.write(*blocks("docs/tutorial.md", "python"))
    assert "1 passed" in shell("pytest -k comes_back", project, programs)


def test_the_testing_pages_code_passes(tmp_path):
    shell("trimtab new website", tmp_path)
    code = "\n\n".join(blocks("docs/testing.md", "python"))
    (tmp_path / "website/test_page.py").write_text(code)
    assert "3 passed" in shell("pytest test_page.py", tmp_path / "website")
