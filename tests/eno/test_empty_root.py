"""The executor needs nothing of a synthesizer's image: no Python, no shell and no C library."""

import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import yaml

from tests.eno import manifests
from tests.eno.stage import require_namespaces
from trimtab import ServiceAccount
from trimtab.controllers.eno import Composition, ResourceSlice, Synthesizer, bundle
from trimtab.controllers.eno.permissions import executor_account
from trimtab.controllers.eno.portable.api import SERVICE_ACCOUNT
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.crd import crd_for
from trimtab.kube.discovery import await_served
from trimtab.sandbox.programs import find_pod_programs
from trimtab.testing import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def credentials(control_plane, cluster, tmp_path):
    """As a kubelet mounts them."""
    settings = EnoSettings(
        synthesizer_pod_namespace=cluster.namespace,
        synthesizer_pod_service_account="executor",
        create_service_account=True,
    )
    for each in executor_account(settings):
        cluster.create(each.to_json())
    path = ServiceAccount.kind.path(cluster.namespace, "executor", "token")
    folder = tmp_path / "credentials"
    folder.mkdir()
    (folder / "token").write_text(
        cluster.api.request("POST", path, {"spec": {}})["status"]["token"]
    )
    shutil.copy(control_plane.kubeconfig.with_name("ca.crt"), folder)
    return folder


def test_it_synthesizes_with_only_its_own_folder(control_plane, cluster, credentials, tmp_path):
    require_namespaces()
    install = [sys.executable, "-m", "trimtab", "eno", "install-executor"]
    subprocess.run([*install, "--folder", tmp_path / "eno"], check=True)
    for kind in (Synthesizer, Composition, ResourceSlice):
        cluster.api.apply(CustomResourceDefinition.kind, crd_for([kind]), "test")
        await_served(cluster.api, kind.kind.resource)

    # With nothing else there, the synthesizer has to borrow the executor's Python.
    output = manifests.config_map("seen", readiness="self.data.root.split(' ').size() > 0")
    source = (
        "import json, os; seen = {'root': ' '.join(sorted(os.listdir('/'))), 'uid': os.getuid()}\n"
        f"print(json.dumps({{'items': [{output} | {{'data': seen}}]}}))"
    )
    *python, _ = executor = bundle.command_in(bundle.MOUNT)
    eventually(lambda: cluster.create(manifests.synthesizer("s", command=[*python, "-c", source])))
    eventually(lambda: cluster.create(manifests.composition("c", "s")))
    eventually(lambda: cluster.list(ResourceSlice) == [])
    flight = {"uuid": "u", "observedCompositionGeneration": 1}
    cluster.patch(Composition, "c", {"status": {"inFlightSynthesis": flight}}, "status")

    server = yaml.safe_load(control_plane.kubeconfig.read_text())["clusters"][0]["cluster"][
        "server"
    ]
    variables = {
        "KUBERNETES_SERVICE_HOST": "127.0.0.1",
        "KUBERNETES_SERVICE_PORT": str(urlsplit(server).port),
        "COMPOSITION_NAME": "c",
        "COMPOSITION_NAMESPACE": cluster.namespace,
        "SYNTHESIS_UUID": "u",
        "IMAGE": manifests.IMAGE,
    }
    jail = [
        *(find_pod_programs()["bwrap"], "--unshare-user", "--uid", "65532", "--gid", "65532"),
        *("--ro-bind", tmp_path / "eno", bundle.MOUNT, "--ro-bind", credentials, SERVICE_ACCOUNT),
        *("--remount-ro", "/", "--cap-drop", "ALL"),
    ]
    subprocess.run([*jail, *executor], env=variables, check=True)

    assert cluster.get(Composition, "c")["status"]["currentSynthesis"]["uuid"] == "u"
    (stored,) = cluster.list(ResourceSlice)
    assert '"data":{"root":"eno var","uid":65532}' in stored["spec"]["resources"][0]["manifest"]
