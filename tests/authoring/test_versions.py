"""Conversions, scaling and migration, as a real API server uses them."""

import base64
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

from examples import database
from examples.database import AlphaDatabase, Database
from tests.authoring import queues
from tests.authoring.project import BIN, CHECKOUT, blocks, save, shell, with_the_tutorials_change
from tests.authoring.queues import OldQueue, Queue
from tests.support.crds import remove_crd
from tests.support.dev import running_dev
from trimtab import ApiError, Controller, Key
from trimtab.admission.certificates import issue, new_authority
from trimtab.cli.scaffold import make_project
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install import MANAGER, install, manifests, migration
from trimtab.kinds import CustomResourceDefinition, Pod, Secret, StatefulSet
from trimtab.kube.client import Api
from trimtab.kube.crd import crd_for
from trimtab.kube.transport import Transport
from trimtab.sdk.controller import declaration_of
from trimtab.spec.versions import versions_in
from trimtab.testing import Cluster, Fleet, Harness, check_faults, eventually

slow = pytest.mark.slow
KEPT = "trimtab/kept-from-v1"
CRD = CustomResourceDefinition.kind, Key("", Queue.kind.resource)
LIMITS = {"limits": {"cpu": 1, "memory": "1Gi"}}


def test_a_renamed_field_does_not_scale_three_pods_to_one(control_plane, cluster, tmp_path):
    # The first release knew only v1alpha1, and stored its objects so.
    remove_crd(cluster.api, Database.kind)
    first = Controller("database", AlphaDatabase)
    first.reconcile(lambda obj, ctx: None)
    Harness(cluster, first)
    cluster.create(AlphaDatabase(metadata={"name": "old"}, spec={"size": 3}))

    harness = Harness(cluster, database.databases)
    assert cluster.get(Database, "old")["spec"] == {"engine": "valkey", "replicas": 3}
    cluster.patch(Database, "old", {"spec": {"resources": LIMITS}})
    harness.settle()
    assert len(cluster.names(Pod)) == 3

    # A client of the old version writes the whole object back.
    seen = cluster.get(AlphaDatabase, "old")
    assert seen["spec"] == {"engine": "valkey", "size": 3}
    cluster.api.replace(AlphaDatabase.kind, seen, "old-client")
    assert harness.settle() == []
    stored = cluster.get(Database, "old")
    assert (stored["spec"]["resources"], "annotations" in stored["metadata"]) == (LIMITS, False)

    # Two appliers, each in its own version.
    for model, spec in ((Database, {"resources": LIMITS}), *[(AlphaDatabase, {"size": 3})] * 2):
        body = model(metadata={"name": "old", "namespace": cluster.namespace}, spec=spec).to_json()
        cluster.api.apply(model.kind, body, model.kind.version)
    assert cluster.get(Database, "old")["spec"] == stored["spec"]

    def kubectl(words):
        command = [control_plane.kubectl, f"--kubeconfig={control_plane.kubeconfig}"]
        command += [f"--cache-dir={tmp_path}", f"--namespace={cluster.namespace}"]
        return subprocess.check_output([*command, *words.split()], text=True).split()

    kubectl("scale databases.v1alpha1.example.com/old --replicas=2")
    assert cluster.get(Database, "old")["spec"]["replicas"] == 2
    kubectl("scale databases.example.com/old --replicas=4")
    harness.reconcile("old")
    assert cluster.get(StatefulSet, "old")["spec"]["replicas"] == 4
    scale = cluster.api.request("GET", Database.kind.path(cluster.namespace, "old", "scale"))
    assert scale["status"]["selector"] == "example.com/database=old"
    cluster.create(Database(metadata={"name": "new"}, spec={"engine": "redis"}))
    chosen = kubectl("get databases.example.com --field-selector=spec.engine=redis --output=name")
    assert chosen == ["database.example.com/new"]
    remove_crd(cluster.api, Database.kind)


@slow
@pytest.mark.timeout(1200)
@check_faults
def test_a_database_withstands_faults(cluster):
    harness = Harness(cluster, database.databases)
    cluster.create(AlphaDatabase(metadata={"name": "db"}, spec={"size": 1}))
    harness.settle()
    cluster.patch(Database, "db", {"spec": {"replicas": 2}}, "scale")
    harness.settle()
    assert cluster.get(AlphaDatabase, "db")["status"]["readyReplicas"] == 2


def trimtab(plane, *words, **variables):
    env = os.environ | variables | {"KUBECONFIG": str(plane.kubeconfig)}
    command = [BIN / "trimtab", *map(str, words), "--load", queues.__file__]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    return SimpleNamespace(code=done.returncode, said=done.stdout + done.stderr)


def queue(model, name, labels=(), **spec):
    return model(metadata={"name": name, "labels": dict.fromkeys(labels, "")}, spec=spec)


def refusal(write, *arguments):
    with pytest.raises(ApiError) as refused:
        write(*arguments)
    return str(refused.value)


def first_release(cluster):
    remove_crd(cluster.api, Queue.kind)
    first = Controller("queue", OldQueue)
    first.reconcile(queues.reconcile)
    Harness(cluster, first)


@pytest.fixture(scope="class")
def served(control_plane, tmp_path_factory):
    """A real webhook server, under its own account, over objects of an earlier release."""
    cluster = Cluster.in_new_namespace(control_plane.api)
    first_release(cluster)
    for name, timeout in (("a", "1s"), ("bad", "soon"), ("lossy", "007s"), ("z", "2s")):
        cluster.create(queue(OldQueue, name, size=3, timeout=timeout))
    cluster.patch(OldQueue, "lossy", {"metadata": {"finalizers": ["example.com/hold"]}})
    config = {"installation": "queues", "webhook": {"secret": "queues-certificate"}}
    folder = tmp_path_factory.mktemp("queues")
    with Fleet(control_plane, folder, load=[queues.__file__], config=config) as fleet:
        with pytest.raises(ConfigError, match=r"/bad: cannot be conv.*\n.*/lossy: spec.timeout"):
            fleet.install()
        assert "v1" not in cluster.api.get(*CRD)["status"]["storedVersions"]
        # As `kubectl apply` would, which checks nothing.
        for each in manifests(fleet.setup):
            cluster.api.apply(each.kind, each.to_json(), MANAGER)
        fleet.use_service_accounts()
        fleet.start("webhook")
        eventually(lambda: cluster.create(queue(Queue, "new", replicas=2)))
        cluster.fleet, cluster.config = fleet, f"--config={folder / 'config.yaml'}"
        yield cluster
    remove_crd(cluster.api, Queue.kind)


class TestOverAnEarlierRelease:
    """The last one uninstalls."""

    def test_a_conversion_that_raises_fails_only_that_request(self, served):
        said = refusal(served.get, Queue, "bad")
        assert f"Queue {served.namespace}/bad cannot be converted from v1beta1 to v1" in said
        assert "ValueError: invalid literal" in said
        assert served.get(Queue, "a")["spec"] == {"replicas": 3, "seconds": 1}

    def test_what_could_not_be_read_back_is_not_stored(self, served):
        assert "four is unlucky" in refusal(served.create, queue(Queue, "q", replicas=4))
        assert "spec.timeout: changes" in refusal(
            served.create, queue(OldQueue, "q", timeout="01s")
        )
        assert "256 KiB" in refusal(served.create, queue(Queue, "q", note="x" * 300_000))
        assert "four is" in refusal(served.patch, Queue, "new", {"spec": {"replicas": 4}}, "scale")
        assert not served.exists(Queue, "q")

    def test_a_kept_field_is_neither_lost_nor_forged_through_the_old_version(self, served):
        served.create(queue(Queue, "kept", note="mine", zone="east"))

        def annotate(text):
            served.patch(OldQueue, "kept", {"metadata": {"annotations": {KEPT: text}}})

        assert "spec.note: would be lost" in refusal(annotate, None)
        assert "spec.zone: can be set only in v1" in refusal(
            annotate, '{"spec.note": "mine", "spec.zone": "west"}'
        )
        assert "spec.note: " in refusal(annotate, '{"spec.note": [], "spec.zone": "east"}')
        served.patch(OldQueue, "kept", {"spec": {"size": 2}})
        served.patch(OldQueue, "kept", {"status": {"replicas": 2}}, "status")
        assert served.get(Queue, "kept")["spec"] == {"replicas": 2, "note": "mine", "zone": "east"}

    @pytest.mark.parametrize("model", [Queue, OldQueue])
    def test_scaling_is_no_way_around_a_hook(self, served, model):
        def scale(name, replicas):
            served.patch(
                model, f"{name}-{model.kind.version}", {"spec": {"replicas": replicas}}, "scale"
            )

        for name in ("limited", "odd", "free"):
            served.create(queue(Queue, f"{name}-{model.kind.version}", [name]))
            scale(name, 3)
        assert "five at most" in refusal(scale, "limited", 6)
        assert "would amend this" in refusal(scale, "odd", 2)
        assert "needs a check of its author" in refusal(scale, "free", queues.SIGNED_FROM)
        scale("free", 6)
        scale("free", 0)

    def test_a_new_authority_reaches_the_crd(self, served):
        def bundle():
            return served.api.get(*CRD)["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"]

        before, secret = bundle(), Key("trimtab-system", "queues-certificate")
        served.api.patch(Secret.kind, secret, {"data": {"ca.key": base64.b64encode(b"-").decode()}})
        eventually(lambda: bundle() != before)
        assert bundle() == served.api.get(Secret.kind, secret)["data"]["ca.crt"]
        eventually(lambda: served.patch(OldQueue, "new", {"spec": {"size": 1}}))

    def test_migration_names_bad_objects_and_uninstall_waits_for_it(self, served, control_plane):
        refused = trimtab(control_plane, "uninstall", "--yes", served.config)
        assert (refused.code, "run `trimtab migrate` first" in refused.said) == (2, True)

        before = served.get(OldQueue, "z")["metadata"]
        partly = trimtab(control_plane, "migrate")
        assert (partly.code, partly.said.count(f"Queue {served.namespace}/")) == (1, 2), partly.said
        assert "Migrating in " in partly.said
        assert "/bad: " in partly.said
        assert "/lossy: spec.timeout: changes" in partly.said
        assert served.get(OldQueue, "lossy")["spec"]["timeout"] == "007s"
        after = served.get(OldQueue, "z")["metadata"]
        assert after["resourceVersion"] != before["resourceVersion"]
        assert after["generation"] == before["generation"]
        assert served.api.get(*CRD)["status"]["storedVersions"] == ["v1beta1", "v1"]

        served.fleet.processes("webhook")[0].kill()
        served.fleet.roles.env["QUEUES_ARE_FIXED"] = "true"
        served.fleet.start("webhook")
        eventually(lambda: served.patch(OldQueue, "bad", {"spec": {"timeout": "5s"}}))
        served.delete(OldQueue, "lossy")
        served.patch(OldQueue, "lossy", {"metadata": {"finalizers": None}})
        done = trimtab(control_plane, "migrate")
        assert (done.code, "v1beta1 can be removed" in done.said) == (0, True), done.said
        assert served.api.get(*CRD)["status"]["storedVersions"] == ["v1"]

        gone = trimtab(control_plane, "uninstall", "--yes", served.config)
        assert (gone.code, "now serves only v1," in gone.said) == (0, True), gone.said
        served.fleet.processes("webhook")[0].kill()
        assert eventually(lambda: served.get(Queue, "z"))["spec"] == {"replicas": 3, "seconds": 2}
        served.fleet.install()
        assert all(each["served"] for each in served.api.get(*CRD)["spec"]["versions"])


def test_dropping_a_controller_leaves_its_objects_readable(cluster):
    remove_crd(cluster.api, Database.kind)
    Harness(cluster, database.databases)
    cluster.create(AlphaDatabase(metadata={"name": "db"}, spec={"size": 3}))
    said = list(install(cluster.api, Setup(Config(), {}), dropping=["database"]))
    assert "databases.example.com now serves only v1," in said[0]
    assert eventually(lambda: not cluster.exists(AlphaDatabase, "db"))
    assert cluster.get(Database, "db")["spec"]["replicas"] == 3
    remove_crd(cluster.api, Database.kind)


@slow
def test_migration_pages_and_undoes_no_concurrent_write(cluster, monkeypatch):
    monkeypatch.setattr(migration, "PAGE_SIZE", 8)
    first_release(cluster)
    names = [f"q{index:02}" for index in range(40)]
    for name in names:
        cluster.create(queue(OldQueue, name, size=1, timeout="1s"))
    Harness(cluster, queues.queues)
    (versions,) = versions_in([declaration_of(queues.queues)]).values()
    before = cluster.list(Queue)
    (line,) = migration.migrate(cluster.api, versions, dry_run=True)
    assert ("40 of 40 would be" in line.text, cluster.list(Queue)) == (True, before)

    def meddle(request, forward):
        if request.method == "PATCH" and request.path.endswith("0"):
            cluster.patch(Queue, request.path[-3:], {"spec": {"replicas": 2}})
        if request.method == "PATCH" and request.path.endswith("q01"):
            cluster.delete(Queue, "q01")
        return forward()

    (line,) = migration.migrate(Api(cluster.api.transport, intercept=meddle), versions)
    assert not line.is_failure, line
    # With no conversion, any object that was not rewritten would lose its fields.
    cluster.api.patch(*CRD, {"spec": {"conversion": {"strategy": "None", "webhook": None}}})
    eventually(lambda: "timeout" not in cluster.get(OldQueue, "q02")["spec"])
    assert [each["spec"] for each in cluster.list(Queue)] == [
        {"replicas": 2 if name.endswith("0") else 1, "seconds": 1}
        for name in names
        if name != "q01"
    ]
    remove_crd(cluster.api, Queue.kind)


@slow
def test_migration_refuses_a_crd_that_would_drop_fields(cluster):
    first_release(cluster)
    cluster.create(queue(OldQueue, "a", size=3))
    cluster.api.patch(*CRD, crd_for([Queue, OldQueue]))
    (line,) = migration.migrate(cluster.api, *versions_in([declaration_of(queues.queues)]).values())
    assert (line.is_failure, "spec.size is missing in v1" in line.text) == (True, True)
    remove_crd(cluster.api, Queue.kind)


@slow
def test_a_fleet_converts_with_a_mounted_certificate(control_plane, cluster, tmp_path):
    now, day = datetime.now(UTC), timedelta(days=1)
    authority = new_authority("theirs", now, day)
    leaf = issue(authority, "leaf", now, day, hosts=["127.0.0.1"])
    files = {"ca.crt": authority.certificate_pem, "tls.crt": leaf.certificate_pem}
    for name, content in (files | {"tls.key": leaf.key_pem}).items():
        (tmp_path / name).write_bytes(content)
    remove_crd(cluster.api, Database.kind)
    here = {"database": {"namespaces": [cluster.namespace]}}
    config = {"controllers": here, "webhook": {"cert_dir": str(tmp_path), "secret": "former"}}
    with Fleet(control_plane, tmp_path, load=[database.__file__], config=config) as fleet:
        stale = {"ca.crt": new_authority("former", now, day).certificate_pem.decode()}
        home = Cluster(cluster.api, fleet.setup.config.namespace)
        home.create(Secret(metadata={"name": "former"}, stringData=stale))
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("watch", "worker")
        eventually(lambda: cluster.create(AlphaDatabase(metadata={"name": "db"}, spec={"size": 3})))
        eventually(lambda: cluster.get(AlphaDatabase, "db")["status"]["readyReplicas"] == 3, 120)
    assert cluster.get(AlphaDatabase, "db")["spec"]["size"] == 3
    remove_crd(cluster.api, Database.kind)


@slow
def test_dev_reloads_a_new_version_over_stored_objects(tmp_path):
    whole, file = Path(database.__file__).read_text(), tmp_path / "databases.py"
    models = whole.partition("databases = Controller(")[0]
    first = (
        'databases = Controller("database", AlphaDatabase)\ndatabases.reconcile(lambda a, b: None)'
    )
    file.write_text(models + first)
    with running_dev(BIN / "trimtab", tmp_path, "--load", file, "--workers=1") as dev:
        dev.await_output("Ready in")
        cluster = Cluster(Api(Transport(dev.summary["kubeconfig"])), "default")
        cluster.create(AlphaDatabase(metadata={"name": "db"}, spec={"size": 3}))
        save(file, whole.replace("@databases.convert", "# "))
        dev.await_output("spec.size is missing in v1")
        save(file, whole)
        dev.await_output("Reloaded")
        eventually(lambda: cluster.get(Database, "db")["status"]["readyReplicas"] == 3, 120)
        assert dev.stop(signal.SIGINT) == (0, [])


def test_the_pages_code_makes_round_trips():
    page = sys.modules["versions_page"] = ModuleType("versions_page")
    exec("\n\n".join(blocks("docs/versions.md", "python")), vars(page))
    page.test_round_trip()


@slow
def test_the_scaffold_passes_mypy_before_and_after_the_tutorial(tmp_path):
    make_project(tmp_path / "website", "file:///clone")
    source = (tmp_path / "website/website_controller.py").read_text()
    (tmp_path / "changed.py").write_text(with_the_tutorials_change(source))
    (tmp_path / "misspelt.py").write_text(source.replace('"image":', '"imgae":'))
    files = f"website/website_controller.py changed.py {database.__file__}"
    env = {"MYPYPATH": str(CHECKOUT), "MYPY_CACHE_DIR": str(CHECKOUT / ".mypy_cache/scaffold")}
    said = shell(f"! mypy --strict {files} misspelt.py", tmp_path, **env)
    assert {line.partition(":")[0] for line in said.splitlines()[:-1]} == {"misspelt.py"}, said
