"""What `trimtab manifests` prints. No cluster is needed."""

import os

import pytest
import yaml
from click.testing import CliRunner

from tests.deploy.support import IMAGE, WIDGETS, config_flag, trimtab
from trimtab import Permission, Pod
from trimtab.cli.cluster import manifests
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError


@pytest.fixture
def widgets(tmp_path):
    (tmp_path / "widgets.py").write_text(WIDGETS)
    return f"--load={tmp_path / 'widgets.py'}"


def run(*flags):
    return CliRunner().invoke(manifests, ["--controllers=jobset", *flags], catch_exceptions=False)


def printed(*flags):
    documents = yaml.safe_load_all(run(IMAGE, *flags).stdout)
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in documents}


def pod_of(objects, name):
    return objects[f"Deployment/trimtab-{name}"]["spec"]["template"]["spec"]


def variables(pod):
    return {e["name"]: e.get("value") or e["valueFrom"] for e in pod["containers"][0]["env"]}


def test_every_run_prints_the_same_and_crds_can_be_kept_apart(widgets):
    flags = (IMAGE, widgets, "--worker-pool=widget")
    first, second = (
        trimtab("manifests", "--controllers=jobset", *flags, env=os.environ | {"PYTHONHASHSEED": s})
        for s in "12"
    )
    crds, rest = run(*flags, "--crds-only").stdout, run(*flags, "--no-crds").stdout
    assert first == second == crds + rest
    assert {each["kind"] for each in yaml.safe_load_all(crds)} == {"CustomResourceDefinition"}
    assert "CustomResourceDefinition" not in rest


def test_roles_are_deployed_unless_they_run_elsewhere():
    assert "image: trimtab:" in run().stdout
    assert "is not published" in run().stderr
    for flag in ("--no-roles", "--webhook-url=https://elsewhere.example"):
        assert "kind: Deployment" not in run(flag).stdout


def test_no_credential_is_printed(tmp_path, widgets):
    given = {"redis_url": "redis://:hunter2@mine", "flower": {"password": "hunter2"}}
    result = run(IMAGE, config_flag(tmp_path, **given))
    assert "hunter2" not in result.output
    assert "redis_url, flower.password. For your own Redis, give --redis-secret" in result.stderr
    secrets = [each for each in printed().values() if each["kind"] == "Secret"]
    assert [set(each) for each in secrets] == [{"apiVersion", "kind", "metadata"}] * 5

    for field, settings in {
        "controllers.widget.login": {"controllers": {"widget": {"login": "hunter2"}}},
        "tracing.endpoint": {"tracing": {"endpoint": "https://me:hunter2@traces.example"}},
    }.items():
        with pytest.raises(ConfigError, match=f"^{field}: manifests hold no credentials"):
            run(IMAGE, widgets, config_flag(tmp_path, **settings))


def test_pods_get_the_settings_in_effect_and_roll_when_they_change(tmp_path, monkeypatch):
    monkeypatch.setenv("TRIMTAB_LEASE", "9s")
    health = {"address": "127.0.0.1:9001", "liveness_path": "/alive"}
    file = config_flag(tmp_path, health=health, controllers={"jobset": {"timeout": "5m"}})
    objects = printed(file, "--kube-api-qps=7", "--zap-encoder=json", "--log-file-path=/logs/a")
    monkeypatch.delenv("TRIMTAB_LEASE")

    (tmp_path / "pod.yaml").write_text(objects["ConfigMap/trimtab-config"]["data"]["config.yaml"])
    setup = Setup.load(Options(["jobset"], config=tmp_path / "pod.yaml"))
    config, worker = setup.config, pod_of(objects, "worker")
    assert (config.lease, config.log_format, config.health.address) == (9, "json", ":9001")
    assert setup.controllers["jobset"].settings.qps == 7
    (container,) = worker["containers"]
    assert container["ports"] == [{"name": "health", "containerPort": 9001}]
    assert container["livenessProbe"]["httpGet"]["path"] == "/alive"
    assert {"name": "logs", "mountPath": "/logs"} in container["volumeMounts"]
    assert worker["terminationGracePeriodSeconds"] > 300

    before, after = (
        each["Deployment/trimtab-beat"]["spec"]["template"]["metadata"]
        for each in (printed(), printed("--concurrency=3"))
    )
    assert before["annotations"] != after["annotations"]


def test_a_pool_runs_only_its_own_controller(widgets):
    objects = printed(widgets, "--worker-pool=widget=auto", "--workers=3")
    shared, own = (variables(pod_of(objects, name)) for name in ("worker", "worker-widget"))
    assert (shared["TRIMTAB_CONTROLLERS"], shared.get("TRIMTAB_LOAD")) == ("jobset", None)
    assert (own["TRIMTAB_CONTROLLERS"], own["TRIMTAB_LOAD"]) == (
        "widget",
        "/etc/trimtab/widgets.py",
    )
    assert objects["ConfigMap/trimtab-config"]["data"]["widgets.py"] == WIDGETS
    assert objects["Deployment/trimtab-worker"]["spec"]["replicas"] == 3
    assert "replicas" not in objects["Deployment/trimtab-worker-widget"]["spec"]
    assert "Deployment/trimtab-worker" not in printed("--worker-pool=jobset")


def test_the_users_own_redis_replaces_ours():
    objects = printed("--redis-secret=mine", "--redis-ca")
    assert not [name for name in objects if name.endswith("/trimtab-redis")]
    pod = pod_of(objects, "watch")
    assert variables(pod)["TRIMTAB_REDIS_URL"] == {"secretKeyRef": {"name": "mine", "key": "url"}}
    assert variables(pod)["TRIMTAB_REDIS_CA_FILE"] == "/etc/trimtab-redis/ca.crt"
    assert {"name": "redis", "secret": {"secretName": "mine"}} in pod["volumes"]
    filled = ["--only=seal", "--only=approval", "--only=flower"]
    assert pod["initContainers"][0]["args"] == ["fill-secrets", *filled]
    assert "mine" not in str(pod_of(objects, "webhook"))


def selects(selector, labels):
    wanted = selector.get("matchExpressions", [])
    return selector["matchLabels"].items() <= labels.items() and all(
        labels[each["key"]] in each["values"] for each in wanted
    )


def test_the_network_policies_open_only_what_is_used():
    objects = printed("--worker-pool=jobset")
    pods = {
        name.removeprefix("Deployment/trimtab-"): each["spec"]["template"]["metadata"]["labels"]
        for name, each in objects.items()
        if each["kind"] == "Deployment"
    }
    policies = [each["spec"] for each in objects.values() if each["kind"] == "NetworkPolicy"]

    def sources(rule):
        (peer,) = rule.get("from", [None])
        if not peer or "podSelector" not in peer:
            return "any pod" if peer else "anyone"
        return {name for name, labels in pods.items() if selects(peer["podSelector"], labels)}

    def open_ports(labels):
        applying = [each for each in policies if selects(each["podSelector"], labels)]
        assert applying
        rules = [rule for each in applying for rule in each.get("ingress", [])]
        return {port["port"]: sources(rule) for rule in rules for port in rule["ports"]}

    assert {name: open_ports(labels) for name, labels in pods.items()} == {
        "redis": {6379: {"watch", "worker-jobset", "beat", "flower"}},
        "watch": {8080: "any pod"},
        "webhook": {8080: "any pod", 9443: "anyone"},
        "worker-jobset": {},
        "beat": {},
        "flower": {},
    }


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--workers=3", "--no-roles"], "--workers makes no sense with --no-roles"),
        (["--image="], "--image: must name an image"),
        ([IMAGE, "--workers=many"], "--workers: must be a number of replicas, or auto"),
        ([IMAGE, "--worker-pool=jobsets"], "did you mean jobset"),
        ([IMAGE, "--redis-ca"], "--redis-secret: must name"),
    ],
)
def test_a_wrong_flag(flags, said):
    with pytest.raises(ConfigError, match=said):
        run(*flags)


def test_a_namespace_that_others_use_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="give Trimtab one of its own"):
        run(IMAGE, config_flag(tmp_path, namespace="kube-system"))


def test_a_mistyped_verb():
    with pytest.raises(ConfigError, match="permission on pods: unknown verb 'delet'; did you mean"):
        Permission(Pod, "delet")
