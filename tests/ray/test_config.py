import pytest
import yaml

from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.controllers.ray.settings import Gate
from trimtab.errors import ConfigError

FILE = {"apiVersion": "config.ray.io/v1alpha1", "kind": "Configuration"}


@pytest.fixture
def load(tmp_path):
    def load(file=None, **flags):
        path = tmp_path / "config.yaml"
        path.write_text(yaml.safe_dump(FILE | (file or {})))
        given = {name.replace("_", "-"): value for name, value in flags.items()}
        setup = Setup.load(Options(["ray"], [], None if file is None else path, given))
        return setup.config, setup.controllers["ray-job"].settings

    return load


def test_flags_and_variables(load, monkeypatch):
    monkeypatch.setenv("CLUSTER_DOMAIN", "corp")
    monkeypatch.setenv("ENABLE_PROBES_INJECTION", "FALSE")
    monkeypatch.setenv("RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS", "30")
    config, ray = load(
        watch_namespace="a, b",
        enable_batch_scheduler="true",
        metrics_addr=":9000",
        reconcile_concurrency="3",
        feature_gates="RayJobDeletionPolicy=true,RayCronJob=false",
    )
    assert (ray.namespaces, ray.batch_scheduler, ray.concurrency) == (["a", "b"], "volcano", 3)
    assert (ray.cluster_domain, ray.inject_probes, ray.job_status_timeout) == ("corp", False, 30)
    assert (config.metrics.address, ray.qps, ray.refuses_bad_names) == (":9000", 400, False)


def test_the_file_silences_flags_but_not_variables(load, monkeypatch):
    monkeypatch.setenv("ENABLE_LOGIN_SHELL", "true")
    file = {
        "probeAddr": ":8082",
        "logStdoutEncoder": "json",
        "defaultPodLabels": {"a": ""},
        "qps": 5,
    }
    config, ray = load(file, watch_namespace="a")
    assert (config.health.address, config.log_format) == (":8082", "json")
    assert (ray.namespaces, ray.login_shell, ray.default_labels, ray.qps) == (
        [],
        True,
        {"a": ""},
        5,
    )


@pytest.mark.parametrize("file", [None, {}])
def test_gates_have_upstreams_defaults_and_the_file_does_not_silence_their_flag(load, file):
    _, ray = load(file, feature_gates="RayCronJob=true, RayJobDeletionPolicy=false,KubernetesWAS=0")
    assert {gate for gate in Gate if ray.has(gate)} == {
        "RayCronJob",
        "RayClusterStatusConditions",
        "RayMultiHostIndexing",
        "RayServiceIncrementalUpgrade",
    }


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"file": {"watchNamespaces": "a"}}, "config.yaml: watchNamespaces: .*mean watchNamespace"),
        ({"file": {"headSidecarContainers": [{}]}}, r"headSidecarContainers\[0\].name"),
        ({"file": {"batchScheduler": "volcano", "enableBatchScheduler": True}}, "beside"),
        ({"batch_scheduler": "slurm"}, "--batch-scheduler: .*'yunikorn'"),
        ({"watch_namespace": "a;b"}, "--watch-namespace"),
        ({"qps": "fast"}, "--qps"),
        ({"feature_gates": "KubernetesWAS=true"}, "not supported.*needs scheduling.k8s.io"),
        ({"feature_gates": "Other=true"}, "unknown gate Other"),
    ],
)
def test_a_mistake_stops_start_up(load, given, complaint):
    with pytest.raises(ConfigError, match=complaint):
        load(**given)


@pytest.mark.parametrize("name", ["ENABLE_WEBHOOKS", "RAYJOB_STATUS_CHECK_TIMEOUT_SECONDS"])
def test_a_bad_variable_is_named(load, monkeypatch, name):
    monkeypatch.setenv(name, "perhaps")
    with pytest.raises(ConfigError, match=f"^{name}: must be"):
        load()
