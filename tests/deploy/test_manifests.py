"""What `trimtab manifests` prints. No cluster is needed."""

import os
import re
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from tests.deploy.support import IMAGE, WIDGETS, config_flag, trimtab
from trimtab import Permission, Pod
from trimtab.cli.cluster import manifests
from trimtab.cli.scaffold import make_project
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def widgets(tmp_path):
    (tmp_path / "widgets.py").write_text(WIDGETS)
    return f"--load={tmp_path / 'widgets.py'}"


def run(*flags):
    if not any(each.startswith("--controllers") for each in flags):
        flags = "--controllers=jobset", *flags
    return CliRunner().invoke(manifests, flags, catch_exceptions=False)


def printed(*flags):
    documents = yaml.load_all(run(IMAGE, *flags).stdout, yaml.CSafeLoader)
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
    assert "/library/trimtab:" in run().stdout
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
def test_a_wrong_flag_is_refused(flags, said):
    with pytest.raises(ConfigError, match=said):
        run(*flags)


def test_a_namespace_that_others_use_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="give Trimtab one of its own"):
        run(IMAGE, config_flag(tmp_path, namespace="kube-system"))


def test_a_mistyped_verb_is_refused_with_a_suggestion():
    with pytest.raises(ConfigError, match="permission on pods: unknown verb 'delet'; did you mean"):
        Permission(Pod, "delet")


def eno_flag(directory):
    eno = {"executor_image": "image", "synthesizer_pod_namespace": "pods"}
    return config_flag(directory, controllers={"eno": eno})


def is_wide(role):
    return any("*" in rule["resources"] for rule in role["rules"])


def test_a_controller_that_may_create_anything_has_a_pool_and_an_account_of_its_own(tmp_path):
    objects = printed("--controllers=jobset,codeflare,eno", eno_flag(tmp_path), "--workers=3")
    for name, runs, wide in (
        ("worker", "jobset", False),
        ("worker-codeflare", "codeflare", True),
        ("worker-eno", "eno", True),
    ):
        pod = pod_of(objects, name)
        assert variables(pod)["TRIMTAB_CONTROLLERS"] == runs
        assert pod["serviceAccountName"] == f"trimtab-{name}"
        assert is_wide(objects[f"ClusterRole/trimtab-{name}"]) is wide
        assert objects[f"Deployment/trimtab-{name}"]["spec"]["replicas"] == 3


@pytest.mark.parametrize(
    ("permission", "apart"),
    [
        ('"*.apps", "create"', True),
        ('"roles.rbac.authorization.k8s.io", "bind"', True),
        ('"clusterroles.rbac.authorization.k8s.io", "*"', True),
        ('"serviceaccounts", "impersonate"', True),
        ('"configmaps", "*"', False),
    ],
)
def test_only_permissions_that_could_escalate_bring_a_pool(tmp_path, permission, apart):
    (tmp_path / "wide.py").write_text(WIDGETS.replace('Secret, "get", names=["key"]', permission))
    objects = printed(f"--load={tmp_path / 'wide.py'}")
    assert ("Deployment/trimtab-worker-widget" in objects) is apart


def test_applying_the_manifests_empties_the_shared_workers_wide_roles(tmp_path):
    none_shared = printed("--controllers=codeflare,eno", eno_flag(tmp_path))
    assert "Deployment/trimtab-worker" not in none_shared
    assert none_shared["ClusterRole/trimtab-worker"]["rules"] == []

    config = config_flag(tmp_path, controllers={"codeflare": {"namespaces": ["team"]}})
    documents = yaml.safe_load_all(run(IMAGE, "--controllers=jobset,codeflare", config).stdout)
    in_team = {
        each["metadata"]["name"]: each["rules"]
        for each in documents
        if (each["kind"], each["metadata"].get("namespace")) == ("Role", "team")
    }
    assert in_team["trimtab-worker"] == [] != in_team["trimtab-worker-codeflare"]


def test_metrics_ask_for_a_token_unless_told_not_to(tmp_path):
    def asks(objects):
        config = yaml.safe_load(objects["ConfigMap/trimtab-config"]["data"]["config.yaml"])
        may_check = "tokenreviews" in str(objects["ClusterRole/trimtab-watch"])
        return {config["metrics"].get("secure"), may_check}

    assert asks(printed()) == {True}
    assert "ClusterRole/trimtab-metrics-reader" in printed()
    assert asks(printed(config_flag(tmp_path, metrics={"secure": False}))) == {False}


def test_no_pod_security_label_is_printed_since_the_namespace_may_hold_others_pods():
    assert "pod-security" not in run(IMAGE).stdout


def test_every_image_names_its_registry(tmp_path):
    make_project(tmp_path / "site", "file:///clone")
    files = [
        "compose.yaml",
        "Dockerfile",
        tmp_path / "site/Dockerfile",
        tmp_path / "site/sample.yaml",
    ]
    texts = [run().stdout, *((CHECKOUT / each).read_text() for each in files)]
    for text in texts:
        images = re.findall(r"(?:image: |FROM |_IMAGE=)([\w./-]+:\S+)", text)
        assert images and all(re.match(r"\w+\.[\w.]+/", each) for each in images), images


def test_flower_reaches_dns_on_openshift_too():
    _, dns = printed()["NetworkPolicy/trimtab-flower"]["spec"]["egress"]
    assert {(each["protocol"], each["port"]) for each in dns["ports"]} == {
        (protocol, port) for protocol in ("UDP", "TCP") for port in (53, 5353)
    }
