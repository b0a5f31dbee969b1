"""The decisions behind Kubernetes tokens, and behind each feature gate of a cluster."""

import shutil
import subprocess
from datetime import timedelta
from ipaddress import ip_address

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from tests.deploy.test_manifests import printed
from tests.ray.building import DEFAULTS, NOW, running, stored
from tests.ray.driver import variables
from tests.ray.manifests import C, annotated, group, ray_cluster, ray_job, ray_service, template
from tests.ray.options import (
    ALPHA_ON,
    BETA_OFF,
    DNS,
    KUBERNETES_TOKENS,
    SCRAPING,
    TLS,
    closed,
    collected,
    rocksdb,
)
from tests.ray.test_pods import head, worker
from tests.ray.test_validation import VALIDATION
from tests.test_docs import blocks_in
from trimtab import merged
from trimtab.controllers.ray import auth, authorization, idleness
from trimtab.controllers.ray.cluster import certificates, claims, network_policies
from trimtab.controllers.ray.cluster.cleanup import cleanup_job
from trimtab.controllers.ray.cluster.controller import clusters
from trimtab.controllers.ray.cluster.health import what_matters
from trimtab.controllers.ray.cluster.plan import decide
from trimtab.controllers.ray.cluster.status import status_of
from trimtab.controllers.ray.hashes import spec_hash
from trimtab.controllers.ray.pods.build import worker_pod
from trimtab.controllers.ray.settings import RaySettings
from trimtab.install.permissions import _to_reconcile, _to_watch
from trimtab.kube.crd import version_schema
from trimtab.sdk.controller import declaration_of
from trimtab.spec.controller import specs_of
from trimtab.spec.installation import Home

ON, OFF = RaySettings(**ALPHA_ON), RaySettings(**BETA_OFF)
AUTOSCALED = {"enableInTreeAutoscaling": True}
GATED = {
    "RayClusterNetworkPolicy": closed(),
    "RayClusterMTLS": {"tlsOptions": {}},
    "GCSFaultToleranceEmbeddedStorage": rocksdb(),
    "RayClusterHistoryServer": collected(),
}


def in_each_kind(spec):
    return ray_cluster(**spec), ray_job(rayClusterSpec=spec), ray_service(rayClusterConfig=spec)


def rejection(manifest, settings=ON):
    return VALIDATION[manifest["kind"]].rejection_of(stored(manifest), settings)


def with_head(**container):
    return {"headGroupSpec": {"template": template(**container)}}


def mounts(container):
    return {each["mountPath"]: each["name"] for each in container.get("volumeMounts", [])}


def containers(*pods):
    listed = (
        c for pod in pods for c in pod.spec["containers"] + pod.spec.get("initContainers", [])
    )
    return {each["name"]: each for each in listed}


def volume(pod, name):
    return next(each for each in pod.spec["volumes"] if each["name"] == name)


@pytest.mark.parametrize("gate", GATED)
def test_a_feature_is_invalid_in_each_kind_until_its_gate_is_on(gate):
    for manifest in in_each_kind(GATED[gate]):
        refusal = rejection(manifest, DEFAULTS)
        assert (refusal.reason, gate in str(refusal)) == (f"Invalid{manifest['kind']}Spec", True)
        assert rejection(manifest, RaySettings(feature_gates={gate: True})) is None


def test_a_group_can_be_suspended_only_with_the_gate_for_deletion_policies():
    manifest = ray_cluster(group(suspend=True))
    settings = RaySettings(feature_gates={"RayJobDeletionPolicy": False})
    assert "workerGroupSpecs[0].suspend" in str(rejection(manifest, settings))
    assert rejection(manifest, DEFAULTS) is None


def test_a_gate_that_is_off_costs_no_watch_and_no_right():
    def rights(settings):
        spec = specs_of(declaration_of(clusters), settings, Home())["ray"]
        return {(p.resource, v) for p in (*_to_watch(spec), *_to_reconcile(spec)) for v in p.verbs}

    kinds = {"networkpolicies", "persistentvolumeclaims", "issuers", "certificates"}
    assert kinds.isdisjoint(resource for resource, _ in rights(DEFAULTS))
    assert {(kind, "watch") for kind in kinds} | {("secrets", "patch")} <= rights(ON) - rights(
        DEFAULTS
    )


AZURE = {"STORAGE_BACKEND": "azureblob"}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (KUBERNETES_TOKENS | {"rayVersion": "2.54.1"}, "rayVersion: must be 2.55"),
        (merged(KUBERNETES_TOKENS, {"authOptions": {"mode": None}}), "mode: must be token"),
        (merged(KUBERNETES_TOKENS, {"authOptions": {"secretName": "s"}}), "secretName: cannot"),
        (closed(mode="DenyAllEgress", head={"ingressRules": [SCRAPING]}), "head.ingressRules"),
        (closed(mode="DenyAllIngress", worker={"egressRules": [DNS]}), "worker.egressRules"),
        (closed(workerGroups=[{"groupName": "other"}]), "no worker group is named 'other'"),
        (closed(workerGroups=[{"groupName": "workergroup"}] * 2), "twice"),
        (closed() | {"workerGroupSpecs": [group("Big")]}, "groupName: must be a DNS label"),
        (closed(head={"ingress": []}), "networkPolicy.head.ingress: is not a known field"),
        (closed(head={"ingressRules": [{"form": []}]}), "ingressRules[0].form: is not a known"),
        ({"tlsOptions": {"enable": True}}, "tlsOptions.enable: is not a known field"),
        (TLS | with_head(env=[{"name": "RAY_USE_TLS", "value": "0"}]), "env.RAY_USE_TLS"),
        (TLS | with_head(volumeMounts=[{"name": "a", "mountPath": "/etc/ray/tls"}]), "Mounts.a"),
        (TLS | {"autoscalerOptions": {"env": [{"name": "RAY_TLS_CA_CERT"}]}}, "autoscalerOptions"),
        (merged(rocksdb(), {"gcsFaultToleranceOptions": {"redisAddress": "r"}}), "redisAddress"),
        (rocksdb(claimName="mine", size="1Gi"), "claimName: cannot be set beside"),
        (rocksdb(claimName="../x"), "claimName: must be the name"),
        (rocksdb(size="0"), "storage.size"),
        (rocksdb(accessModes=["Often"]), "storage.accessModes"),
        (rocksdb() | with_head(env=[{"name": "RAY_gcs_storage"}]), "env.RAY_gcs_storage"),
        ({"gcsFaultToleranceOptions": {"storage": {}}}, "is not for the redis backend"),
        ({"historyServerOptions": {}}, "collectorOptions: is required"),
        (collected(image=""), "image: is required"),
        (collected({}), "needs STORAGE_BACKEND"),
        (collected({"STORAGE_BACKEND": "GCS", "GCS_BUCKET": ""}), "needs GCS_BUCKET"),
        (collected({"STORAGE_BACKEND": "disk", "RAY_ROLE": "Head"}), "RAY_ROLE is generated"),
        (collected(AZURE), "CONNECTION_STRING or AZURE_STORAGE_ACCOUNT_URL"),
        (collected(AZURE | {"AZURE_STORAGE_AUTH_MODE": "Default"}), "needs AZURE_STORAGE_ACCOUNT"),
        (collected() | with_head(name="ray-history-collector"), "is the collector's name"),
    ],
)
def test_a_fault_is_named(spec, words):
    assert words in str(rejection(ray_cluster(**spec)))


@pytest.mark.parametrize(
    "spec",
    [
        closed(mode=7),
        closed(head=[1], workerGroups={"a": None}),
        closed(worker={"egressRules": [{"ports": "all"}]}),
        closed(worker={"egressRules": [{"ports": [53]}]}),
        {"tlsOptions": {"enabled": {"really": True}}},
        rocksdb(size=[], accessModes="all"),
        rocksdb(size="big"),
        {"historyServerOptions": {"collectorOptions": {"env": {"A": "b"}}}},
    ],
    ids=str,
)
def test_nonsense_that_an_earlier_release_stored_is_read_kept_and_refused(spec):
    for manifest in in_each_kind(spec):
        obj = stored(manifest)
        assert obj.to_json()["spec"] == manifest["spec"]
        assert rejection(manifest).reason == f"Invalid{manifest['kind']}Spec"
        authorization.asked_by(obj)
    spec_hash(stored(ray_cluster(**spec)).spec)


def test_gos_spelling_changes_neither_the_hash_nor_what_was_approved():
    ours = stored(ray_cluster(**closed(), **rocksdb(size="1024Mi")))
    theirs = stored(ray_cluster(**closed(mode="DenyAll", head={}), **rocksdb(size="1Gi")))
    assert spec_hash(ours.spec) == spec_hash(theirs.spec)
    assert authorization.asked_by(ours) == authorization.asked_by(theirs)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, closed()),
        (closed(), closed(head={"ingressRules": [{}]})),
        (
            closed(head={"egressRules": [{"to": [{"podSelector": {}}]}]}),
            closed(head={"egressRules": [{}]}),
        ),
        ({"tlsOptions": {}}, TLS),
        (rocksdb(claimName="mine"), rocksdb()),
        (rocksdb(), rocksdb(size="9Ti")),
        (rocksdb(deletionPolicy="Retain"), rocksdb()),
    ],
)
def test_g10_an_edit_that_asks_for_more_is_checked_again(one, other):
    for before, after in zip(in_each_kind(one), in_each_kind(other), strict=True):
        assert authorization.asked_by(stored(after)) not in (
            None,
            authorization.asked_by(stored(before)),
        )


def test_with_kubernetes_tokens_each_container_gets_its_pods_own_and_there_is_no_secret():
    manifest = ray_cluster(**KUBERNETES_TOKENS, **AUTOSCALED, **collected())
    pods = head(manifest, ON), worker(manifest, ON)
    assert len(containers(*pods)) == 5
    for each in containers(*pods).values():
        assert variables(each)["RAY_ENABLE_K8S_TOKEN_AUTH"] == "true"
        assert "RAY_AUTH_TOKEN" not in variables(each)
        assert mounts(each)["/var/run/secrets/ray.io/serviceaccount"] == "ray-token"
    for pod in pods:
        assert volume(pod, "ray-token")["projected"]["sources"] == [
            {"serviceAccountToken": {"path": "token"}}
        ]
    assert rejection(manifest) is None
    assert not auth.needs_our_secret(stored(manifest))


def test_g10_a_job_or_a_service_cannot_use_kubernetes_tokens():
    for manifest in in_each_kind(KUBERNETES_TOKENS)[1:]:
        assert "never sends its own token" in str(rejection(manifest))


def policies(manifest, pods=(), callers=None, **changes):
    found = network_policies.wanted(stored(manifest, **changes), pods, callers)
    return {each.name.removeprefix(f"{C}-"): each.spec for each in found}


def test_each_group_has_a_policy_with_its_own_rules_or_the_usual_ones():
    rules = closed(
        worker={"egressRules": [DNS]}, workerGroups=[{"groupName": "b", "ingressRules": [SCRAPING]}]
    )
    found = policies(ray_cluster(group("a"), group("b"), **rules))
    peers = [{"podSelector": {"matchLabels": {"ray.io/cluster": C}}}]
    assert list(found) == ["head", "workers-a", "workers-b"]
    assert (found["head"]["ingress"], found["head"]["egress"]) == (
        [{"from": peers}],
        [{"to": peers}],
    )
    assert [p["protocol"] for p in found["workers-a"]["egress"][1]["ports"]] == ["UDP", "TCP"]
    assert (found["workers-b"]["ingress"][1:], found["workers-b"]["egress"][1:]) == ([SCRAPING], [])


@pytest.mark.parametrize(
    ("mode", "way"), [("DenyAllIngress", "Ingress"), ("DenyAllEgress", "Egress")]
)
def test_a_mode_closes_one_direction(mode, way):
    for spec in policies(ray_cluster(**closed(mode=mode))).values():
        assert (spec["policyTypes"], set(spec)) == (
            [way],
            {"podSelector", "policyTypes", way.lower()},
        )


def test_each_pod_is_selected_by_a_policy_even_after_its_group_left_the_spec():
    before = ray_cluster(group("old"), **closed())
    pods = [head(before), worker(before)]
    selectors = [
        p["podSelector"]["matchLabels"] for p in policies(ray_cluster(**closed()), pods).values()
    ]
    assert all(any(each.items() <= pod.labels.items() for each in selectors) for pod in pods)


def test_only_the_dashboard_is_opened_to_the_submitter_and_to_trimtab():
    job = {
        "apiVersion": "ray.io/v1",
        "kind": "RayJob",
        "name": "train",
        "uid": "j",
        "controller": True,
    }
    marks = {"labels": {"ray.io/job-submission-mode": "K8sJobMode"}, "ownerReferences": [job]}
    callers = Home().workers("ray")
    found = policies(ray_cluster(**closed()), callers=callers, metadata=marks)
    _, submitter, ours = found["head"]["ingress"]
    assert (
        submitter["from"][0]["podSelector"]["matchLabels"]["ray.io/originated-from-cr-name"]
        == "train"
    )
    assert ours["from"] == [callers]
    assert submitter["ports"] == ours["ports"] == [{"protocol": "TCP", "port": 8265}]
    assert len(found["workers-workergroup"]["ingress"]) == 1


def test_trimtab_may_also_check_the_health_of_a_services_head():
    marks = {"labels": {"ray.io/originated-from-crd": "RayService"}}
    found = policies(ray_cluster(**closed()), callers=Home().workers("ray"), metadata=marks)
    assert [each["port"] for each in found["head"]["ingress"][1]["ports"]] == [8265, 8000]


def test_under_tls_whatever_talks_to_the_gcs_has_the_certificate_of_its_node_type():
    manifest = ray_cluster(**TLS, **AUTOSCALED)
    pods = {"head": head(manifest, ON), "worker": worker(manifest, ON)}
    for name in ("ray-head", "autoscaler", "ray-worker", "wait-gcs-ready"):
        each = containers(*pods.values())[name]
        assert (variables(each)["RAY_USE_TLS"], mounts(each)["/etc/ray/tls"]) == ("1", "ray-tls")
    for type, pod in pods.items():
        certificate = certificates.for_nodes(stored(manifest), type, [], "host")
        assert volume(pod, "ray-tls")["secret"]["secretName"] == certificate.spec["secretName"]
        assert pod.spec["initContainers"][0]["name"] == "wait-for-tls-ip-san"


def test_a_certificate_names_the_living_pods_of_its_type_and_a_new_address_wakes_the_cluster():
    manifest = ray_cluster(**TLS)

    def at(address, pod=None, **changes):
        return merged(
            running(pod or worker(manifest), "w", **changes).to_json(),
            {"status": {"podIP": address}},
        )

    bodies = [
        at("10.0.0.1"),
        at(None),
        at("10.0.0.2", head(manifest)),
        at("10.0.0.3", status={"phase": "Failed"}),
        at("10.0.0.4", metadata={"deletionTimestamp": NOW.isoformat()}),
    ]
    pods = [type(head(manifest)).from_json(each) for each in bodies]
    spec = certificates.for_nodes(stored(manifest), "worker", pods, "host").spec
    assert spec["ipAddresses"] == ["10.0.0.1", "127.0.0.1"]
    assert what_matters(pods[0]) != what_matters(pods[1])


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
@pytest.mark.parametrize(
    ("address", "goes_on"), [("10.0.0.12", True), ("fd00::c", True), ("10.0.0.1", False)]
)
def test_a_pod_waits_until_the_certificate_names_its_address(tmp_path, address, goes_on):
    key, name = Ed25519PrivateKey.generate(), x509.Name([])
    named = [x509.IPAddress(ip_address(each)) for each in ("10.0.0.12", "fd00::c")]
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, NOW, NOW + timedelta(1))
    certificate = builder.add_extension(x509.SubjectAlternativeName(named), True).sign(key, None)
    (tmp_path / "tls.crt").write_bytes(certificate.public_bytes(Encoding.PEM))
    waiter = head(ray_cluster(**TLS)).spec["initContainers"][0]
    script = waiter["args"][0].replace("/etc/ray/tls", str(tmp_path)).replace("sleep 5", "exit 9")
    ended = subprocess.run([*waiter["command"], f"POD_IP={address}; {script}"], check=False)
    assert ended.returncode == (0 if goes_on else 9)


def test_the_redis_clean_up_does_not_wait_for_a_certificate():
    manifest = ray_cluster(**TLS, gcsFaultToleranceOptions={"redisAddress": "redis:6379"})
    spec = cleanup_job(stored(manifest), ON).spec["template"]["spec"]
    assert spec["initContainers"] == []
    assert [each["secret"]["optional"] for each in spec["volumes"] if "secret" in each] == [True]


def test_with_rocksdb_only_the_head_mounts_the_claim_and_nothing_names_redis():
    manifest = ray_cluster(**rocksdb(claimName="mine", subPath="a"))
    pod = head(manifest, ON)
    ray = pod.spec["containers"][0]
    assert volume(pod, "gcs-storage")["persistentVolumeClaim"] == {"claimName": "mine"}
    assert ray["volumeMounts"][0] == {
        "name": "gcs-storage",
        "mountPath": "/data/gcs",
        "subPath": "a",
    }
    assert variables(ray)["RAY_gcs_storage_path"] == "/data/gcs"
    assert not {"RAY_REDIS_ADDRESS", "RAY_external_storage_namespace"} & variables(ray).keys()
    assert "/data/gcs" not in mounts(worker(manifest, ON).spec["containers"][0])


def test_a_claim_differs_only_in_what_the_spec_chooses():
    def claim(**storage):
        cluster = stored(ray_cluster(**rocksdb(**storage)))
        return claims.wanted(cluster, cluster.spec.embedded_storage)

    live = claim(size="1024Mi", storageClassName="the-default")
    assert list(claims.differences(live, claim())) == []
    other = claim(size="2Gi", storageClassName="", accessModes=["ReadWriteMany"])
    assert list(claims.differences(live, other)) == ["size", "storageClassName", "accessModes"]


def test_the_collector_reads_the_volume_that_ray_logs_to_and_asks_its_dashboard():
    spec = with_head(volumeMounts=[{"name": "mine", "mountPath": "/tmp/ray"}])
    spec["headGroupSpec"]["rayStartParams"] = {"dashboard-port": "9000"}
    manifest = ray_cluster(**collected(), **spec)
    ray, collector = head(manifest, ON).spec["containers"]
    assert mounts(collector) == {"/tmp/ray": "mine"}
    assert variables(collector)["RAY_DASHBOARD_ADDRESS"] == "http://localhost:9000"
    assert variables(ray)["RAY_enable_ray_event"] == "true"
    ray, collector = worker(manifest, ON).spec["containers"]
    assert mounts(ray)["/tmp/ray"] == mounts(collector)["/tmp/ray"] == "ray-logs"
    assert variables(collector)["RAY_ROLE"] == "Worker"


def grown(cluster, pods, settings):
    """With the workers that one pass creates."""
    new = decide(cluster, pods, settings).create_workers
    return pods + [
        running(
            worker_pod(cluster, each.group, each.labels, settings),
            each.slot,
            metadata={"annotations": {"trimtab/slot": each.slot}},
        )
        for each in new
    ]


@pytest.mark.parametrize("first", [OFF, DEFAULTS], ids=["off", "turned off"])
def test_without_indexing_hosts_have_no_labels_and_come_and_go_alone(first):
    pods = grown(stored(ray_cluster(group(numOfHosts=2))), [], first)
    cluster = stored(ray_cluster(group(numOfHosts=2, replicas=2)))
    pods = grown(cluster, pods, OFF)
    assert len({pod.name for pod in pods}) == len(pods) == 4
    assert not any("index" in name for pod in pods[2:] for name in pod.labels)
    plan = decide(cluster, pods[1:], OFF)
    assert (plan.delete_workers, len(plan.create_workers)) == ([], 1)
    assert plan.create_workers[0].slot not in {pod.name for pod in pods[1:]}
    assert decide(cluster, pods, DEFAULTS).delete_workers == []


def test_without_conditions_the_spec_alone_suspends_and_stale_ones_are_dropped():
    stale = {
        "conditions": [
            {"type": "RayClusterSuspended", "status": "True", "reason": "Old", "message": ""}
        ]
    }
    pods = [running(head(ray_cluster()), "h")]
    assert decide(stored(ray_cluster(suspend=True)), pods, OFF).clear == pods
    resumed = stored(ray_cluster(), status=stale)
    assert decide(resumed, [], OFF).create_head
    status = status_of(resumed, [], None, None, NOW, with_conditions=False)
    assert ("conditions" in status.to_json(), status.state) == (False, None)
    again = stored(ray_cluster(), status=status.to_json())
    assert (
        status_of(again, [], None, None, NOW + timedelta(1), with_conditions=False) is again.status
    )


def test_without_conditions_a_head_that_must_not_restart_still_does_not():
    manifest = annotated(ray_cluster(), {"ray.io/disable-provisioned-head-restart": "true"})
    assert decide(stored(manifest), [], OFF).create_head
    assert not decide(stored(manifest, status={"state": "ready"}), [], OFF).create_head


@pytest.mark.parametrize("manifest", in_each_kind({}), ids=lambda each: each["kind"])
def test_the_crd_leaves_the_gated_fields_as_open_as_they_were(manifest):
    spec = version_schema(type(stored(manifest)))["properties"]["spec"]["properties"]
    inner = spec.get("rayClusterSpec") or spec.get("rayClusterConfig")
    fields = inner["properties"] if inner else spec
    storage = fields["gcsFaultToleranceOptions"]["properties"]["storage"]
    for each in (
        storage,
        *map(fields.get, ("networkPolicy", "tlsOptions", "historyServerOptions")),
    ):
        assert each == {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


@pytest.mark.parametrize(
    ("flags", "workers"), [((), "worker"), (("--worker-pool=ray",), "worker-ray")]
)
def test_a_policy_admits_the_pods_that_reconcile_ray_and_no_other_of_ours(flags, workers):
    peer, admitted = Home().workers("ray"), set()
    labels, (among,) = peer["podSelector"]["matchLabels"], peer["podSelector"]["matchExpressions"]
    for name, each in printed("--controllers=ray", *flags).items():
        pod = each["spec"]["template"]["metadata"]["labels"] if "Deployment/" in name else {}
        if labels.items() <= pod.items() and pod[among["key"]] in among["values"]:
            admitted.add((each["metadata"]["namespace"], name))
    (namespace,) = peer["namespaceSelector"]["matchLabels"].values()
    assert admitted == {(namespace, f"Deployment/trimtab-{workers}")}


def test_the_manuals_examples_are_valid():
    examples = list(map(yaml.safe_load, blocks_in("docs/ray-clusters.md", "yaml")))
    assert [rejection(merged(ray_cluster(), each)) for each in examples] == [None] * 5
    assert idleness.policy_of(stored(ray_cluster(), **examples[-1])) == (7200, "suspend")
