"""A project from `trimtab new`: under compose.load.yaml, and as the image that it builds."""

import re
import secrets

import pytest
import yaml

from tests.authoring.project import save, shell, with_the_tutorials_change
from tests.compose.stack import Stack, run
from trimtab import Deployment, Service
from trimtab.testing import Cluster, eventually

pytestmark = [pytest.mark.slow, pytest.mark.external, pytest.mark.timeout(1800)]


@pytest.fixture
def project(clone, tmp_path):
    shell(f"trimtab new website --source {clone}", tmp_path)
    return tmp_path / "website"


def test_a_saved_file_is_reloaded_and_a_mistake_ends_nothing(clone, project):
    file = project / "website_controller.py"
    source, sample = file.read_text(), yaml.safe_load((project / "sample.yaml").read_text())
    files = "compose.yaml", "compose.load.yaml"
    with Stack(clone, *files, LOAD_FOLDER=str(project), LOAD_FILE=file.name) as stack:
        stack.up()
        cluster = Cluster(stack.api(), "default")
        save(file, source + "undefined")
        eventually(lambda: stack.log("worker").count("NameError") == 2, 180)
        cluster.create(sample)
        eventually(lambda: cluster.exists(Deployment, "sample"), 120)

        save(file, with_the_tutorials_change(source))
        service = eventually(lambda: cluster.get(Service, "sample"), 300)
        assert service["spec"]["ports"][0]["port"] == 80
        cluster.delete(Service, "sample")
        eventually(lambda: cluster.exists(Service, "sample"), 300)
        site = cluster.api.request("GET", "/apis/example.com/v1/namespaces/default/websites/sample")
        assert site["spec"]["port"] == 80
        assert {each["RestartCount"] for each in stack.containers()} == {0}


def test_its_image_holds_the_controller(project):
    image = f"trimtab-test-{secrets.token_hex(3)}"
    commands = re.findall(r"^#   (.*)", (project / "Dockerfile").read_text(), re.MULTILINE)
    script = "\n".join(commands).replace("--tag website-controller", f"--tag {image}")
    shell(script, project)
    try:
        confined = "--rm", "--pull=never", "--network=none", "--read-only", "--tmpfs=/tmp"
        printed = run("docker", "run", *confined, image, "manifests", "--controllers=website")
        assert "name: websites.example.com" in printed.stdout
        packages = "/opt/trimtab/lib/python3.11/site-packages"
        installed = run("docker", "run", *confined, "--entrypoint=ls", image, packages).stdout
        assert {"celery", "rattler", "pip", "setuptools"} & set(installed.split()) == {"celery"}
    finally:
        run("docker", "image", "rm", "--no-prune", image)
