"""Redis as it is run in production: behind TLS and a password, without CONFIG, or as Valkey."""

import os
import re
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager, nullcontext

import pytest
from kombu import Connection
from kombu.exceptions import OperationalError

from tests.client.servers import bare_certificate
from tests.jobset.driver import Driver
from tests.jobset.manifests import jobset, replicated
from trimtab.config.schema import Config
from trimtab.errors import ConfigError
from trimtab.install import install
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready
from trimtab.sandbox.programs import find_programs
from trimtab.store.client import Store
from trimtab.store.connection import check_access, connect
from trimtab.store.identity import Identity
from trimtab.store.wakeups import Broker
from trimtab.testing import Fleet, eventually

PASSWORD = "p@ss/w;rd+="


class TlsRedis:
    def __init__(self, program, directory, *settings):
        authority = bare_certificate("authority", is_authority=True)
        leaf = bare_certificate("redis", authority)
        files = {
            "ca.crt": authority.certificate_pem,
            "other-ca.crt": bare_certificate("other", is_authority=True).certificate_pem,
            "tls.crt": leaf.certificate_pem,
            "tls.key": leaf.key_pem,
        }
        for name, content in files.items():
            (directory / name).write_bytes(content)
        port = free_port()
        lines = [
            *("bind 127.0.0.1", "port 0", f"tls-port {port}", "tls-auth-clients no", 'save ""'),
            *(f"tls-cert-file {directory}/tls.crt", f"tls-key-file {directory}/tls.key"),
            *(f"dir {directory}", f"user default on >{PASSWORD} ~* &* +@all -config", *settings),
        ]
        (directory / "redis.conf").write_text("\n".join(lines))
        self.url = f"rediss://127.0.0.1:{port}/1"
        self.settings = {"redis_password": PASSWORD, "redis_ca_file": str(directory / "ca.crt")}
        self.process = Process(
            "redis", [program, directory / "redis.conf"], directory / "redis.log"
        )

    def config(self, **changes):
        return Config(**{"redis_url": self.url, **self.settings, **changes})

    def await_ready(self):
        await_ready("Redis", lambda: "Ready" in self.process.log.read_text(), [self.process])


@contextmanager
def running(directory, *settings, program=None):
    redis = TlsRedis(program or find_programs()["redis-server"], directory, *settings)
    try:
        redis.await_ready()
        yield redis
    finally:
        redis.process.kill()


@pytest.mark.parametrize(
    "server", ["redis-server", pytest.param("valkey-server", marks=pytest.mark.external)]
)
def test_a_jobset_completes_over_verified_tls(control_plane, cluster, tmp_path, server):
    program = find_programs().get(server) or shutil.which(server)
    if not program:
        pytest.skip(f"{server} is not on PATH")
    config = {"controllers": {"jobset": {"namespaces": [cluster.namespace]}}}
    with (
        running(tmp_path, program=program) as redis,
        Fleet(
            control_plane,
            tmp_path,
            controllers=["jobset"],
            config=config | redis.settings,
            redis=redis,
        ) as fleet,
    ):
        list(install(control_plane.api, fleet.setup, crds_only=True))
        fleet.start("watch", "worker", "beat", "flower")
        manifest = jobset("secure", replicated("workers", pod={"restartPolicy": "Never"}))
        js = eventually(lambda: Driver(cluster, manifest))
        js.await_condition("Completed", "AllJobsCompleted")
        for role in ("watch", "worker", "beat"):
            assert fleet.log(role).count("effective config") == 1
        for role in ("watch", "worker", "beat", "flower"):
            assert not re.search("Traceback|insecure", fleet.log(role))
            assert PASSWORD[:4] not in fleet.log(role).replace("%40", "@")


def test_a_wrong_certificate_is_refused_by_us_and_by_kombu(tmp_path):
    with running(tmp_path) as redis:
        for config in (
            redis.config(redis_ca_file=None),
            redis.config(redis_ca_file=tmp_path / "other-ca.crt"),
            redis.config(redis_url=redis.url.replace("127.0.0.1", "localhost")),
        ):
            with pytest.raises(ConfigError, match=r"Redis at .* has a certificate that is not"):
                check_access(connect(config), config)
            url, tls, options = Broker.of(config)
            with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
                Connection(url, ssl=tls, transport_options=options).ensure_connection(max_retries=0)

        for name, said in (("absent", "No such file"), ("redis.conf", "holds no PEM certificate")):
            with pytest.raises(ConfigError, match=f"redis_ca_file .*{name}: {said}"):
                connect(redis.config(redis_ca_file=tmp_path / name))

        beat = ["trimtab", "beat", "--controllers=jobset", f"--redis-url={redis.url}"]
        ended = subprocess.run([sys.executable, "-Pm", *beat], capture_output=True, timeout=100)
        (line,) = ended.stderr.splitlines()
        assert (ended.returncode, b"has a certificate that" in line) == (2, True)


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_a_redis_that_evicts_is_refused(tmp_path, policy):
    with (
        running(tmp_path, f"maxmemory-policy {policy}") as redis,
        pytest.raises(ConfigError, match=rf"evicts keys \(maxmemory-policy {policy}\)"),
    ):
        check_access(connect(redis.config()), redis.config())


@pytest.mark.parametrize(
    ("version", "is_refused"), [("5.0.14", True), ("6.0.20", True), (6.2, False), ("10.0.1", False)]
)
def test_a_redis_below_the_oldest_version_is_refused(tmp_path, version, is_refused):
    refusal = f"^Redis at .* is version {version}, and Trimtab needs Redis 6.2 or newer$"
    with running(tmp_path) as redis, connect(redis.config()) as client:
        client.set_response_callback("INFO", lambda reply: {"redis_version": version})
        with pytest.raises(ConfigError, match=refusal) if is_refused else nullcontext():
            check_access(client, redis.config())


def test_an_authority_that_only_strict_verification_refuses_is_accepted(tmp_path, monkeypatch):
    def as_from_python_3_13(usual=ssl.create_default_context):
        context = usual()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    with running(tmp_path) as redis:
        check_access(connect(redis.config()), redis.config())
        url, tls, options = Broker.of(redis.config())
        with Connection(url, ssl=tls, transport_options=options) as broker:
            assert broker.channel().client.ping()


def user_with(rules):
    return f"user limited on >{PASSWORD} ~* &* +@all {rules}"


def as_limited(redis, database=1):
    return f"{redis.url.replace('//', '//limited@')[:-1]}{database}"


@pytest.mark.parametrize(
    ("settings", "database", "said"),
    [
        ([user_with(""), "cluster-enabled yes", "cluster-port {port}"], 0, "is in cluster mode"),
        ([user_with(""), "cluster-enabled yes", "cluster-port {port}"], 1, "is in cluster mode"),
        ([user_with("-@scripting")], 0, "must let this user run scripts"),
        ([user_with("-script")], 0, "must let this user run scripts"),
        ([user_with(""), 'rename-command EVALSHA ""'], 0, "must let this user run scripts"),
        ([user_with("-@dangerous")], 0, "must let this user run INFO"),
        ([user_with("-select")], 1, "must let this user run PING and SELECT"),
        ([user_with("resetkeys ~theirs:*")], 0, "must let this user use the keys"),
        ([user_with("-@write")], 0, "must let this user run our scripts' commands"),
    ],
)
def test_a_redis_that_can_never_serve_us_is_refused(tmp_path, settings, database, said):
    with running(tmp_path, *(each.format(port=free_port()) for each in settings)) as redis:
        config = redis.config(redis_url=as_limited(redis, database))
        with pytest.raises(ConfigError, match=said):
            Store(config, Identity("us", bytes(32))).check()


@pytest.mark.parametrize(
    ("role", "rules", "said"),
    [
        ("beat", "-@scripting", "run scripts"),
        ("worker", "resetchannels", "use Celery's channels"),
        ("flower", "resetchannels", "use Celery's channels"),
    ],
)
def test_a_role_ends_with_one_line_if_its_user_may_not_do_enough(
    control_plane, tmp_path, role, rules, said
):
    with running(tmp_path, user_with(rules)) as redis:
        settings = redis.settings | {"redis_url": as_limited(redis), "flower__password": "a"}
        env = {f"TRIMTAB_{name.upper()}": value for name, value in settings.items()}
        env["KUBECONFIG"] = str(control_plane.kubeconfig)
        command = [sys.executable, "-Pm", "trimtab", role, "--controllers=jobset"]
        ended = subprocess.run(command, env=os.environ | env, capture_output=True, timeout=100)
    (line,) = ended.stderr.decode().splitlines()
    assert (ended.returncode, said in line) == (2, True)
