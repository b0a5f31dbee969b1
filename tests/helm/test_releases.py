"""Releases beside what is already in a cluster. Pods are simulated, so hook Jobs do nothing."""

import base64
import os
from types import SimpleNamespace

import pytest
import yaml

from tests.deploy.support import kubectl, trimtab
from tests.helm.support import CRD, IMAGE, OUR_CHART, VERSIONS, Helm, chart_of, notes_file, setup_of
from trimtab import ConfigError, ConfigMap, Deployment, Key, Secret
from trimtab.admission.registration import CONFIGURATION_KINDS
from trimtab.config.schema import Config
from trimtab.inspection.webhooks import webhook_servers
from trimtab.install import manifests
from trimtab.install.crds.ownership import is_ours
from trimtab.install.helm import refuse_helm_release
from trimtab.install.helm.hooks import before_change, before_uninstall
from trimtab.kube.builtin import CustomResourceDefinition, Namespace, ServiceAccount
from trimtab.kube.discovery import await_served
from trimtab.testing import Cluster
from trimtab.testing.plugin import running_control_plane

pytestmark = pytest.mark.slow

RELEASE = ("release", "--namespace=trimtab-system")
JOBSETS = "jobsets.jobset.x-k8s.io"
_CRD = CustomResourceDefinition.kind


@pytest.fixture
def plane(tmp_path):
    """Of its own, since CRDs are shared by a whole cluster."""
    with running_control_plane(tmp_path) as plane:
        plane.api.create(Namespace.kind, Namespace(metadata={"name": "trimtab-system"}).to_json())
        yield plane


@pytest.fixture(params=VERSIONS)
def helm(request, plane, tmp_path):
    return Helm(request.param, tmp_path, plane.kubeconfig)


@pytest.fixture
def home(plane):
    return Cluster(plane.api, "trimtab-system")


def crd(plane, name=CRD):
    return plane.api.get(_CRD, Key("", name))


def operators_crd(name, kind):
    plural, _, group = name.partition(".")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    spec = {"group": group, "names": {"kind": kind, "plural": plural}, "scope": "Namespaced"}
    return CustomResourceDefinition(
        metadata={"name": name}, spec=spec | {"versions": [version]}
    ).to_json()


def test_all_five_install_beside_an_operators_crd_and_what_was_supplied(plane, helm, home):
    api = plane.api
    api.create(_CRD, operators_crd(JOBSETS, "JobSet"))
    await_served(api, JOBSETS)
    theirs = crd(plane, JOBSETS)
    password = home.create(Secret(metadata={"name": "trimtab-flower"}, data={"password": "YQ=="}))
    # As `trimtab hand-back` makes it, before a takeover.
    pauses = home.create(ConfigMap(metadata={"name": "trimtab-paused"}, data={"ray": "since"}))

    assert "create the namespace eno-synthesis" in helm.refusal("install", *RELEASE, OUR_CHART)
    api.create(Namespace.kind, Namespace(metadata={"name": "eno-synthesis"}).to_json())
    said = helm.refusal("install", *RELEASE, OUR_CHART, "--set=certManager.enabled=true")
    assert "certManager.enabled: the cluster does not serve" in said
    said = helm.refusal("install", *RELEASE, OUR_CHART, "--set=roles.worker.replicas=many")
    assert "roles/worker/replicas" in said
    assert not home.list(Deployment)

    kubectl(plane, "label", "ns", home.namespace, "pod-security.kubernetes.io/enforce=restricted")
    assert f"{JOBSETS} was kept" in helm("install", *RELEASE, OUR_CHART, "--wait")
    (stored,) = home.list(Secret, "owner=helm")
    assert len(base64.b64decode(stored["data"]["release"])) < 2**20 / 2
    helm("upgrade", *RELEASE, OUR_CHART, "--set=redis.existingSecret=mine,singlePod=true")
    helm("rollback", *RELEASE, "1")
    crds = {Key.of(each).name: is_ours(each) for each in api.list(_CRD)}
    assert len(crds) == 13 and [name for name in crds if not crds[name]] == [JOBSETS]

    elsewhere = os.environ | {"KUBECONFIG": str(plane.kubeconfig), "TRIMTAB_NAMESPACE": "forgotten"}
    for command in (["install", "--controllers=jobset"], ["uninstall", "--yes"]):
        with pytest.raises(AssertionError, match="is the Helm release release in trimtab-system"):
            trimtab(*command, env=elsewhere)
    refuse_helm_release(api, Config(installation="another"), "upgrade")
    connections = SimpleNamespace(api=api, config=Config(), api_server=SimpleNamespace(ok=True))
    (status,) = webhook_servers(connections)
    assert status.address == "Service trimtab-system/trimtab-webhook"

    helm("uninstall", *RELEASE, "--wait")
    assert [Key.of(each).name for each in api.list(_CRD)] == list(crds)
    assert not any(api.list(kind) for kind in CONFIGURATION_KINDS)
    assert crd(plane, JOBSETS) == theirs
    assert home.list(Secret) == [password]
    assert home.get(ConfigMap, "trimtab-paused") == pauses
    assert api.get(ServiceAccount.kind, Key("eno-synthesis", "eno-executor"))
    helm("install", "renamed", *RELEASE[1:], OUR_CHART, "--take-ownership")


def test_an_installation_moves_to_helm_and_back(plane, helm, home, tmp_path):
    def flags(**features):
        return f"--load={notes_file(tmp_path, **features)}", f"--image={IMAGE}"

    def secrets():
        return {Key.of(e).name: e.get("data") for e in home.list(Secret, "owner!=helm")}

    cluster, chart = f"--kubeconfig={plane.kubeconfig}", tmp_path / "chart"
    trimtab("install", *flags(), cluster)
    before, redis = secrets(), home.get(Deployment, "trimtab-redis")["spec"]
    trimtab("manifests", *flags(), f"--helm={chart}")
    assert "cannot be imported" in helm.refusal("install", *RELEASE, chart)
    client_side = ["--server-side=false"] if helm.version == "helm4" else []
    helm("install", *RELEASE, chart, "--take-ownership", *client_side)
    assert secrets() == before
    assert home.get(Deployment, "trimtab-redis")["spec"] == redis

    trimtab("manifests", *flags(colour=True), f"--helm={chart}")
    helm("upgrade", *RELEASE, chart, "--set=redis.existingSecret=mine,roles.worker.replicas=3")
    assert "trimtab-redis" not in home.names(Deployment)
    assert "colour" in str(crd(plane)["spec"]) and is_ours(crd(plane))

    helm("uninstall", *RELEASE, "--wait")
    assert not home.list(Deployment)
    assert f"{CRD} applied" in trimtab("install", *flags(), cluster)
    assert "colour" not in str(crd(plane)["spec"]) and is_ours(crd(plane))


def test_a_controller_is_stopped_only_when_asked(plane, helm, tmp_path):
    both = chart_of(tmp_path / "both", ["jobset"], load=[notes_file(tmp_path)])
    one = chart_of(tmp_path / "one", ["jobset"])
    helm("install", *RELEASE, both)
    assert "drop: the installation runs note" in helm.refusal("upgrade", *RELEASE, one)
    helm("upgrade", *RELEASE, one, "--set=drop={note}")
    hooks = [Key.of(each).name for kind in CONFIGURATION_KINDS for each in plane.api.list(kind)]
    assert hooks == ["trimtab-jobset-mutating", "trimtab-jobset-validating"]
    assert crd(plane)
    if helm.version == "helm3":
        assert "no CustomResourceDefinition with" in helm.refusal("rollback", *RELEASE, "1")
        helm("upgrade", *RELEASE, both, "--reset-values")
    else:
        helm("rollback", *RELEASE, "1")
    assert sum(len(plane.api.list(kind)) for kind in CONFIGURATION_KINDS) == 4


def test_hooks_refuse_to_overwrite_or_strand_a_crd(plane, tmp_path):
    api, helm = plane.api, Helm("helm4", tmp_path, plane.kubeconfig)
    load = [notes_file(tmp_path, converts=True)]
    helm("install", *RELEASE, chart_of(tmp_path, load=load))
    setup = setup_of(tmp_path, load=load)
    crds = [each.to_json() for each in manifests(setup, crds_only=True)]
    assert list(before_change(api, setup, crds, [])) == []

    with pytest.raises(ConfigError, match=f"{CRD} needs this webhook server"):
        list(before_change(api, setup_of(tmp_path, ["jobset"]), [], []))

    both = {"status": {"storedVersions": ["v1alpha1", "v1"]}}
    api.patch(_CRD, Key("", CRD), both, subresource="status")
    with pytest.raises(ConfigError, match="run `trimtab migrate` first"):
        list(before_uninstall(api, setup))
    assert crd(plane)["spec"]["conversion"]["strategy"] == "Webhook"

    theirs = operators_crd(CRD, "Note")
    theirs["spec"]["versions"].append(
        theirs["spec"]["versions"][0] | {"name": "v1alpha1", "storage": False}
    )
    apply = ("apply", "--server-side", "--force-conflicts", "-f-")
    kubectl(plane, *apply, input=yaml.safe_dump(theirs))
    with pytest.raises(ConfigError, match="someone else's CRD, and Helm would overwrite it"):
        list(before_change(api, setup, crds, []))
