"""From a task's template and the settings to its pod."""

import base64

import msgpack
import pytest

from tests.flyte import manifests
from tests.flyte.driver import variables_of
from tests.flyte.manifests import literals, primitive, template
from trimtab.controllers.flyte import BadTask, PluginError, TaskAction, Unreachable
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.pods.manifest import pod_for
from trimtab.controllers.flyte.settings import FlyteSettings

SPOT = {"key": "spot", "operator": "Exists"}


def pod(task, *, number=1, base=None, inputs=None, k8s=None, storage=None, status=None, **spec):
    action = TaskAction.from_json(manifests.action(task, **spec) | {"status": status or {}})
    action.metadata["namespace"] = "flyte"
    settings = FlyteSettings.model_validate(
        {"plugins": {"k8s": k8s or {}}, "storage": storage or {}}
    )
    return pod_for(Attempt(action, settings, number), base or {}, lambda: inputs or literals())[0]


def container(task, **options):
    return pod(task, **options)["spec"]["containers"][0]


def arguments(*words, **options):
    return container(template(container={"args": list(words)}), **options)["args"]


def whole_pod(primary="main", **spec):
    config = {"primary_container_name": primary}
    return template(container=None, k8s_pod={"pod_spec": spec}, config=config)


@pytest.mark.parametrize(
    ("word", "first", "second"),
    [
        ("{{.outputPrefix}}", "s3://b/xt/x/a0/1", "s3://b/xt/x/a0/2"),
        ("{{ $INPUT }}", "s3://b/x/a0/inputs.pb", "s3://b/x/a0/inputs.pb"),
        ("{{.prevCheckpointPrefix}}", '""', "s3://b/xt/x/a0/1/_flytecheckpoints"),
        ("{{.perRetryUniqueKey}}@{{.namespace}}", "r1_a0_0@flyte", "r1_a0_1@flyte"),
        ("{{.runName}}", "{{.runName}}", "{{.runName}}"),
    ],
)
def test_placeholders_follow_the_attempt(word, first, second):
    assert [arguments(word, number=number) for number in (1, 2)] == [[first], [second]]


def test_inputs_are_written_as_text_and_stay_text():
    inputs = literals(
        flag=primitive(boolean=True),
        when=primitive(datetime="2026-01-02T03:04:05Z"),
        list={"collection": {"literals": [primitive(integer=1), primitive(float_value=2.5)]}},
        text=primitive(string_value=r"{{.namespace}} \1"),
    )
    words = arguments(
        *(f"{{{{.inputs.{x}}}}}" for x in ("flag", "when", "list", "text")), inputs=inputs
    )
    assert words == ["true", "2026-01-02T03:04:05Z", "[1,2.5]", r"{{.namespace}} \1"]
    with pytest.raises(PluginError, match="no such input"):
        arguments("{{.inputs.nil}}", inputs=inputs)
    inputs.literals["when"].scalar.primitive.datetime.seconds = 2**62
    with pytest.raises(BadTask, match="input when"):
        arguments("{{.inputs.when}}", inputs=inputs)


def packed(data):
    binary = {"tag": "msgpack", "value": base64.b64encode(data).decode()}
    return literals(v={"scalar": {"binary": binary}})


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"k": 42}, "map[k:42]"),
        (
            {"b": [1.0, 2.5, None], "a": {10: True, 9: "x y"}},
            "map[a:map[9:x y 10:true] b:[1 2.5 <nil>]]",
        ),
        ([b"\x01\xff", {}, 1e21], "[[1 255] map[] 1e+21]"),
    ],
)
def test_a_messagepack_input_is_written_as_go_prints_it(value, text):
    assert arguments("{{.inputs.v}}", inputs=packed(msgpack.packb(value))) == [text]


@pytest.mark.parametrize("data", [b"", b"\xc1", b"\x91" * 1000 + b"\1", b"\x81\x90\1", b"\xd4\1\1"])
def test_a_messagepack_input_that_has_no_text_is_refused_by_name(data):
    with pytest.raises(BadTask, match="input v"):
        arguments("{{.inputs.v}}", inputs=packed(data))


def test_a_default_variable_may_come_from_the_workers_and_is_awaited(monkeypatch):
    k8s = {"default-env-vars-from-env": [{"REGION": "SITE_OF_WORKER"}]}
    with pytest.raises(Unreachable, match="SITE_OF_WORKER"):
        container(template(), k8s=k8s)
    monkeypatch.setenv("SITE_OF_WORKER", "east")
    assert variables_of(container(template(), k8s=k8s))["REGION"] == "east"


def test_the_setting_for_host_networking_beats_the_task():
    task = whole_pod(containers=[{"name": "main"}], hostNetwork=True)
    assert pod(task, k8s={"enable-host-networking-pod": False})["spec"]["hostNetwork"] is False


def test_reserved_variables_cannot_be_replaced():
    task = template(container={"env": [{"key": "OWN", "value": "1"}]})
    k8s = {"default-env-vars": [{"SITE": "east"}, {"MINE": "default"}]}
    found = variables_of(container(task, k8s=k8s, envVars={"RUN_NAME": "other", "MINE": "mine"}))
    assert list(found)[0 :: len(found) - 1] == ["OWN", "SITE"]
    assert (found["RUN_NAME"], found["MINE"], found["_U_RUN_BASE"]) == ("r1", "mine", "s3://b/x")
    assert (found["FLYTE_INTERNAL_EXECUTION_ID"], found["FLYTE_INTERNAL_TASK_NAME"]) == ("r1", "t")


@pytest.mark.parametrize(
    ("requests", "limits", "expected"),
    [
        ({}, {"CPU": "2"}, ("cpu", "2", "2")),
        ({"CPU": "500m"}, {}, ("cpu", "500m", "500m")),
        ({"CPU": "500m"}, {"CPU": "2"}, ("cpu", "500m", "2")),
        ({"MEMORY": "2Gi"}, {"MEMORY": "900Mi"}, ("memory", "900Mi", "900Mi")),
        ({"CPU": "0"}, {}, ("cpu", "1", "1")),
        ({"GPU": "2"}, {}, ("nvidia.com/gpu", "2", "2")),
    ],
)
def test_requests_and_limits_complete_each_other(requests, limits, expected):
    sides = {"requests": requests, "limits": limits}
    given = {s: [{"name": n, "value": v} for n, v in each.items()] for s, each in sides.items()}
    found, name = container(template(container={"resources": given}))["resources"], expected[0]
    assert (name, found["requests"][name], found["limits"][name]) == expected


def test_a_pod_templates_amounts_beat_the_defaults_but_not_the_tasks():
    amounts = {"limits": {"cpu": "2", "memory": "3Gi"}}
    base = {"spec": {"containers": [{"name": "primary", "resources": amounts}]}}
    task = template(container={"resources": {"requests": [{"name": "CPU", "value": "4"}]}})
    assert container(task, base=base)["resources"]["limits"] == {"cpu": "4", "memory": "3Gi"}


def test_labels_of_the_action_beat_the_templates_and_ours_beat_both():
    task = template(
        id={"name": ".my task"}, metadata={"metadata": {"labels": {"a": "task", "b": "task"}}}
    )
    own = {"labels": {"b": "action", "project": "other"}}
    labels = pod(task, metadata=own, k8s={"default-labels": {"a": "default"}})["metadata"]["labels"]
    assert [labels[each] for each in ("a", "b", "project", "task-name")] == [
        "task",
        "action",
        "p",
        "xmy-task",
    ]


def test_an_interruptible_task_may_and_must_run_on_spot_nodes():
    never = SPOT | {"operator": "DoesNotExist"}
    k8s = {
        "interruptible-tolerations": [SPOT],
        "interruptible-node-selector": {"pool": "spot"},
        "interruptible-node-selector-requirement": SPOT,
        "non-interruptible-node-selector-requirement": never,
    }

    def placement(interruptible):
        spec = pod(template(), k8s=k8s, interruptible=interruptible)["spec"]
        (required,) = spec["affinity"]["nodeAffinity"].values()
        return spec.get("tolerations"), spec.get("nodeSelector"), required["nodeSelectorTerms"]

    assert placement(True) == ([SPOT], {"pool": "spot"}, [{"matchExpressions": [SPOT]}])
    assert placement(False) == (None, None, [{"matchExpressions": [never]}])


def test_a_whole_pod_keeps_its_own_fields_and_only_its_primary_gets_resources():
    containers = [{"name": "side", "ports": [{"containerPort": 80}]}, {"name": "main"}]
    spec = pod(whole_pod(containers=containers, serviceAccountName="own"))["spec"]
    side, main = spec["containers"]
    assert (repr(side["ports"]), "resources" in side) == ("[{'containerPort': 80}]", False)
    assert main["resources"]["limits"] == {"cpu": "1", "memory": "1Gi"}
    assert variables_of(side)["ACTION_NAME"] == "a0"
    assert (spec["serviceAccountName"], spec["enableServiceLinks"]) == ("own", False)


@pytest.mark.parametrize(
    ("task", "field"),
    [
        (whole_pod("nil", containers=[{"name": "main"}]), "config.primary_container_name"),
        (whole_pod(containers="many"), "containers"),
        (whole_pod(containers=[{"name": "main", "args": [1]}]), r"containers\[0\].args\[0\]"),
        (whole_pod(containers=[{"name": "main"}], affinity={"nodeAffinity": 1}), "nodeAffinity"),
        (
            template(container={"resources": {"limits": [{"name": "CPU", "value": "lots"}]}}),
            "limits.cpu",
        ),
    ],
)
def test_a_bad_template_is_refused_by_field(task, field):
    with pytest.raises(BadTask, match=field):
        pod(task)
