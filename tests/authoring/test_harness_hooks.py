"""How far a Harness's hooks reach, and for how long. tests/parity has what they do."""

import pytest

from tests.authoring.subjects import Database, DatabaseStatus, controller_of, database
from trimtab import ApiError, ConfigError, ConfigMap, Denied, Namespace, TrimtabError
from trimtab.kube.client import Api
from trimtab.testing import Cluster, Harness, check_faults
from trimtab.testing.guard import GuardedTransport


def refusing(kind, name="databases"):
    controller = controller_of(lambda db, ctx: None, name=name)

    @controller.validate(kind, "refuses.authoring.trimtab.example")
    def refuse(obj, review):
        if obj.name.startswith("bad"):
            raise Denied("not that one")

    return controller


def checking_authors():
    def reconcile(db, ctx):
        ctx.set_status(db, DatabaseStatus(phase=ctx.author(db).name))

    controller = controller_of(reconcile)
    controller.authorize("authoring.trimtab.example", fields=lambda db: db.spec.size)(
        lambda db, review: None
    )
    return controller


def is_refused(cluster, obj):
    try:
        cluster.api.request(
            "POST", obj.kind.path(cluster.namespace), obj.to_json(), query={"dryRun": "All"}
        )
    except ApiError as error:
        assert "not that one" in str(error)
        return True
    return False


def test_a_hook_reaches_only_the_tests_namespace(cluster):
    Harness(cluster, refusing(ConfigMap))
    bad = ConfigMap(metadata={"name": "bad"})
    assert is_refused(cluster, bad)
    assert not is_refused(Cluster.in_new_namespace(cluster.api), bad)


def test_a_hook_on_namespaces_meets_new_ones_until_the_test_ends(cluster):
    bad = Namespace(metadata={"name": "bad-one"})
    with cluster.cleanups:
        Harness(cluster, refusing(Namespace))
        assert is_refused(cluster, bad)
    assert not is_refused(cluster, bad)


def test_a_later_harness_replaces_only_the_hooks_of_its_own_controllers(cluster):
    Harness(cluster, refusing(Database))
    Harness(cluster, refusing(ConfigMap, "other"))
    assert is_refused(cluster, database("bad"))
    Harness(cluster, refusing(Database), admission=False)
    assert not is_refused(cluster, database("bad"))
    assert is_refused(cluster, ConfigMap(metadata={"name": "bad"}))


def test_an_object_that_no_hook_has_seen_waits_unless_admission_is_off(cluster):
    without = Harness(cluster, checking_authors(), admission=False)
    cluster.create(database("unseen"))
    harness = Harness(cluster, checking_authors())
    with pytest.raises(TrimtabError, match="admission has not checked its author"):
        harness.reconcile("unseen")
    assert without.reconcile("unseen").writes == ["patch Database/unseen/status"]

    cluster.create(database("seen"))
    restarted = Harness(cluster, checking_authors())
    (write,) = restarted.reconcile("seen").writes
    assert write.body["status"] == {"phase": "admin"}


@pytest.mark.slow
@check_faults
def test_signed_objects_withstand_faults(cluster):
    harness = Harness(cluster, checking_authors())
    cluster.create(database())
    harness.settle()
    assert cluster.get(Database, "main")["status"] == {"phase": "admin"}


def test_hooks_are_refused_where_the_api_server_cannot_call_them(control_plane, cluster):
    named = Cluster(Api(GuardedTransport(str(control_plane.kubeconfig))), cluster.namespace)
    with pytest.raises(ConfigError, match=r"refuses.authoring.*admission=False"):
        Harness(named, refusing(Database))
