"""The image that `docker build .` makes, run as the Deployments run it."""

import secrets

import pytest

from tests.compose.stack import run

pytestmark = [pytest.mark.slow, pytest.mark.external, pytest.mark.timeout(1800)]

CONFINED = (
    "--rm",
    "--pull=never",
    "--network=none",
    "--read-only",
    "--tmpfs=/tmp",
    "--cap-drop=ALL",
)

IMPORT_ALL = """
import importlib, pathlib, trimtab
home = pathlib.Path(trimtab.__file__).parents[1]
for top in ("trimtab", "standalone", "tasks", "watchers"):
    for file in (home / top).rglob("*.py"):
        name = ".".join(file.relative_to(home).with_suffix("").parts).removesuffix(".__init__")
        if not (name.endswith("__main__") or name.startswith("trimtab.testing")):
            print(importlib.import_module(name).__name__)
"""


@pytest.fixture(scope="module")
def image(clone):
    name = f"trimtab-test-{secrets.token_hex(3)}"
    run("docker", "build", "--tag", name, clone)
    yield name
    run("docker", "image", "rm", "--no-prune", name)


def inside(image, program, *arguments):
    return run("docker", "run", *CONFINED, f"--entrypoint={program}", image, *arguments)


def test_it_runs_trimtab_as_any_user(image):
    arguments = ("manifests", "--controllers=jobset", "--crds-only")
    printed = run("docker", "run", *CONFINED, "--user=12345", image, *arguments).stdout
    assert "name: jobsets.jobset.x-k8s.io" in printed
    assert inside(image, "id", "-u").stdout == "65532\n"


def test_a_role_starts_without_compiling_anything(image):
    imports = inside(image, "python", "-v", "-c", "import tasks, watchers, flower.app").stderr
    sources = [line for line in imports.splitlines() if line.startswith("# code object from")]
    assert len(sources) > 500
    assert [line for line in sources if not line.endswith(".pyc'")] == []


def test_it_holds_no_control_plane(image):
    assert inside(image, "ls", "/opt").stdout == "trimtab\n"


def test_it_lacks_what_only_the_sandbox_needs(image):
    installed = inside(image, "pip", "list", "--format=freeze").stdout
    assert "celery==" in installed
    assert "rattler" not in installed and "setuptools" not in installed


def test_every_module_can_be_imported_without_that(image):
    imported = inside(image, "python", "-c", IMPORT_ALL).stdout.split()
    assert {"tasks.broker", "trimtab.sandbox.processes", "standalone"} <= set(imported)


def test_dev_says_why_it_cannot_run_there(image):
    done = run("docker", "run", *CONFINED, image, "dev", check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "py-rattler, which images leave out" in line) == (2, True)
