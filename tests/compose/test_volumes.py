"""What needs no engine."""

import pytest
import yaml

from trimtab.compose.volumes import check_portable, write_settings
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError


def kubeconfig(server="https://cluster.example:6443", **user):
    cluster, user = {"server": server}, {"token": "hush", **user}
    return yaml.safe_dump({"clusters": [{"cluster": cluster}], "users": [{"user": user}]})


def test_passwords_are_generated_once_and_trimtab_reads_them(tmp_path):
    def prepared(folder):
        folder.mkdir(exist_ok=True)
        write_settings(folder, "https://webhook:9443")
        return Setup.load(Options(["jobset"], config=folder / "config.yaml")).config

    first, again, other = (prepared(tmp_path / name) for name in "aab")
    assert first == again
    assert first.redis_url != other.redis_url
    assert first.flower.password != other.flower.password
    assert {each.stat().st_mode & 0o777 for each in tmp_path.glob("*/*")} == {0o600}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "one cluster and one user"),
        ("token: [hush", "one cluster and one user"),
        ("clusters: [a, b]\nusers: [hush]", "one cluster and one user"),
        (kubeconfig(server=7), "one cluster and one user"),
        (kubeconfig(exec={"command": "login"}), "exec: the image has no login plugins"),
        (kubeconfig(tokenFile="/hush"), "tokenFile: containers cannot read"),
        (kubeconfig("https://localhost:6443"), "localhost is the container itself"),
        (kubeconfig("https://[::1]:6443"), "::1 is the container itself"),
        (kubeconfig("https://0.0.0.0:6443"), "0.0.0.0 is the container itself"),
    ],
)
def test_a_kubeconfig_that_cannot_work_in_a_container_is_refused(text, problem):
    check_portable(kubeconfig())
    with pytest.raises(ConfigError, match=problem) as refusal:
        check_portable(text)
    assert "hush" not in str(refusal.value)
