import pytest
import yaml

from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install import Layout, manifests

JOBSET = {"apiVersion": "config.jobset.x-k8s.io/v1alpha1", "kind": "Configuration"}
RAY = {"apiVersion": "config.ray.io/v1alpha1", "kind": "Configuration"}
ENO = {"executor-image": "image", "synthesizer-pod-namespace": "pods"}
ELECTING_ENO = ENO | {"leader-election": "true", "leader-election-namespace": "eno"}
JOBSET_LEASE, RAY_LEASE = "6d4f6a47.jobset.x-k8s.io", "ray-operator-leader"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.delenv("POD_NAMESPACE", raising=False)

    def load(name, section=None, theirs=None, flags=None):
        section = dict(section or {})
        if theirs:
            (tmp_path / "theirs.yaml").write_text(yaml.safe_dump(theirs))
            section["config"] = "theirs.yaml"
        (tmp_path / "ours.yaml").write_text(yaml.safe_dump({"controllers": {name: section}}))
        return Setup.load(Options([name], [], tmp_path / "ours.yaml", flags or {}))

    return load


def summary(setup):
    (election,) = {
        repr(each.election): each.election for each in setup.controllers.values()
    }.values()
    return election and (election.namespace, *election.names, election.lease_duration)


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("jobset", {}, (None, JOBSET_LEASE, 15)),
        ("jobset", {"theirs": JOBSET}, (None, JOBSET_LEASE, 15)),
        ("jobset", {"section": {"namespaces": ["a"]}}, (None, JOBSET_LEASE, 15)),
        ("jobset", {"section": {"leader_election": {"namespace": "n"}}}, ("n", JOBSET_LEASE, 15)),
        ("jobset", {"section": {"leader_election": {"enabled": False}}}, None),
        ("jobset", {"flags": {"leader-elect": "false"}}, None),
        ("jobset", {"section": {"managed_by": "example.com/trimtab"}}, None),
        (
            "jobset",
            {
                "theirs": JOBSET
                | {
                    "leaderElection": {
                        "leaderElect": False,
                        "resourceName": "x",
                        "resourceNamespace": "n",
                        "leaseDuration": "1m",
                    }
                },
                "flags": {"leader-elect": "true"},
            },
            ("n", "x", 60),
        ),
        ("ray", {}, (None, RAY_LEASE, 15)),
        ("ray", {"flags": {"leader-election-namespace": "n"}}, ("n", RAY_LEASE, 15)),
        ("ray", {"theirs": RAY | {"enableLeaderElection": False}}, None),
        ("eno", {"flags": ENO}, None),
        ("eno", {"flags": ELECTING_ENO | {"leader-election-id": "a,b"}}, ("eno", "a", "b", 35)),
        ("codeflare", {}, None),
        (
            "codeflare",
            {
                "theirs": {
                    "leaderElection": {
                        "leaderElect": True,
                        "resourceName": "x",
                        "leaseDuration": "0s",
                    }
                }
            },
            (None, "x", 15),
        ),
        ("flyte", {}, None),
        ("flyte", {"flags": {"executor.leaderElect": "true"}}, (None, "abf369a8.flyte.org", 15)),
        (
            "flyte",
            {"theirs": {"executor": {"leaderElect": True}}},
            (None, "abf369a8.flyte.org", 15),
        ),
    ],
)
def test_each_controller_elects_as_its_operator_does(load, name, given, expected, tmp_path):
    setup = load(name, **given)
    assert summary(setup) == expected

    (files,) = (
        e for e in manifests(setup, Layout("image"), crds=False) if e.name == "trimtab-config"
    )
    (tmp_path / "pod.yaml").write_text(files.to_json()["data"]["config.yaml"])
    assert summary(Setup.load(Options([name], [], tmp_path / "pod.yaml"))) == expected


@pytest.mark.parametrize(
    ("name", "given", "said"),
    [
        ("jobset", {"section": {"leader_election": {"renew_deadline": 15}}}, "lease_duration >"),
        ("jobset", {"section": {"leader_election": {"names": ["a/b"]}}}, r"names\[0\]: must be"),
        ("jobset", {"section": {"leader_election": {"name": "a"}}}, "did you mean names"),
        ("jobset", {"section": {"managed_by": "trimtab"}}, "managed_by: must be a domain"),
        ("jobset", {"section": {"leader_election": True}}, "leader_election"),
        (
            "jobset",
            {"theirs": JOBSET | {"leaderElection": {"resourceLock": "configmaps"}}},
            "leaderElection.resourceLock",
        ),
        ("eno", {"flags": ELECTING_ENO}, "--leader-election-id: is required"),
        (
            "eno",
            {"flags": ENO | {"leader-election": "true", "leader-election-id": "a"}},
            "needs a namespace",
        ),
        ("codeflare", {"theirs": {"leaderElection": {"leaderElect": True}}}, "resourceName"),
        ("codeflare", {"section": {"leader_election": {"enabled": True}}}, "name of a Lease"),
    ],
)
def test_a_wrong_election_is_refused(load, name, given, said):
    with pytest.raises(ConfigError, match=said):
        load(name, **given)
