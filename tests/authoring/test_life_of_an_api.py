"""One kind through four releases, by the real commands and with a real webhook server."""

import json
import os
import subprocess

import pytest

from tests.authoring.project import BIN
from tests.support.crds import remove_crd
from trimtab import Key
from trimtab.kinds import CustomResourceDefinition
from trimtab.kube.kinds import Kind
from trimtab.testing import Fleet, eventually

GROUP = "life.trimtab.example"
OLD, NEW = (Kind(GROUP, version, "Store", "stores", True) for version in ("v1beta1", "v1"))
CRD = CustomResourceDefinition.kind, Key("", NEW.resource)
SIZES = {"a": 3, "b": 0, "c": 7}

MODELS = f"""
from trimtab import Controller, Model, Resource, moved

class OldSpec(Model):
    size: int = 1

class Spec(Model):
    replicas: int = 1

class OldStore(Resource, group="{GROUP}", version="v1beta1", kind="Store"):
    spec: OldSpec

class Store(Resource, group="{GROUP}", version="v1"):
    spec: Spec
"""
FIRST = MODELS + "stores = Controller('store', OldStore)\nstores.reconcile(lambda obj, ctx: None)\n"
RENAMED = FIRST.replace("size", "replicas")
LAST = FIRST.replace("'store', OldStore", "'store', Store")
BOTH = (
    LAST.replace("'store', Store", "'store', Store, defines=[Store, OldStore]")
    + """
stores.convert(OldStore, Store)(lambda body: moved(body, "spec.size", "spec.replicas"))
stores.convert(Store, OldStore)(lambda body: moved(body, "spec.replicas", "spec.size"))
"""
)
LOSSY = BOTH.replace('"spec.size", "spec.replicas"', '"spec.size", "spec.replcas"')


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_data_is_the_same_from_the_first_version_to_its_removal(
    control_plane, cluster, tmp_path
):
    api, file = cluster.api, tmp_path / "stores.py"

    def run(release, *words):
        file.write_text(release)
        command = [BIN / "trimtab", *words, f"--load={file}", f"--config={tmp_path}/config.yaml"]
        env = {"KUBECONFIG": str(control_plane.kubeconfig), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        return done.returncode, done.stdout if "json" in words else done.stdout + done.stderr

    def accepted(release, *words):
        code, said = run(release, *words)
        assert code == 0, said
        return said

    def refused(release, why):
        before = api.get(*CRD)["spec"]
        code, said = run(release, "install")
        assert (code, why in said) == (2, True), said
        code, said = run(release, "plan", "-o", "json")
        found = [e["message"] for e in json.loads(said)["crd_updates"] if e["outcome"] == "refused"]
        assert (code, why in " ".join(found)) == (2, True), said
        assert api.get(*CRD)["spec"] == before

    def write(kind, name, **spec):
        metadata = {"name": name, "namespace": cluster.namespace}
        head = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
        return api.apply(kind, head | {"spec": spec}, f"user-of-{kind.version}")

    def assert_whole(*kinds):
        for kind in kinds:
            bodies = eventually(lambda kind=kind: api.list(kind, cluster.namespace))
            field = "size" if kind is OLD else "replicas"
            assert {Key.of(each).name: each["spec"] for each in bodies} == {
                name: {field: size} for name, size in SIZES.items()
            }

    file.write_text(BOTH)
    config = {"installation": "life", "webhook": {"secret": "life-certificate"}}
    with Fleet(control_plane, tmp_path, load=[file], config=config) as fleet:
        accepted(FIRST, "install")
        for name, size in SIZES.items():
            write(OLD, name, size=size)
        refused(RENAMED, "spec.size would be dropped")
        # Without its label, the CRD is still ours.
        api.patch(*CRD, {"metadata": {"labels": None}})
        refused(LOSSY, f"{cluster.namespace}/a: spec.size: is lost")
        assert_whole(OLD)

        accepted(BOTH, "install")
        (webhook,) = fleet.start("webhook")
        assert_whole(OLD, NEW)
        accepted(BOTH, "plan")
        refused(LOSSY, f"{cluster.namespace}/a: spec.size: is lost")
        refused(LAST, "v1beta1 would be removed")
        api.patch(*CRD, {"metadata": {"labels": None}})
        code, said = run(BOTH, "uninstall", "--yes")
        assert (code, "run `trimtab migrate` first" in said) == (2, True), said

        assert "3 of 3 are stored as v1; v1beta1 can be removed" in accepted(BOTH, "migrate")
        assert_whole(OLD, NEW)

        # A client of the old version outlasts the migration.
        write(OLD, "a", size=SIZES["a"])
        refused(LAST, "metadata.managedFields names v1beta1")
        assert "1 of 1 are stored as v1" in accepted(LAST, "migrate")
        accepted(LAST, "install")
        webhook.kill()
        eventually(lambda: api.get(OLD, Key(cluster.namespace, "a")) is None)
        assert_whole(NEW)
        # The objects' managedFields must not name the version that is gone.
        for name, size in SIZES.items():
            write(NEW, name, replicas=size)
        assert_whole(NEW)
    remove_crd(api, NEW)
