"""The executor's own file and flags, and plugins from other packages."""

import subprocess
import sys

import pytest

from tests.flyte import manifests
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.controllers.flyte import TaskAction
from trimtab.controllers.flyte.plugins.registry import Registry
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.errors import ConfigError

THEIRS = """
logger: {level: 4}
executor:
  eventsServiceUrl: http://events.invalid:1
  maxSystemFailures: 0
  leaderElect: true
  gc: {interval: 5m, maxTTL: 2h}
plugins:
  k8s:
    default-cpus: 2
    default-env-vars: [{MixedCase: true}]
    co-pilot: {image: pilot}
webhook:
  listenPort: 9555
  namespaceSelector: {matchLabels: {team: ml}}
"""


@pytest.fixture
def load(tmp_path):
    def load(theirs, **flags):
        (tmp_path / "executor.yaml").write_text(theirs)
        (tmp_path / "ours.yaml").write_text("controllers: {flyte: {config: executor.yaml}}")
        return Setup.load(Options(["flyte"], (), tmp_path / "ours.yaml", flags))

    return load


def test_the_executors_file_is_read_with_its_defaults_and_its_flags_win(load):
    setup = load(THEIRS, **{"executor.gc.maxTTL": "3h"})
    settings, config = setup.controllers["flyte"].settings, setup.config
    assert settings.executor.events_service_url == "http://events.invalid:1"
    assert (settings.executor.max_system_failures, settings.executor.requeue_duration) == (3, 10)
    assert (settings.executor.gc.interval, settings.executor.gc.max_ttl) == (300, 3 * 3600)
    assert settings.plugins.k8s.default_cpus == "2"
    assert settings.plugins.k8s.default_env_vars == {"MixedCase": "true"}
    assert settings.webhook_namespace_selector == "team=ml"
    assert (config.metrics.address, config.metrics.secure) == (":10254", True)
    assert (config.health.address, config.webhook.port) == (":8081", 9555)


def test_the_executors_file_may_be_given_in_place_of_ours(tmp_path):
    (tmp_path / "executor.yaml").write_text(THEIRS)
    assert (
        Setup.load(Options(["flyte"], (), tmp_path / "executor.yaml")).config.webhook.port == 9555
    )
    with pytest.raises(ConfigError, match="needs exactly that controller"):
        Setup.load(Options(["flyte", "jobset"], (), tmp_path / "executor.yaml"))


def test_a_pattern_merges_its_files_in_the_order_of_their_names(tmp_path):
    files = {
        "000-core.yaml": "actions: {kubernetes: {namespace: ml}}\nexecutor: {cluster: west}",
        "001-plugins.yaml": "plugins: {k8s: {default-cpus: 2, default-env-vars: [{A: a}]}}",
        "100-own.yaml": "plugins: {k8s: {default-env-vars: [{B: b}]}}\nexecutor: {cluster: east}",
        "200-notes.txt": "executor: {cluster: none}",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    settings = Setup.load(Options(["flyte"], (), tmp_path / "*.yaml")).controllers["flyte"].settings
    k8s = settings.plugins.k8s
    assert (k8s.default_cpus, k8s.default_env_vars) == ("2", {"B": "b"})
    assert (settings.executor.cluster, settings.pod_template_namespace) == ("east", "ml")
    with pytest.raises(ConfigError, match=r"\*\.yml: No such file"):
        Setup.load(Options(["flyte"], (), tmp_path / "*.yml"))


@pytest.mark.parametrize(
    "spelling",
    [
        "{example.com/fpga: [{key: k, value: 'true'}]}",
        "{example.com/fpga: {key: k, value: true}}",
        "[{example.com/fpga: [{key: k, value: true}]}]",
        "[{example.com/fpga: {key: k, value: true}}]",
    ],
)
def test_maps_and_lists_are_read_in_each_of_flytes_spellings(load, spelling):
    setup = load(f"plugins: {{k8s: {{resource-tolerations: {spelling}}}}}")
    found = setup.controllers["flyte"].settings.plugins.k8s.resource_tolerations
    assert found == {"example.com/fpga": [{"key": "k", "value": "true"}]}


def test_each_key_has_a_flag(load):
    flags = {"plugins.k8s.co-pilot.cpu": "2", "plugins.k8s.default-env-from-secrets": "a, b"}
    k8s = load(THEIRS, **flags).controllers["flyte"].settings.plugins.k8s
    assert (k8s.co_pilot.cpu, k8s.co_pilot.image) == ("2", "pilot")
    assert k8s.default_env_from_secrets == ["a", "b"]


def test_a_flag_alone_leaves_the_files_other_keys(load):
    setup = load(
        "executor: {maxsystemfailures: 7, cluster: east}", **{"executor.maxSystemFailures": "9"}
    )
    executor = setup.controllers["flyte"].settings.executor
    assert (executor.max_system_failures, executor.cluster) == (9, "east")


@pytest.mark.parametrize(
    ("theirs", "key"),
    [
        ("executor: {maxSystemFailures: -1}", "executor.maxSystemFailures"),
        ("executor: {requeueDuration: -1s}", "executor.requeueDuration"),
        ("executor: {gc: {maxTTL: 0s}}", "executor.gc.maxTTL"),
        ("executor: {gc: {interval: 1m, maxTTL: -1h}}", "executor.gc.maxTTL"),
        ("executor: {maxSystemFailure: 1}", "did you mean maxSystemFailures"),
        ("executor: {1: 2}", "executor"),
        ("plugins: {k8s: {default-memory: lots}}", "plugins.k8s.default-memory"),
        ("plugins: {k8s: {oom-memory-factor: 2}}", "needs oom-memory-limit"),
        ("plugins: {k8s: {accelerator-device-classes: {tpu: {}}}}", "accelerator-device-classes"),
        ("storage: {root: relative}", "storage.root"),
    ],
)
def test_a_bad_value_is_refused_by_key(load, theirs, key):
    with pytest.raises(ConfigError, match=key):
        load(theirs)


def test_the_ttl_does_not_matter_while_collection_is_off(load):
    assert (
        load("executor: {gc: {interval: 0, maxTTL: 0}}")
        .controllers["flyte"]
        .settings.executor.gc.interval
        == 0
    )


@pytest.mark.slow
def test_a_negative_limit_stops_a_worker_at_start_up(tmp_path):
    command = [
        sys.executable,
        "-m",
        "trimtab",
        "worker",
        "--controllers=flyte",
        f"--kubeconfig={tmp_path / 'absent'}",
    ]
    result = subprocess.run(
        [*command, "--executor.maxSystemFailures=-1"], capture_output=True, text=True
    )
    assert (result.returncode, "executor.maxSystemFailures" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("type", "plugin"),
    [
        ("python", "pod"),
        ("unheard-of", "pod"),
        ("core-sleep", "core-sleep"),
        ("bigquery", "connector-service"),
        ("nap", "core-sleep"),
        ("clustered-task", "clustered-task"),
    ],
)
def test_each_task_type_has_its_plugin(type, plugin):
    chosen = {"nap": "core-sleep", "clustered-task": "no-such-plugin"}
    settings = FlyteSettings(
        plugins={"connector-service": {"supportedTaskTypes": ["bigquery"]}},
        tasks={"task-plugins": {"default-for-task-types": chosen}},
    )
    action = TaskAction.from_json(manifests.action(manifests.template(type=type)))
    assert Registry(settings).plugin_for(action).id == plugin
