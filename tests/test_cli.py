"""A mistake ends a command with one clear line, a non-zero status, and no traceback."""

import os
import socket
import subprocess
import sys
from unittest import mock

import pytest
import yaml
from redis import Redis

from tests.support.proxy import write_kubeconfig
from trimtab.cli import main
from trimtab.sandbox.programs import find_programs
from trimtab.sandbox.redis_server import RedisServer


@pytest.fixture
def trimtab(tmp_path):
    def trimtab(*arguments, **env):
        return subprocess.run(
            [sys.executable, "-P", "-m", "trimtab", *arguments],
            cwd=tmp_path,
            env=os.environ | {"KUBECONFIG": str(tmp_path / "absent")} | env,
            capture_output=True,
            text=True,
            timeout=60,
        )

    return trimtab


@pytest.fixture
def mistaken(trimtab, tmp_path, monkeypatch, capfd):
    """Runs a command in this process, which saves a second, unless it would replace the process."""

    def mistaken(*arguments):
        if arguments[0] in ("watch", "worker", "beat", "flower"):
            return trimtab(*arguments)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
        monkeypatch.setattr(sys, "argv", ["trimtab", *arguments])
        with mock.patch.dict(os.environ), pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capfd.readouterr())

    return mistaken


def one_line(result):
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert line.startswith("trimtab: ")
    return line


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("watch", "say which controllers to run"),
        ("wroker", "No such command"),
        ("worker --controllers jobsets", "did you mean jobset?"),
        (
            "worker --controllers jobset --treads 4",
            "--treads: unknown flag; did you mean --threads?",
        ),
        (
            "beat --controllers jobset --concurrency many",
            "--concurrency: Input should be a valid integer",
        ),
        (
            "watch --controllers jobset --feature-gates RestartJobs=true",
            "unknown gate RestartJobs",
        ),
        ("webhook --controllers jobset --config absent.yaml", "absent.yaml: No such file"),
        ("worker --controllers jobset", "absent: no such file; set KUBECONFIG"),
        ("install --load absent.py", "--load absent.py: no such Python file"),
        ("dev --workers 0", "--workers"),
        ("dev --context production", "dev runs a cluster of its own"),
        ("uninstall --context=", "--context: must not be empty"),
    ],
)
def test_a_wrong_command_line_is_refused_in_one_line(mistaken, command, said):
    assert said in one_line(mistaken(*command.split()))


def test_a_malformed_redis_url_is_named_and_not_repeated(trimtab):
    line = one_line(
        trimtab("watch", "--controllers=jobset", TRIMTAB_REDIS_URL="http://:hunter2@localhost")
    )
    assert "TRIMTAB_REDIS_URL: must look like redis://" in line
    assert "hunter2" not in line


@pytest.mark.parametrize("content", ["", "[]", "just text", "token: [hunter2", "clusters: 3"])
def test_a_damaged_kubeconfig_is_named_and_not_repeated(mistaken, tmp_path, content):
    (tmp_path / "kubeconfig").write_text(content)
    line = one_line(mistaken("install", "--controllers=jobset", "--kubeconfig=kubeconfig"))
    assert line.startswith("trimtab: kubeconfig kubeconfig: ")
    assert "hunter2" not in line


def test_refused_credentials_end_a_role_with_one_line(trimtab, proxy):
    server = yaml.safe_load(proxy.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]
    write_kubeconfig(proxy.kubeconfig, server, "wrong")
    result = trimtab("watch", "--controllers=jobset", KUBECONFIG=str(proxy.kubeconfig))
    assert "is refused" in one_line(result)


def test_a_wrong_redis_is_refused_and_reset_hands_it_over(trimtab, control_plane, tmp_path):
    redis = RedisServer(find_programs()["redis-server"], tmp_path, tmp_path)
    try:
        redis.await_ready()
        env = {"KUBECONFIG": str(control_plane.kubeconfig), "TRIMTAB_REDIS_URL": redis.url}
        for role, url in (("beat", redis.url.replace("//:", "//:x")), ("worker", redis.url + "99")):
            wrong = trimtab(role, "--controllers=jobset", **env | {"TRIMTAB_REDIS_URL": url})
            assert "the Redis URL for 127.0.0.1" in one_line(wrong)

        client = Redis.from_url(redis.url)
        client.hset("trimtab:meta", "owner", "another cluster")
        client.set("someone-elses", "kept")
        assert "belongs to another cluster" in one_line(
            trimtab("watch", "--controllers=jobset", **env)
        )
        assert trimtab("reset", "--yes", **env).stdout == "Erased 1 keys.\n"
        assert client.keys() == [b"someone-elses"]
    finally:
        redis.process.kill()


def test_a_port_in_use_ends_a_role_with_one_line(trimtab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flag = f"--health-probe-bind-address=127.0.0.1:{taken.getsockname()[1]}"
        assert "Address already in use" in one_line(trimtab("watch", "--controllers=jobset", flag))


def test_manifests_need_no_cluster_and_load_a_file_called_tasks(trimtab, tmp_path):
    (tmp_path / "tasks.py").write_text(
        "from trimtab import Controller, Resource\n"
        "class Widget(Resource, group='example.com', version='v1'): pass\n"
        "widgets = Controller('widget', Widget)\n"
        "widgets.reconcile(lambda widget, ctx: None)\n"
    )
    printed = trimtab("manifests", "--controllers=jobset", "--load=tasks.py", "--no-roles").stdout
    manifests = {each["metadata"]["name"]: each for each in yaml.safe_load_all(printed)}
    assert list(manifests) == [
        "jobsets.jobset.x-k8s.io",
        "widgets.example.com",
        "trimtab-system",
        "trimtab-jobset-mutating",
        "trimtab-jobset-validating",
    ]
    hooks = (
        manifests["trimtab-jobset-mutating"]["webhooks"]
        + manifests["trimtab-jobset-validating"]["webhooks"]
    )
    assert {hook["name"]: hook["clientConfig"]["service"]["path"] for hook in hooks} == {
        "mjobset.kb.io": "/jobset/mutate-jobset-x-k8s-io-v1alpha2-jobset",
        "vjobset.kb.io": "/jobset/validate-jobset-x-k8s-io-v1alpha2-jobset",
        "mpod.kb.io": "/jobset/mutate--v1-pod",
        "vpod.kb.io": "/jobset/validate--v1-pod",
    }
    assert {(hook["failurePolicy"], hook["sideEffects"]) for hook in hooks} == {("Fail", "None")}
