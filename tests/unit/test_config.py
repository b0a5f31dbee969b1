import codecs

import pytest

from tests.jobset.manifests import UPSTREAM, needs_upstream
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.store.wakeups import Broker

OURS = "concurrency: 7\nlease: 1m30s\ncontrollers:\n  jobset:\n    namespaces: [a, b]\n"
HEADER = "apiVersion: config.jobset.x-k8s.io/v1alpha1\nkind: Configuration\n"


@pytest.fixture
def load(tmp_path):
    def load(content="", load=(), **flags):
        path = tmp_path / "config.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        named = {name.replace("_", "-"): value for name, value in flags.items()}
        return Setup.load(Options(["jobset"], load, path, named))

    return load


def test_flags_beat_the_environment_which_beats_the_file(load, monkeypatch):
    assert load(OURS).config.concurrency == 7
    monkeypatch.setenv("TRIMTAB_CONCURRENCY", "8")
    assert load(OURS).config.concurrency == 8
    assert load(OURS, concurrency="9").config.concurrency == 9


@pytest.mark.parametrize(
    "saved",
    [
        OURS.encode(),
        codecs.BOM_UTF8 + OURS.encode(),
        OURS.encode("utf-16"),
        OURS.replace("\n", "\r\n").encode(),
        f"---\n# a comment\n{OURS}webhook:\n---\n".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, saved):
    setup = load(saved)
    assert (setup.config.concurrency, setup.config.lease) == (7, 90)
    assert setup.controllers["jobset-placement"].settings.namespaces == ["a", "b"]


BOMB = "a: &a [x, x, x, x, x, x, x, x]\n" + "".join(
    f"{name}: &{name} [{', '.join([f'*{inner}'] * 8)}]\n"
    for inner, name in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("concurency: 1", "config.yaml: concurency: unknown key; did you mean concurrency?"),
        ("webhook: {prot: 1}", "webhook.prot: unknown key; did you mean port?"),
        (
            "controllers: {jobset: {namespace: a}}",
            "controllers.jobset.namespace: unknown key; did you mean namespaces?",
        ),
        ("controllers: {jobsett: {qps: 1}}", "did you mean jobset?"),
        ("controllers: [jobset]", "controllers: must map"),
        ("controllers: {jobset: {selector: 'a in'}}", "controllers.jobset.selector: "),
        ("lease: soon", "lease: must be a duration"),
        ("lease: 1h30", "lease: must be a duration"),
        ("lease: yes", "lease: must be a duration"),
        ("redis_ca_file: ca.crt", "redis_ca_file: needs a redis_url that starts with rediss://"),
        ("qps: 1\nqps: 2", "line 2: qps is set twice"),
        ("a: [", "line 1: "),
        ("- a", "must hold one mapping"),
        (
            "tls: {min_version: VersionTLS13, cipher_suites: [TLS_AES_128_GCM_SHA256]}",
            "cannot be chosen",
        ),
        ("health: {address: 8081}", "health.address: must be HOST:PORT"),
        pytest.param("a: " + "[" * 5000, "nested more than 100", id="deep"),
        pytest.param("#" * 2**21, "larger than 1 MiB", id="large"),
        pytest.param(BOMB, "more than 20,000 keys and values", id="aliases"),
        (
            HEADER + "metrics: {bindAdress: ':1'}",
            "config.yaml: metrics.bindAdress: unknown key; did you mean bindAddress?",
        ),
        (HEADER + "featureGates: {Nonsense: true}", "featureGates: unknown gate Nonsense"),
        ("controllers: {jobset: {feature_gates: {Elastic: true}}}", "feature_gates"),
        (HEADER + "featureGates: {TLSOptions: false}", "locked to true"),
        (HEADER + "tls: {minVersion: VersionTLS11}", "tls.minVersion"),
        (HEADER.replace("kind: Configuration", "webhook: {}"), "config.yaml: kind: Field required"),
        ("leaderElection: {leaderElect: true}", "kind: Field required"),
        ("? [a]\n: b", "line 1: a key must be text"),
        ("qps: !!bool many", "does not fit its type"),
        ("qps: !!map many", "expected a mapping"),
        ("kind: Configuration", "apiVersion: Field required"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(load, content, said):
    with pytest.raises(ConfigError) as raised:
        load(content)
    assert said in str(raised.value)
    assert "config.yaml" in str(raised.value)
    assert "\n" not in str(raised.value)


THEIRS = HEADER + (
    "metrics: {bindAddress: ':8443'}\n"
    "health: {healthProbeBindAddress: ':8081', readinessEndpointName: ready}\n"
    "webhook: {port: 9000, certDir: /certs}\n"
    "clientConnection: {qps: 50, burst: 60}\n"
    "internalCertManagement: {enable: false}\n"
    "leaderElection: {leaderElect: true, leaseDuration: 15s}\n"
    "featureGates: {RestartJob: false, TLSOptions: true}\n"
)


def test_upstreams_file_applies_and_only_given_flags_override_it(load):
    setup = load(THEIRS, kube_api_qps="5", health_probe_bind_address=":9", leader_elect="false")
    config, settings = setup.config, setup.controllers["jobset"].settings
    assert (settings.qps, settings.burst) == (5, 60)
    assert (config.health.address, config.health.readiness_path) == (":9", "/ready")
    assert (config.metrics.address, config.metrics.secure) == (":8443", True)
    assert (config.webhook.port, str(config.webhook.cert_dir)) == (9000, "/certs")


def test_gates_come_from_either_file_and_a_flag_overrides_only_those_it_names(load):
    def gates(content, **flags):
        return load(content, **flags).controllers["jobset"].settings.gates

    assert gates(HEADER) == set()
    both = "{RestartJob: true, ElasticJobSet: true}"
    for content in (
        f"{HEADER}featureGates: {both}",
        f"controllers: {{jobset: {{feature_gates: {both}}}}}",
    ):
        assert gates(content) == gates(content, kube_api_qps="5") == {"RestartJob", "ElasticJobSet"}
        flag = "RestartJob=false,InPlaceRestart=true"
        assert gates(content, feature_gates=flag) == {"ElasticJobSet", "InPlaceRestart"}


def test_an_empty_operator_config_gives_upstreams_defaults(load):
    setup = load(HEADER)
    settings, webhook = setup.controllers["jobset"].settings, setup.config.webhook
    assert (settings.qps, settings.burst, webhook.port, webhook.cert_dir) == (500, 500, 9443, None)


def test_with_several_controllers_an_upstream_file_sets_only_its_own(load, tmp_path):
    (tmp_path / "jobset.yaml").write_text(THEIRS)
    (tmp_path / "mine.py").write_text(
        "import trimtab\nmine = trimtab.Controller('mine', trimtab.Pod)\n"
        "mine.reconcile(lambda a, b: None)"
    )
    mine = [str(tmp_path / "mine.py")]
    setup = load("controllers: {jobset: {config: jobset.yaml}}", mine)
    assert (setup.controllers["jobset"].settings.qps, setup.config.webhook.port) == (50, 9443)
    with pytest.raises(ConfigError, match="needs exactly that controller"):
        load(THEIRS, mine)
    with pytest.raises(ConfigError, match="need it to be the only controller"):
        load("", mine, kube_api_qps="5")


@needs_upstream
def test_upstreams_sample_configuration_changes_no_default(load):
    setup = load((UPSTREAM / "samples" / "controller_manager_config.yaml").read_bytes())
    assert setup.config == load(HEADER).config


def test_a_sentinel_url_names_its_sentinels_primary_and_password(load):
    config = load("redis_url: redis+sentinel://:p%40ss@one,[::1]:7/main/2").config
    assert config.sentinels == ([("one", 26379), ("::1", 7)], "main", 2, None, "p@ss")
    assert Broker.of(config).url == "sentinel://:p%40ss@one:26379/2;sentinel://:p%40ss@[::1]:7/2"
    with pytest.raises(ConfigError, match="redis_url: must look like"):
        load("redis_url: redis+sentinel://one:26379")


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("1h0m0s", 3600), ("1.5h", 5400), ("2m0.5s", 120.5), ("1500µs", 0.0015), ("90", 90)],
)
def test_durations_are_read_as_go_writes_them(load, written, seconds):
    assert load(f"max_backoff: {written}").config.max_backoff == seconds


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({"zap_devel": "true"}, {"log_level": "debug", "log_format": "console"}),
        ({"zap_devel": "0"}, {"log_level": "info", "log_format": "json"}),
        ({"zap_encoder": "JSON", "zap_devel": "T"}, {"log_level": "debug", "log_format": "json"}),
        ({"zap_log_level": "5"}, {"log_level": "debug"}),
        ({"zap_log_level": "panic", "zap_devel": "true"}, {"log_level": "critical"}),
        ({"zap_log_level": "info", "log_level": "error"}, {"log_level": "error"}),
        ({"zap_stacktrace_level": "error"}, {"log_stack_level": "error", "log_level": "warning"}),
        ({"zap_time_encoding": "nano"}, {"log_time": "nanos"}),
        ({"debug": "true"}, {"log_level": "debug"}),
        ({"debug": "false"}, {"log_level": "info"}),
        (
            {"log_stdout_encoder": "json", "log_file_path": ""},
            {"log_format": "json", "log_file": None},
        ),
    ],
)
def test_go_operators_logging_flags_beat_the_environment(load, monkeypatch, flags, expected):
    monkeypatch.setenv("TRIMTAB_LOG_LEVEL", "warning")
    assert load(**flags).config.model_dump(include=set(expected)) == expected


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"zap_log_level": "0"}, "--zap-log-level: must be debug, info, error, panic or a number"),
        ({"debug": "maybe"}, "--debug: must be true or false"),
        ({"zap_encodr": "json"}, "did you mean --zap-encoder"),
    ],
)
def test_a_wrong_logging_flag_is_refused(load, flags, said):
    with pytest.raises(ConfigError, match=said):
        load(**flags)


def test_the_redis_password_may_stand_apart_from_the_url(load):
    apart = "redis_password: a/b;c@\nredis_url: "
    assert Broker.of(load(apart + "redis://[::1]?db=2").config).url == (
        "redis://:a%2Fb%3Bc%40@[::1]:6379/2"
    )
    assert load(apart + "redis+sentinel://one/main").config.sentinels.password == "a/b;c@"
