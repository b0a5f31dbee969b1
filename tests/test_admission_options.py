"""Each option of `mutate` and `validate`, as kubectl's user meets it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import gates
from tests.support.gates import GROUP, Gate
from trimtab import ApiError
from trimtab.kinds import (
    ClusterRole,
    ClusterRoleBinding,
    ConfigMap,
    Deployment,
    Namespace,
    Pod,
    PriorityClass,
    ServiceAccount,
    ValidatingWebhookConfiguration,
)
from trimtab.sandbox.programs import find_programs
from trimtab.testing import Cluster, Fleet, eventually

POD = {"nodeSelector": {"no": "node"}, "containers": [{"name": "a", "image": "example.invalid/a"}]}


@pytest.fixture(scope="module")
def fleet(control_plane, tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("gates"), {"installation": "gates", "threads": 2}
    with Fleet(control_plane, folder, load=[gates.__file__], config=config) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("webhook")
        somewhere = Cluster.in_new_namespace(control_plane.api)
        eventually(lambda: "seen" in somewhere.create(gate(generateName="a"))["spec"])
        eventually(lambda: "unlucky" in outcome(somewhere, gate({"replicas": 4})))
        yield fleet
    # The API server learns a moment later that the webhooks are gone.
    eventually(lambda: outcome(somewhere, ConfigMap(metadata={"name": "a"})) == "admitted")


@pytest.fixture
def kubectl(fleet, control_plane, cluster, tmp_path):
    cluster.patch(Namespace, cluster.namespace, {"metadata": {"labels": {"gates": ""}}})
    command = [find_programs()["kubectl"], "--kubeconfig", control_plane.kubeconfig]
    command += ["--cache-dir", tmp_path, "-n", cluster.namespace]

    def kubectl(*arguments, obj=None):
        """Whether it succeeded, and its warnings and errors."""
        text = obj and json.dumps(obj.to_json())
        arguments += ("--validate=false", "-f", "-") if obj else ()
        done = subprocess.run([*command, *arguments], input=text, capture_output=True, text=True)
        return done.returncode == 0, done.stderr

    return kubectl


def gate(spec=None, **metadata):
    return Gate(
        metadata=metadata if "generateName" in metadata else {"name": "a"} | metadata,
        spec=spec or {},
    )


def faulty(fault, hook):
    return gate(labels={"hook": hook}, annotations={"fault": fault})


def outcome(cluster, obj):
    path = obj.kind.path(cluster.namespace)
    try:
        cluster.api.request("POST", path, obj.to_json(), query={"dryRun": "All"})
    except ApiError as error:
        return str(error)
    return "admitted"


def test_kubectl_prints_warnings_also_beside_a_refusal(kubectl):
    warning = 'Warning: {} replicas are "many", né\n'
    is_done, said = kubectl("create", obj=gate({"replicas": 6}))
    assert (is_done, warning.format(6) in said, "five at most" in said) == (False, True, True)
    is_done, said = kubectl("create", obj=gate({"replicas": 3}))
    assert is_done
    assert said == "Warning: one was here\nWarning: two was here\n" + warning.format(3)
    assert kubectl("scale", "gate/a", "--replicas=5") == (True, warning.format(5))


def test_every_hook_on_a_kind_runs_also_for_its_scale(kubectl, cluster):
    assert cluster.create(gate())["spec"]["seen"] == ["one", "two"]
    for replicas, refusal in ((4, "four is unlucky"), (6, "five at most")):
        assert refusal in outcome(cluster, gate({"replicas": replicas}, name="b"))
        assert refusal in kubectl("scale", "gate/a", f"--replicas={replicas}")[1]


def test_a_failing_hook_refuses_only_if_it_is_required(fleet, cluster):
    said = outcome(cluster, faulty("raise", "strict"))
    assert ("the hook raised RuntimeError" in said, "a secret" in said) == (True, False)
    assert outcome(cluster, faulty("raise", "lenient")) == "admitted"
    assert "as asked" in outcome(cluster, faulty("deny", "lenient"))


def test_a_slow_hook_fails_at_its_timeout_and_holds_up_no_other(fleet, cluster):
    hooks = cluster.get(ValidatingWebhookConfiguration, "gates-gates-validating")["webhooks"]
    timeouts = {each["name"]: each["timeoutSeconds"] for each in hooks}
    assert (timeouts[f"strict.{GROUP}"], timeouts[f"first.{GROUP}"]) == (2, 10)

    with ThreadPoolExecutor(6) as pool:
        slow = [faulty("hang", hook) for hook in ("lenient",) * 4 + ("strict", "waits")]
        *lenient, strict, waits = pool.map(lambda each: outcome(cluster, each), slow)
    assert lenient == ["admitted"] * 4
    assert f'failed calling webhook "strict.{GROUP}"' in strict
    assert f'failed calling webhook "waits.{GROUP}"' in waits
    eventually(lambda: "admission hook timed out" in fleet.log("webhook"))
    assert outcome(cluster, faulty("none", "strict")) == "admitted"


def test_a_check_of_authors_warns_and_fails_closed(kubectl):
    is_done, said = kubectl("create", obj=gate({"do": "it"}, annotations={"fault": "raise"}))
    assert (is_done, "the hook raised RuntimeError" in said) == (False, True)
    is_done, said = kubectl("create", obj=gate({"do": "it"}))
    assert (is_done, "Warning: admin asked" in said) == (True, True)


def test_a_namespace_selector_narrows_one_hook(fleet, cluster):
    assert outcome(cluster, gate()) == "admitted"
    cluster.patch(Namespace, cluster.namespace, {"metadata": {"labels": {"stage": "production"}}})
    eventually(lambda: f"not in {cluster.namespace}" in outcome(cluster, gate()))


def test_a_deletion_is_judged_by_the_stored_object(kubectl, cluster):
    cluster.create(gate(labels={"keep": "yes"}))
    is_done, said = kubectl("delete", "gate/a", "--cascade=orphan")
    assert (is_done, "Warning: DELETE a Orphan" in said) == (False, True)
    assert 'The Gate "a" is invalid: metadata.labels.keep: remove it first' in said
    with pytest.raises(ApiError, match="remove it first"):
        cluster.api.request("DELETE", Gate.kind.path(cluster.namespace))
    cluster.patch(Gate, "a", {"metadata": {"labels": {"keep": "no"}}})
    assert kubectl("delete", "gate/a") == (True, "Warning: DELETE a Background\n")


def test_a_status_is_amended(fleet, cluster):
    cluster.create(gate({"replicas": 2}))
    stored = cluster.patch(Gate, "a", {"status": {"replicas": 9}}, "status")
    assert stored["status"] == {"replicas": 2}


def test_scale_eviction_and_exec_bring_objects_of_their_own_kinds(kubectl, cluster):
    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": POD}
    spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    cluster.create(Deployment(metadata={"name": "web"}, spec=spec))
    said = eventually(lambda: kubectl("scale", "deployment/web", "--replicas=7")[1])
    assert said == "Warning: Scale of web was 1\n"
    assert cluster.get(Deployment, "web")["spec"]["replicas"] == 2

    def evict(name):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        cluster.api.request("POST", Pod.kind.path(cluster.namespace, name, "eviction"), eviction)

    eventually(lambda: cluster.exists(ServiceAccount, "default"))
    cluster.create(Pod(metadata={"name": "kept", "labels": {"keep": ""}}, spec=POD))
    cluster.create(Pod(metadata={"name": "free"}, spec=POD))
    assert "no CONNECT to kept for ['sh']" in kubectl("exec", "kept", "--", "sh")[1]
    with pytest.raises(ApiError, match="no Eviction of kept"):
        evict("kept")
    evict("free")
    eventually(lambda: not cluster.exists(Pod, "free"))


def test_a_failing_hook_never_blocks_recovery(fleet, kubectl, cluster):
    """This one comes last, since it stops the server."""
    system = Cluster(cluster.api, "kube-system")
    rule = {"apiGroups": ["scheduling.k8s.io"], "resources": ["*"], "verbs": ["create"]}
    cluster.create(ClusterRole(metadata={"name": cluster.namespace}, rules=[rule]))
    cluster.create(
        ClusterRoleBinding(
            metadata={"name": cluster.namespace},
            roleRef={"kind": "ClusterRole", "name": cluster.namespace},
            subjects=[{"kind": "User", "name": "someone"}],
        )
    )

    def admitted(fault):
        metadata = {"name": "a", "annotations": {"fault": fault}}
        config, priority = ConfigMap(metadata=metadata), PriorityClass(metadata=metadata, value=1)
        users = {
            "tenant": ["--as=someone"],
            "node": ["--as=someone", "--as-group=system:nodes", "--as-group=system:authenticated"],
        }
        verdicts = {
            "namespace": outcome(cluster, config) == "admitted",
            "kube-system": outcome(system, config) == "admitted",
            "administrator": outcome(cluster, priority) == "admitted",
        } | {
            name: kubectl("create", "--dry-run=server", *flags, obj=priority)[0]
            for name, flags in users.items()
        }
        return {name for name, is_admitted in verdicts.items() if is_admitted}

    recovery = {"kube-system", "administrator", "node"}
    eventually(lambda: admitted("none") == recovery | {"namespace", "tenant"})
    assert admitted("deny") == set()
    assert admitted("raise") == recovery
    (server,) = fleet.processes("webhook")
    server.kill()
    assert admitted("none") == recovery
    fleet.install()
