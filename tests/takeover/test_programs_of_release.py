"""What the last release's docs, examples and `trimtab new` gave users runs on today's code."""

import json
import os
import re
import runpy
import shutil
import signal
from pathlib import Path

import pytest
import yaml

from tests.authoring.project import BIN, CHECKOUT, save, shell
from tests.eno.stage import require_namespaces
from tests.flyte import manifests as flyte
from tests.flyte.scenarios import INTERFACE
from tests.support.dev import running_dev
from tests.support.release import export_release

pytestmark = [pytest.mark.slow, pytest.mark.server, pytest.mark.timeout(1800)]
PAGES_WITH_PYTHON = {"README.md", "flyte.md", "moving.md", "testing.md", "tutorial.md"}


class Release:
    """Its files, without the code that would hide today's."""

    def __init__(self, directory):
        self._python_path, self.files = export_release(directory), directory / "code"
        for name in ("trimtab", "tasks", "watchers"):
            shutil.rmtree(self.files / name)
        for name in ("beat_schedule.py", "pytest_trimtab.py", "tests/conftest.py"):
            (self.files / name).unlink()
        helpers = runpy.run_path(str(self.files / "tests/authoring/project.py"))
        self.blocks = helpers["blocks"]
        self.with_the_tutorials_change = helpers["with_the_tutorials_change"]

    def new_project(self, directory):
        script = f"trimtab --help; trimtab new website --source {CHECKOUT}"
        said = shell(script, directory, PYTHONPATH=self._python_path)
        assert "approve" not in said, "this is not the release's code"
        return directory / "website"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


def terminal_for(dev, cwd):
    summary = dev.summary
    where = {"KUBECONFIG": summary["kubeconfig"], "TRIMTAB_REDIS_URL": summary["redis_url"]}
    where["KUBECACHEDIR"] = str(dev.directory / "kubectl")
    return lambda script: shell(script, cwd, BIN, Path(summary["kubectl"]).parent, **where)


def test_no_page_with_python_is_left_out(release):
    pages = (*release.files.glob("*.md"), *release.files.glob("docs/*.md"))
    assert {each.name for each in pages if release.blocks(each, "python")} == PAGES_WITH_PYTHON


def test_its_example_controllers_pass_its_tests_of_them(release):
    assert "6 passed" in shell("pytest tests/authoring/test_examples.py", release.files)


def test_its_readme_and_its_recipes_pass_its_tests_of_them(release):
    """Only the helper that runs `trimtab plan` is today's, since it uses private names."""
    shutil.copy(CHECKOUT / "tests/plan/support.py", release.files / "tests/plan")
    chosen = "readmes or recipe or timer"
    assert "3 passed" in shell(f"pytest tests/test_docs.py -k '{chosen}'", release.files)


def test_its_new_project_passes_its_own_tests_and_those_of_the_testing_page(release, tmp_path):
    project = release.new_project(tmp_path)
    (project / "test_page.py").write_text("\n\n".join(release.blocks("docs/testing.md", "python")))
    assert "5 passed" in shell("pytest", project)


def test_its_tutorial_can_be_followed_in_its_new_project(release, tmp_path):
    _, run, apply, use_the_change, deploy = release.blocks("docs/tutorial.md", "sh")
    project = release.new_project(tmp_path)
    with running_dev(BIN / "trimtab", project, *run.split()[2:]) as dev:
        dev.await_output("Ready in")
        terminal, file = terminal_for(dev, project), project / "website_controller.py"
        assert "apply Deployment" in terminal(apply)
        save(file, release.with_the_tutorials_change(file.read_text()))
        dev.await_output("Reloaded")
        terminal(use_the_change)
        site = tmp_path / "site"
        installed = terminal(
            f"pip install -q --no-deps --target {site} .\nexport PYTHONPATH={site}\n{deploy}"
        )
        assert "deployment/trimtab-worker applied" in installed
        assert dev.stop(signal.SIGINT) == (0, [])

    with (project / "test_website_controller.py").open("a") as tests:
        tests.write(*release.blocks("docs/tutorial.md", "python"))
    assert "1 passed" in shell("pytest -k comes_back", project)


def test_its_manifests_and_its_flyte_plugin_run_in_the_sandbox(release, tmp_path):
    require_namespaces()
    (info := tmp_path / "site/echo-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: echo\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[trimtab.flyte.plugins]\necho = echo:Echo\n")
    (info.parent / "echo.py").write_text(*release.blocks("docs/flyte.md", "python"))
    env = os.environ | {"PYTHONPATH": str(info.parent)}
    flags = "--no-demo", "--workers=1", "--run-image=python:*", "--run-image=debian:*"
    with running_dev(BIN / "trimtab", tmp_path, *flags, "--run-image=trimtab", env=env) as dev:
        dev.await_output("Ready in")
        terminal = terminal_for(dev, release.files)
        inputs = flyte.literals(o0=7).SerializeToString()
        (folder := Path(dev.summary["files"], "flyte/echo/a0")).mkdir(parents=True)
        (folder / "inputs.pb").write_bytes(inputs)
        action = flyte.action(flyte.template(type="echo", interface=INTERFACE), base="file:///echo")
        (release.files / "examples/echo.json").write_text(json.dumps(action))
        terminal("kubectl apply -f examples")
        for wanted in (
            "jobset/rendezvous --for=condition=Completed",
            "appwrapper/training --for=jsonpath={.status.state}=Completed",
            "composition/hello --for=jsonpath={.status.simplified.status}=Ready",
            "taskaction/r1-a0 --for=condition=Succeeded",
            # Its pods are simulated, so it gets no further.
            "rayjob/squares --for=jsonpath={.status.jobDeploymentStatus}=Running",
        ):
            terminal(f"kubectl wait --timeout=5m {wanted}")
        assert "Hello, world!" in terminal("kubectl get configmap greeting -o yaml")
        (outputs,) = folder.parents[1].rglob("outputs.pb")
        assert outputs.read_bytes() == inputs
        assert dev.stop(signal.SIGINT)[0] == 0


def test_its_flyte_task_is_the_one_that_test_flyte_runs_with_the_real_sdk(release):
    """If this example changes, run the release's copy in tests/flyte/test_real_tasks.py too."""
    name = "examples/flyte_task.py"
    assert (release.files / name).read_text() == (CHECKOUT / name).read_text()


def test_the_config_files_in_its_docs_open(release, tmp_path):
    pages = release.files.glob("docs/*.md")
    texts = [text for page in pages for text in release.blocks(page, "yaml")]
    files = [text for text in texts if re.search("^controllers:", text, re.MULTILINE)]
    assert len(files) == 6
    needed = {"EXECUTOR_IMAGE": "trimtab", "POD_NAMESPACE": "default"}
    for text in files:
        (tmp_path / "trimtab.yaml").write_text(text)
        names = ",".join(yaml.safe_load(text)["controllers"])
        shell(f"trimtab manifests --controllers {names} --config trimtab.yaml", tmp_path, **needed)
