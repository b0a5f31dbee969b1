"""The shape of a synthesizer pod, when it is removed, and the flags that bear on both."""

import pytest

from tests.eno.manifests import E
from tests.eno.test_scheduling import CANCELED, NOW, ago, composition, synthesis
from trimtab import Pod, merged
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.controllers.eno import Synthesizer
from trimtab.controllers.eno.synthesis.children import pod_for
from trimtab.controllers.eno.synthesis.deadlines import PodOwners, removal_of
from trimtab.errors import ConfigError

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NEEDED = {"executor-image": "ours", "synthesizer-pod-namespace": "home"}


def load(flags):
    return Setup.load(Options(["eno"], flags=flags))


def synthesizer(image="theirs", **overrides):
    spec = {"image": image, "podOverrides": overrides}
    return Synthesizer.from_json({"metadata": {"name": "s"}, "spec": spec})


def pod(flags=None, **overrides):
    settings = load(NEEDED | (flags or {})).controllers["eno"].settings
    return pod_for(composition(), synthesizer(**overrides), "u", "p", settings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "a value is required in --executor-image or EXECUTOR_IMAGE"),
        (
            {"executor-image": "x"},
            "a value is required in --synthesizer-pod-namespace or POD_NAMESPACE",
        ),
        (NEEDED | {"pod-timeout": "soon"}, "--pod-timeout: must be a duration"),
        (NEEDED | {"synthesizer-pod-labels": "a"}, "--synthesizer-pod-labels: must be written as"),
        (NEEDED | {"disable-ssa": "perhaps"}, "--disable-ssa: Input should be a valid boolean"),
        (NEEDED | {"resource-filter": "self.kind =="}, "--resource-filter: not valid CEL"),
        (NEEDED | {"resource-filter": "'a'"}, "--resource-filter: must give a boolean"),
        (NEEDED | {"composition-namespace": "A"}, "--composition-namespace: is not the name"),
        (NEEDED | {"composition-label-selector": "a in"}, "--composition-label-selector: label"),
        (NEEDED | {"remote-kubeconfig": "a", "remote-qps": "x"}, "--remote-qps: Input should"),
        (NEEDED | {"migrating-fields": "spec."}, "--migrating-fields: 'spec.' is not a path"),
        (NEEDED | {"migrating-field-managers": "a"}, "managers needs --migrating-fields"),
        (
            NEEDED | {"migrating-field-managers": "a", "migrating-fields": "b", "disable-ssa": "1"},
            "managers has no effect with --disable-ssa",
        ),
        (NEEDED | {"ns-creation-grace-period": "x"}, "--ns-creation-grace-period: must be a"),
    ],
)
def test_start_up_is_refused(flags, message):
    with pytest.raises(ConfigError, match=message):
        load(flags)


def test_variables_stand_in_for_flags_and_flags_win(monkeypatch):
    monkeypatch.setenv("EXECUTOR_IMAGE", "from-env")
    monkeypatch.setenv("POD_NAMESPACE", "from-env")
    setup = load({"executor-image": "flag", "rollout-cooldown": "0s", "metrics-addr": ":8080"})
    settings = setup.controllers["eno"].settings
    assert (settings.executor_image, settings.synthesizer_pod_namespace) == ("flag", "from-env")
    assert settings.rollout_cooldown < 0.001 and setup.config.metrics.address == ":8080"


def test_the_reconcilers_flags_become_settings(monkeypatch):
    monkeypatch.setenv("MIGRATING_FIELDS", "spec, metadata.labels")
    flags = {"remote-kubeconfig": "/a", "remote-qps": "7", "migrating-field-managers": "helm,"}
    flags |= {"fail-open": "true", "namespace-cleanup": "false", "disable-ssa": ""}
    settings = load(NEEDED | flags).controllers["eno"].settings
    assert (settings.remote.kubeconfig, settings.remote.qps) == ("/a", 7)
    assert settings.migrating_field_managers == ["helm"]
    assert settings.migrating_fields == ["spec", "metadata.labels"]
    assert settings.fail_open and not (settings.cleans_namespaces or settings.disable_ssa)
    local = load(NEEDED | {"remote-kubeconfig": "", "remote-qps": "50"})
    assert local.controllers["eno"].settings.remote is None


def test_a_command_that_names_no_controller_does_without_eno():
    assert "eno" not in Setup.load(Options()).controllers


def test_the_shape():
    flags = {"synthesizer-pod-labels": "a=flag,b=flag", "synthesizer-pod-annotations": "c=flag"}
    flags |= {"taint-toleration": "t", "synthesizer-pod-service-account": "account"}
    limits = {"limits": {"cpu": "1"}}
    made = pod(flags, labels={"b": "own", E + "synthesis-uuid": "forged"}, resources=limits)
    assert made.labels == {
        "a": "flag",
        "b": "own",
        "app.kubernetes.io/managed-by": "eno",
        E + "composition-name": "c",
        E + "composition-namespace": "n",
        E + "synthesis-uuid": "u",
        E + "synthesizer-name": "s",
    }
    assert (made.namespace, made.annotations) == ("home", {"c": "flag"})
    assert (made.spec["restartPolicy"], made.spec["serviceAccountName"]) == ("OnFailure", "account")
    assert made.spec["tolerations"] == [{"key": "t", "operator": "Exists", "effect": "NoSchedule"}]
    (installer,), (executor,) = made.spec["initContainers"], made.spec["containers"]
    assert (installer["name"], installer["image"]) == ("synth-installer", "ours")
    assert (executor["name"], executor["image"], executor["resources"]) == (
        "executor",
        "theirs",
        limits,
    )
    assert executor["securityContext"]["runAsUser"] == 65532
    assert executor["command"][-1] == "/eno/executor"


@pytest.mark.parametrize("flag", ["", "k", "k=v"])
@pytest.mark.parametrize("overridden", [False, True])
def test_node_affinity_is_kept_from_the_flag_and_from_the_override(flag, overridden):
    theirs = [{"matchFields": []}] * overridden
    affinity = {"podAntiAffinity": {PREFERRED: [{"weight": 1}]}}
    affinity |= {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": theirs}}} if overridden else {}
    made = pod({"node-affinity": flag}, affinity=affinity).spec["affinity"]
    test = {"operator": "In", "values": ["v"]} if "=" in flag else {"operator": "Exists"}
    ours = [{"matchExpressions": [{"key": "k", **test}]}] * bool(flag)
    terms = made.get("nodeAffinity", {}).get(REQUIRED, {}).get("nodeSelectorTerms", [])
    assert terms == ours + theirs
    assert [each["weight"] for each in made["podAntiAffinity"][PREFERRED]] == [100, 1]


def aged(seconds, name="p", **status):
    changes = {"metadata": {"name": name, "creationTimestamp": ago(seconds)}, "status": status}
    return Pod.from_json(merged(pod().to_json(), changes))


def around(*, image="theirs", terminating=False, **status):
    return PodOwners(composition(**status), image and synthesizer(image), terminating)


def scheduled(seconds):
    return [{"type": "PodScheduled", "status": "True", "lastTransitionTime": ago(seconds)}]


ACTIVE = {"inFlightSynthesis": synthesis()}


@pytest.mark.parametrize(
    ("age", "status", "surroundings", "result"),
    [
        (9, {}, around(**ACTIVE), None),
        (9, {"conditions": scheduled(3)}, around(**ACTIVE), "kubelet_timeout"),
        (9, {"conditions": scheduled(2)}, around(**ACTIVE), None),
        (9, {"conditions": scheduled(3), "containerStatuses": [{}]}, around(**ACTIVE), None),
        (0, {}, PodOwners(None, None, False), "composition_deleted"),
        (0, {}, around(terminating=True, **ACTIVE), "namespace_terminating"),
        (0, {}, around(image=None, **ACTIVE), "synthesizer_deleted"),
        (0, {}, around(image="new", **ACTIVE), None),
        (1, {}, around(image="new", **ACTIVE), "image_changed"),
        (1, {}, around(inFlightSynthesis=CANCELED), "timeout"),
        (1, {}, around(inFlightSynthesis=synthesis(uuid="next")), "superseded"),
        (1, {}, around(currentSynthesis=synthesis()), "success"),
        (1, {}, around(currentSynthesis=synthesis(uuid="next")), "orphaned"),
    ],
)
def test_removal(age, status, surroundings, result):
    removal = removal_of(aged(age, **status), surroundings, [], 3, 30)
    assert (removal.result if removal and removal.due <= NOW else None) == result


def test_of_two_pods_for_one_synthesis_the_younger_goes():
    twins = aged(9, "old"), aged(5, "young")
    removals = [removal_of(each, around(**ACTIVE), twins, 3, 30) for each in twins]
    assert [each.result for each in removals] == ["timeout", "superseded"]
