import runpy
import shlex
import tomllib
from pathlib import Path

import pytest
import yaml

from trimtab import TrimtabError
from trimtab.cli.scaffold import make_project
from trimtab.cli.scaffold.source import url_in, url_of
from trimtab.kube.crd import crd_for
from trimtab.sdk.controller import declaration_of

SOURCE = "file:///clone"
GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123"}}


@pytest.mark.parametrize(
    ("given", "name", "kind"),
    [
        ("website", "website", "Website"),
        ("my_app", "my-app", "MyApp"),
        ("BackupPolicy", "backup-policy", "BackupPolicy"),
        ("deep/down/redis-operator", "redis", "Redis"),
        ("tasks", "tasks", "Tasks"),
        ("no", "no", "No"),
    ],
)
def test_a_project_holds_a_controller_of_its_name(tmp_path, given, name, kind):
    folder = tmp_path / given
    make_project(folder, SOURCE)
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    module, variable = project["entry-points"]["trimtab.controllers"][name].split(":")
    controller = runpy.run_path(str(folder / f"{module}.py"))[variable]
    primary = declaration_of(controller).primary
    assert (controller.name, crd_for([primary])["spec"]["names"]["kind"]) == (name, kind)
    sample = yaml.safe_load((folder / "sample.yaml").read_text())
    assert (sample["kind"], primary.from_json(sample).spec.replicas) == (kind, 1)
    assert project["dependencies"] == [f"trimtab @ {SOURCE}"]


@pytest.mark.parametrize(
    "name", ["9lives", "a b", "a--b", "é", "x" * 41, "deployment", "model", "none", "jobset"]
)
def test_a_name_that_could_not_work_is_refused(tmp_path, name):
    with pytest.raises(TrimtabError, match=r"cannot name a controller|is taken"):
        make_project(tmp_path / name, SOURCE)
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "site").mkdir()
    for path, problem in [("site/Dockerfile", "is not empty"), ("file", "Not a directory")]:
        (tmp_path / path).write_text("mine")
        with pytest.raises(TrimtabError, match=problem):
            make_project(tmp_path / Path(path).parts[0], SOURCE)
        assert (tmp_path / path).read_text() == "mine"


@pytest.mark.parametrize(
    ("record", "url"),
    [
        ({"url": "file:///my%20clone", "dir_info": {"editable": True}}, "file:///my%20clone"),
        (
            {"url": "https://me:p@ss@git.example/t.git", **GIT},
            "git+https://git.example/t.git@abc123",
        ),
        (
            {"url": "https://token@git.example:8443/t", **GIT},
            "git+https://git.example:8443/t@abc123",
        ),
        ({"url": "ssh://git:secret@git.example/t", **GIT}, "git+ssh://git@git.example/t@abc123"),
        ({"url": "https://a.example/t.whl?signature=secret#token=x"}, "https://a.example/t.whl"),
        (
            {"url": "file:///clone", "subdirectory": "lib", **GIT},
            "git+file://localhost/clone@abc123#subdirectory=lib",
        ),
    ],
)
def test_the_dependency_is_where_trimtab_came_from_without_credentials(record, url):
    assert url_in(record) == url


def test_an_odd_path_stays_text(tmp_path):
    clone = tmp_path / "a \"b\" 'c' $d {e} \\ \n"
    clone.mkdir()
    make_project(tmp_path / "site", url := url_of(str(clone)))
    project = tomllib.loads((tmp_path / "site/pyproject.toml").read_text())["project"]
    assert project["dependencies"] == [f"trimtab @ {clone.as_uri()}"]
    assert f"wheels {shlex.quote(url)}\n" in (tmp_path / "site/Dockerfile").read_text()
    with pytest.raises(TrimtabError, match="--source: give a clone"):
        url_of(str(tmp_path / "absent"))
