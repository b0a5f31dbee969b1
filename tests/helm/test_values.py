"""What each value does, and how a wrong one is refused."""

import json
import re

import pytest
import yaml

from tests.helm.support import CRD, OUR_CHART, ROOT, chart_of, notes_file, pod_of, setup_of
from trimtab.install.helm.settings import OF_A_CONTROLLER, OF_THE_FLEET

pytestmark = pytest.mark.server

KEDA = {"enabled": True, "prometheusAddress": "http://prometheus-operated.monitoring:9090"}


def workloads(objects):
    return {n: each for n, each in objects.items() if each["kind"] in ("Deployment", "Job")}


def test_values_yaml_shows_every_key_of_the_schema():
    schema = json.loads((OUR_CHART / "values.schema.json").read_text())["properties"]
    values = yaml.safe_load((OUR_CHART / "values.yaml").read_text())
    assert schema.keys() - values.keys() == {"global", "enabled"}
    for name, section in values.items():
        if isinstance(section, dict) and section:
            assert section.keys() == schema[name]["properties"].keys()


def test_shared_values_reach_every_pod_and_a_role_has_the_last_word(helm, chart):
    spread = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    scheduling = {
        "nodeSelector": {"pool": "system"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"podAntiAffinity": {}},
        "priorityClassName": "high",
        "imagePullSecrets": [{"name": "pull"}],
    }
    values = scheduling | {
        "image": {"pullPolicy": "Always"},
        "topologySpreadConstraints": [spread],
        "podSecurityContext": {"runAsGroup": 0},
        "podLabels": {"team": "a"},
        "podAnnotations": {"note": "{{ release-namespace }}"},
        "serviceAccountAnnotations": {"iam": "shared"},
        "resources": {"limits": {"memory": "1Gi"}},
        "extraEnv": [{"name": "A", "value": "1"}],
        "extraEnvFrom": [{"secretRef": {"name": "s"}}],
        "extraVolumes": [{"name": "more", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "more", "mountPath": "/more"}],
    }
    own = {
        "nodeSelector": {},
        "resources": {"requests": {"cpu": 2}},
        "podLabels": {"tier": "b"},
        "extraEnv": [{"name": "B", "value": "2"}],
        "serviceAccountAnnotations": {"iam": "worker"},
    }
    objects = helm.template(chart, hooks=True, values=values | {"roles": {"worker": own}})
    others = workloads(objects)
    worker, redis = others.pop("Deployment/trimtab-worker"), others["Deployment/trimtab-redis"]
    assert len(others) == 7
    for each in others.values():
        pod, metadata = pod_of(each), each["spec"]["template"]["metadata"]
        assert scheduling.items() <= pod.items()
        selector = {"labelSelector": {"matchLabels": each["metadata"]["labels"].copy()}}
        selector["labelSelector"]["matchLabels"].pop("app.kubernetes.io/managed-by", None)
        assert pod["topologySpreadConstraints"] == [spread | selector]
        assert pod["securityContext"]["runAsGroup"] == 0 < pod["securityContext"]["runAsUser"]
        assert metadata["labels"]["team"] == "a" and "tier" not in metadata["labels"]
        assert metadata["annotations"]["note"] == "{{ release-namespace }}"
        account = objects[f"ServiceAccount/{pod['serviceAccountName']}"]
        assert account["metadata"]["annotations"]["iam"] == "shared"
        for container in [] if each is redis else pod.get("initContainers", []) + pod["containers"]:
            assert container["imagePullPolicy"] == "Always"
            assert container["resources"] == values["resources"]
            assert container["env"][-1:] == values["extraEnv"]
            assert container["envFrom"] == values["extraEnvFrom"]
            assert container["volumeMounts"][-1:] == values["extraVolumeMounts"]

    (server,) = pod_of(redis)["containers"]
    assert "envFrom" not in server and server["resources"]["requests"]["memory"] == "256Mi"
    (container,) = pod_of(worker)["containers"]
    assert "nodeSelector" not in pod_of(worker)
    assert container["resources"] == own["resources"]
    assert [each["name"] for each in container["env"][-2:]] == ["A", "B"]
    assert {"team", "tier"} <= worker["spec"]["template"]["metadata"]["labels"].keys()
    assert objects["ServiceAccount/trimtab-worker"]["metadata"]["annotations"] == {"iam": "worker"}


def test_a_changed_setting_rolls_the_roles_and_not_redis(helm, chart):
    before = workloads(helm.template(chart))
    after = workloads(helm.template(chart, "--set=config.threads=4"))
    assert [name for name in before if before[name] == after[name]] == ["Deployment/trimtab-redis"]


def test_every_setting_that_the_schema_lets_through_is_one_that_pods_accept(helm, chart, tmp_path):
    samples = {"string": "http://collector:4318", "integer": "3"}

    def sample(schema):
        if "enum" in schema:
            return schema["enum"][0]
        texts = (each for each in ("0.5", "1m30.5s") if re.search(schema["pattern"], each))
        return next(texts) if isinstance(schema["type"], list) else samples[schema["type"]]

    keys = OF_THE_FLEET | {("controllers", "jobset", k): v for k, v in OF_A_CONTROLLER.items()}
    flags = [f"--set=config.{'.'.join(key)}={sample(each)}" for key, each in keys.items()]
    objects = helm.template(chart, *flags)
    settings = yaml.safe_load(objects["ConfigMap/trimtab-config"]["data"]["config.yaml"])
    setup = setup_of(tmp_path, ["jobset"], **settings)
    assert (setup.config.qps, setup.config.lease, setup.config.threads) == (0.5, 90.5, 3)
    assert setup.controllers["jobset"].settings.timeout == 90.5
    assert pod_of(objects["Deployment/trimtab-worker"])["terminationGracePeriodSeconds"] == 121


@pytest.mark.parametrize(
    ("flags", "has_ids"),
    [
        (["--set=openshift=true"], False),
        (["--set=singlePod=true", "--api-versions=security.openshift.io/v1"], False),
        (["--set=openshift=false", "--api-versions=security.openshift.io/v1"], True),
    ],
)
def test_openshift_assigns_the_ids(helm, chart, flags, has_ids):
    for each in workloads(helm.template(chart, *flags, hooks=True)).values():
        assert bool(re.search("runAs(User|Group)", str(each))) is has_ids
        assert pod_of(each)["securityContext"]["runAsNonRoot"]


def test_keda_scales_each_pool_as_the_example_does(helm):
    values = {"keda": KEDA, "crds": {"install": False}}
    objects = helm.template(OUR_CHART, values=values)
    example = yaml.safe_load((ROOT / "deploy" / "autoscaling" / "keda.yaml").read_text())["spec"]
    example["triggers"][0]["metadata"].pop("query")
    queries = {}
    for name in ("trimtab-worker", "trimtab-worker-codeflare", "trimtab-worker-eno"):
        spec = objects[f"ScaledObject/{name}"]["spec"]
        queries[name] = spec["triggers"][0]["metadata"].pop("query")
        assert spec == example | {"scaleTargetRef": {"name": name}}
        assert "replicas" not in objects[f"Deployment/{name}"]["spec"]
    assert objects["Deployment/trimtab-watch"]["spec"]["replicas"] == 2
    form = r'sum\(workqueue_depth\{namespace="home",controller=~"(.*)"\}\)'
    pools = {name: re.fullmatch(form, query)[1].split("|") for name, query in queries.items()}
    assert {"jobset", "ray", "ray-job", "flyte"} <= set(pools["trimtab-worker"])
    assert all(each.startswith("eno") for each in pools["trimtab-worker-eno"])


def test_the_service_monitor_finds_the_metrics_and_may_read_them(helm, chart):
    reader = {"namespace": "monitoring", "name": "prometheus"}
    values = {"serviceMonitor": {"enabled": True, "labels": {"release": "p"}, "readers": [reader]}}
    objects = helm.template(chart, values=values)
    monitor = objects["ServiceMonitor/trimtab-metrics"]
    selector, (endpoint,) = monitor["spec"]["selector"]["matchLabels"], monitor["spec"]["endpoints"]
    services = [each for each in objects.values() if each["kind"] == "Service"]
    (service,) = [e for e in services if selector.items() <= e["metadata"]["labels"].items()]
    assert [each["name"] for each in service["spec"]["ports"]] == [endpoint["port"]] == ["metrics"]
    assert service["metadata"]["labels"][monitor["spec"]["jobLabel"]] == "trimtab"
    assert monitor["metadata"]["labels"]["release"] == "p"
    (job,) = yaml.safe_load((ROOT / "deploy/monitoring/scrape.yaml").read_text())["scrape_configs"]
    assert endpoint["scheme"] == job["scheme"]
    assert endpoint["bearerTokenFile"] == job["authorization"]["credentials_file"]
    binding = objects["ClusterRoleBinding/trimtab-metrics-reader"]
    assert f"ClusterRole/{binding['roleRef']['name']}" in objects
    assert binding["subjects"] == [{"kind": "ServiceAccount"} | reader]


def test_cert_manager_issues_what_the_server_mounts_and_every_client_trusts(helm, tmp_path):
    chart = chart_of(tmp_path, load=[notes_file(tmp_path, converts=True)])
    objects = helm.template(chart, "--set=certManager.enabled=true")
    certificate = objects["Certificate/trimtab-webhook"]["spec"]
    assert "trimtab-webhook.home.svc" in certificate["dnsNames"]
    issuer = objects[f"Issuer/{certificate['issuerRef']['name']}"]["spec"]
    authority = objects["Certificate/trimtab-webhook-ca"]["spec"]
    assert issuer["ca"]["secretName"] == authority["secretName"]
    assert f"Issuer/{authority['issuerRef']['name']}" in objects
    assert f"Secret/{certificate['secretName']}" not in objects

    pod = pod_of(objects["Deployment/trimtab-webhook"])
    assert pod["volumes"][-1]["secret"] == {"secretName": certificate["secretName"]}
    settings = yaml.safe_load(objects["ConfigMap/trimtab-config"]["data"]["config.yaml"])
    assert pod["containers"][0]["volumeMounts"][-1]["mountPath"] == settings["webhook"]["cert_dir"]
    injected = {
        each["metadata"]["name"]
        for each in objects.values()
        if each["metadata"].get("annotations", {}).get("cert-manager.io/inject-ca-from")
        == "home/trimtab-webhook"
    }
    assert injected == {CRD, "trimtab-note-mutating", "trimtab-note-validating"}


WRONG_FOR_THE_SCHEMA = {
    "replicaCount=3": "replicaCount",
    "image.pullPolicy=Sometimes": "image/pullPolicy",
    "image.tag=7": "image/tag",
    "image.repository=trimtab:1": "image/repository",
    "singlePod=yes": "singlePod",
    "roles.worker.replicas=-1": "roles/worker/replicas",
    "roles.webhook.replicas=0": "roles/webhook/replicas",
    "roles.watch.replicas=auto": "roles/watch/replicas",
    "roles.beat.replicas=2": "roles/beat",
    "roles.wroker.replicas=2": "wroker",
    "resources.limits.memory=1GB": "resources/limits/memory",
    "tolerations[0].effect=Never": "tolerations/0/effect",
    "affinity.nodeAfinity.a=1": "nodeAfinity",
    "podLabels.team=a b": "podLabels/team",
    "extraEnv[0].name=A,extraEnv[0].value=1": "extraEnv/0/value",
    "redis.password=secret": "password",
    "config.log_level=loud": "config/log_level",
    "config.lease=500ms": "config/lease",
    "config.stuck_after=0s": "config/stuck_after",
    "config.namespace=other": "namespace",
    "config.tracing.endpoint=http://a:b@c": "config/tracing/endpoint",
    "config.controllers.jobset.namespaces={a}": "namespaces",
    "config.controllers.ray.concurrency=1": "'ray'",
    "crds.allowDataLoss={pods}": "crds/allowDataLoss/0",
    "keda.minReplicas=0": "keda/minReplicas",
}


def test_wrong_values_are_refused_by_their_keys(each_helm, chart):
    flags = (f"--set={each}" for each in WRONG_FOR_THE_SCHEMA)
    said = each_helm.refusal("template", chart, "-n", "home", *flags)
    assert [each for each in WRONG_FOR_THE_SCHEMA.values() if each not in said] == []


@pytest.mark.parametrize(
    ("flag", "key"),
    [
        ("--namespace=default", "--namespace"),
        ("--namespace=kube-system", "--namespace"),
        ("--set=enabled=false", "enabled"),
        ("--set=drop={jobset}", "drop"),
        ("--set=redis.trustCA=true", "redis.trustCA"),
        ("--set=keda.enabled=true", "keda.prometheusAddress"),
        ("--set=keda.enabled=true,singlePod=true", "keda.enabled"),
        ("--set=keda.enabled=true,keda.prometheusAddress=http://p,keda.minReplicas=9", "Replicas"),
        ("--set=certManager.issuerRef.kind=Issuer", "certManager.issuerRef.name"),
        (r"--set=roles.beat.podLabels.app\.kubernetes\.io/name=a", "roles.beat.podLabels"),
        ("--set=extraEnv[0].name=TRIMTAB_REDIS_URL", "extraEnv"),
        ("--set=extraVolumes[0].name=tmp", "extraVolumes"),
        ("--set=extraVolumeMounts[0].name=a,extraVolumeMounts[0].mountPath=/a", "VolumeMounts"),
    ],
)
def test_combinations_that_cannot_work_are_refused_by_their_keys(helm, chart, flag, key):
    assert f"{key}: " in helm.refusal("template", chart, "-n", "home", flag)


def test_what_a_chart_was_made_without_cannot_be_switched_on(helm, tmp_path):
    (tmp_path / "plain.py").write_text(
        "from trimtab import ConfigMap, Controller\n"
        "plain = Controller('plain', ConfigMap)\n"
        "plain.reconcile(lambda obj, ctx: None)\n"
    )
    chart = chart_of(tmp_path, load=[tmp_path / "plain.py"], settings={"metrics": {"address": "0"}})
    assert "Deployment/trimtab-webhook" not in helm.template(chart, hooks=True)
    for key in ("serviceMonitor.enabled", "certManager.enabled"):
        assert f"{key}: " in helm.refusal("template", chart, "-n", "home", f"--set={key}=true")
