"""Install, upgrade, roll back and uninstall, with every pod really running."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.deploy.support import kubectl, trimtab
from tests.helm.support import CRD, OUR_CHART, ROOT, VERSIONS, Helm, notes_file
from tests.pods.conftest import namespaces  # noqa: F401
from trimtab import ApiError, ConfigMap, Deployment, Key, Pod, Secret, View
from trimtab.admission.registration import CONFIGURATION_KINDS
from trimtab.kube.builtin import ClusterRole, CustomResourceDefinition, ServiceAccount
from trimtab.sandbox.control_plane import ControlPlane
from trimtab.sandbox.pods.settings import ProcessPods
from trimtab.sandbox.programs import find_programs
from trimtab.testing import Cluster, eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

COMMANDS = ("watch", "worker", "webhook", "beat", "flower", "standalone", "fill-secrets")
RELEASE = ("notes", "--namespace=notes-system", "--timeout=3m")
SMALL = {"roles": {name: {"replicas": 1} for name in ("watch", "worker", "webhook")}}
PATIENCE = 240


class Note(View, group="helm.example", version="v1"):
    pass


class OldNote(View, group="helm.example", version="v1alpha1", kind="Note"):
    pass


@pytest.fixture
def entrypoint():
    """The sandbox knows no image's entrypoint, so each of its commands is a program."""
    with TemporaryDirectory(dir="/var/tmp") as name:
        (programs := Path(name, "bin")).mkdir()
        for command in COMMANDS:
            (programs / command).write_text(f'#!/bin/sh\nexec python -Pm trimtab {command} "$@"\n')
            (programs / command).chmod(0o755)
        yield programs.parent


@pytest.fixture
def images():
    return ["*"]


@pytest.fixture
def plane(entrypoint, images, tmp_path):
    programs = find_programs()
    paths = [entrypoint, ROOT, programs["redis-server"].parents[1]]
    if any(each.is_relative_to("/tmp") for each in paths):
        pytest.skip("Trimtab or Redis is in /tmp, which our pods mount a volume over")
    for name in ("state", "logs"):
        (tmp_path / name).mkdir()
    pods = ProcessPods(images=images, paths=paths, backoff_seconds=1, sync_seconds=0.5)
    plane = ControlPlane(programs, tmp_path / "state", tmp_path / "logs", pods=pods)
    try:
        plane.start()
        plane.await_ready()
        yield plane
        print(kubectl(plane, "get", "pods", "--all-namespaces"))
    finally:
        plane.stop()


class Installation:
    def __init__(self, plane, version, folder):
        self.plane, self.api, self._folder = plane, plane.api, folder
        self.helm = Helm(version, folder, plane.kubeconfig)
        self.home, self.team = Cluster(self.api, "notes-system"), Cluster.in_new_namespace(self.api)
        self._notes = 0

    def chart(self, name, **features):
        code = notes_file(self._folder / name, **features)
        trimtab("manifests", f"--load={code}", "--single-pod", f"--helm={code.parent / 'chart'}")
        return code.parent / "chart"

    def change(self, command, *arguments, values=None):
        self.helm(command, *RELEASE, *arguments, "--wait", values=values)
        self.await_work()

    def await_work(self):
        """A note is admitted, signed and reconciled, and a rude one is denied."""
        self._notes += 1
        name = f"note-{self._notes}"
        eventually(lambda: not any(Pod.from_json(e).terminating for e in self.home.list(Pod)), 120)
        eventually(lambda: "be polite" in self._refusal(name, "rude"), PATIENCE)
        eventually(lambda: not self._refusal(name, "hello"), PATIENCE)
        eventually(lambda: self.team.exists(ConfigMap, name), PATIENCE)

    def _refusal(self, name, text):
        try:
            self.team.create(Note(metadata={"name": name}, spec={"text": text}))
        except ApiError as error:
            return str(error)
        return ""

    def written_by_roles(self):
        secrets = self.home.list(Secret, "app.kubernetes.io/name=trimtab")
        clients = (hook["clientConfig"] for each in self.webhooks() for hook in each["webhooks"])
        return (
            {Key.of(each).name: each["data"] for each in secrets},
            self.home.get(ConfigMap, "trimtab-paused")["data"],
            {each["service"]["path"]: each["caBundle"] for each in clients},
        )

    def webhooks(self):
        return [each for kind in CONFIGURATION_KINDS for each in self.api.list(kind)]

    def crd(self):
        return self.api.get(CustomResourceDefinition.kind, Key("", CRD))

    def hook_log(self, job):
        return kubectl(self.plane, "logs", "-n", self.home.namespace, f"job/trimtab-{job}")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_release_keeps_what_is_stored_from_install_to_uninstall(plane, version, tmp_path):
    it = Installation(plane, version, tmp_path)
    first, second = it.chart("first", converts=True), it.chart("second", converts=True, colour=True)
    it.change("install", first, "--create-namespace")
    assert it.home.names(Deployment) == ["trimtab-standalone"]
    assert it.team.get(OldNote, "note-1")["spec"] == {"words": "hello"}
    it.home.patch(ConfigMap, "trimtab-paused", {"data": {"another": "2027-01-01T00:00:00Z"}})
    written = it.written_by_roles()
    assert any("/sign-" in path and "." in path for path in written[2])

    it.change("upgrade", second, "--set=singlePod=false", values=SMALL)
    assert "trimtab-standalone" not in it.home.names(Deployment)
    assert it.written_by_roles() == written
    assert it.team.get(OldNote, "note-2")["spec"] == {"words": "hello"}

    # Both ways back would drop the colour.
    it.team.patch(Note, "note-1", {"spec": {"colour": "red"}})
    loss = f"{CRD}: spec.colour would be dropped in v1: {it.team.namespace}/note-1"
    assert loss in it.helm.refusal("rollback", *RELEASE, "1")
    kubectl(plane, *it.hook_log("rollback").partition(": kubectl ")[2].split())
    assert loss in it.helm.refusal("upgrade", *RELEASE, first)
    assert "crds.allowDataLoss" in it.hook_log("upgrade")
    assert it.team.get(Note, "note-1")["spec"]["colour"] == "red"
    it.team.patch(Note, "note-1", {"spec": {"colour": None}})
    it.change("rollback", "1")
    assert it.home.names(Deployment) == ["trimtab-standalone"]
    assert it.written_by_roles() == written
    assert "colour" not in json.dumps(it.crd()["spec"])

    stored = it.team.list(Note), it.team.list(ConfigMap)
    it.helm("uninstall", *RELEASE, "--wait")
    assert (it.team.list(Note), it.team.list(ConfigMap)) == stored
    assert it.webhooks() == []
    assert it.crd()["spec"]["conversion"] == {"strategy": "None"}
    ours = "app.kubernetes.io/name=trimtab"
    assert not it.api.list(ClusterRole.kind, selector=ours)
    assert not any(it.home.list(kind, ours) for kind in (Deployment, Secret, ServiceAccount))
    it.team.patch(Note, "note-1", {"spec": {"text": "rude"}})
    it.team.delete(Note, "note-1")

    it.change("install", second)
    assert it.team.get(OldNote, "note-2")["spec"] == {"words": "hello"}
    assert "colour" in json.dumps(it.crd()["spec"])

    it.team.patch(Note, "note-2", {"spec": {"colour": "red"}})
    it.change("upgrade", it.chart("third"), f"--set=crds.allowDataLoss={{{CRD}}}")
    assert it.crd()["spec"]["conversion"] == {"strategy": "None"}
    assert it.team.get(Note, "note-2")["spec"] == {"text": "hello"}


@pytest.mark.parametrize("images", [["*/trimtab:*"]], ids=["only hooks run"])
def test_the_checks_pass_for_all_five_controllers(plane, tmp_path):
    helm = Helm("helm4", tmp_path, plane.kubeconfig)
    kubectl(plane, "create", "namespace", "eno-synthesis")
    helm("install", *RELEASE, OUR_CHART, "--create-namespace", "--set=singlePod=true")
    helm("upgrade", *RELEASE, OUR_CHART, "--set=singlePod=true,config.threads=4")
    helm("rollback", *RELEASE, "1")
    assert kubectl(plane, "get", "events", "-A").count("Started container helm-hook") == 2
