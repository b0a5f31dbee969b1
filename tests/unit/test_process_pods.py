"""The pure parts of running pods as processes."""

import io
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dns.flags
import dns.message
import dns.rcode
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab import Pod
from trimtab.sandbox.pods import output
from trimtab.sandbox.pods.endpoints import Directory, directory_of, hostname_of, hosts_file
from trimtab.sandbox.pods.environment import environment_of, expand
from trimtab.sandbox.pods.filesystem import HostFiles
from trimtab.sandbox.pods.references import CannotRun, References
from trimtab.sandbox.pods.services import answer
from trimtab.sandbox.pods.settings import ProcessPods
from trimtab.sandbox.pods.status import ContainerState, PodState, backoff, restarts, status_of
from trimtab.sandbox.pods.volumes import projected

NOW = datetime(2026, 1, 1, tzinfo=UTC)
MAIN = {"name": "main", "image": "app:1"}
READY = ContainerState(running={"startedAt": "then"}, started=True, ready=True)


def pod(status=None, **spec):
    metadata = {"name": "p", "namespace": "ns", "labels": {"b": 'say "hi"', "a": "1"}}
    return Pod(metadata=metadata, spec={"containers": [MAIN], **spec}, status=status or {})


def exited(code):
    return ContainerState(terminated={"exitCode": code})


def references(of=None, **data):
    bodies = {name: {"data": entries} for name, entries in data.items()}
    return References(of or pod(), "10.64.0.2", lambda _, key: bodies.get(key.name))


def service(name, address, namespace="ns"):
    ports = [{"name": "web-ui", "port": 80, "protocol": "TCP"}]
    metadata = {"name": name, "namespace": namespace}
    return {"metadata": metadata, "spec": {"clusterIP": address, "ports": ports}}


def conditions(status):
    return {each["type"]: each.get("reason", each["status"]) for each in status["conditions"]}


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("$(A)-$(A)", "1-1"),
        ("$(EMPTY)", ""),
        ("$(UNSET) $() $A ${A} $", "$(UNSET) $() $A ${A} $"),
        ("$$(A) $$$(A) $$$$", "$(A) $1 $$"),
        ("$(NESTED)", "$(A)"),
        ("$(A$(A))", "$(A$(A))"),
        ("$(A $$", "$(A $"),
    ],
)
def test_expansion_is_one_pass_that_leaves_what_it_does_not_know(text, expanded):
    assert expand(text, {"A": "1", "EMPTY": "", "NESTED": "$(A)"}) == expanded


@given(st.text("$()A"))
def test_doubling_its_dollars_protects_any_text(text):
    assert expand(text.replace("$", "$$"), {"A": "1"}) == text


def test_env_overrides_env_from_and_refers_only_to_what_came_before():
    optional = {"configMapKeyRef": {"name": "map", "key": "absent", "optional": True}}
    container = {
        "envFrom": [{"configMapRef": {"name": "map"}}, {"secretRef": {"name": "x", "optional": 1}}],
        "env": [
            {"name": "A", "value": "$(A)$(B)"},
            {"name": "B"},
            {"name": "C", "valueFrom": optional},
        ],
    }
    assert environment_of(container, references(map={"A": "a"}), []) == {"A": "a$(B)", "B": ""}


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ({"secretKeyRef": {"name": "none", "key": "k"}}, 'secret "none" not found'),
        ({"secretKeyRef": {"name": "s", "key": "k"}}, "couldn't find key k in Secret ns/s"),
        ({"secretKeyRef": {"name": "s", "key": "nul"}}, "variable V holds a NUL byte"),
        ({"fileKeyRef": {}}, "does not support valueFrom.fileKeyRef"),
    ],
)
def test_a_variable_that_cannot_be_set_is_named(source, problem):
    container = {"name": "main", "env": [{"name": "V", "valueFrom": source}]}
    with pytest.raises(CannotRun, match=problem):
        environment_of(container, references(s={"nul": "AA=="}), [])


def test_services_of_the_namespace_are_linked_unless_the_pod_declines():
    services = [
        service("my-app", "10.96.0.5"),
        service("headless", "None"),
        service("far", "10.96.0.6", "other"),
        service("kubernetes", "10.96.0.1", "default"),
    ]
    variables = environment_of({}, references(), services)
    assert {name.partition("_")[0] for name in variables} == {"MY", "KUBERNETES"}
    assert variables["MY_APP_SERVICE_PORT_WEB_UI"] == "80"
    assert variables["MY_APP_PORT"] == variables["MY_APP_PORT_80_TCP"] == "tcp://10.96.0.5:80"
    declined = environment_of({}, references(pod(enableServiceLinks=False)), services)
    assert {name.partition("_")[0] for name in declined} == {"KUBERNETES"}


def test_the_downward_api_rounds_resources_up_and_quotes_labels():
    resources = {"requests": {"cpu": "250m"}, "limits": {"memory": "1Gi"}}
    own = references(pod(containers=[MAIN | {"resources": resources}]))

    def amount(resource, divisor="0"):
        return own.downward(
            {"resourceFieldRef": {"resource": resource, "divisor": divisor}}, "main"
        )

    assert (amount("requests.cpu"), amount("requests.cpu", "1m")) == ("1", "250")
    assert (amount("limits.memory", "1Mi"), amount("requests.memory")) == ("1024", "0")
    assert own.downward({"fieldRef": {"fieldPath": "metadata.labels"}}) == 'a="1"\nb="say \\"hi\\""'


def test_an_item_that_is_missing_is_refused_unless_the_source_is_optional():
    source = {"name": "map", "items": [{"key": "absent", "path": "file"}]}
    assert projected({"configMap": source | {"optional": True}}, 0, references(map={})) == {}
    with pytest.raises(CannotRun, match="non-existent key: absent"):
        projected({"configMap": source}, 0, references(map={}))


def test_a_virtualenv_is_shown_with_its_own_python_and_not_what_is_around_them(tmp_path):
    venv, base = tmp_path / "venv", tmp_path / "pythons" / "3.13"
    for folder in (venv / "bin", base / "lib" / "python3.13"):
        folder.mkdir(parents=True)
    (base / "lib" / "python3.13" / "os.py").touch()
    (venv / "pyvenv.cfg").write_text(f"home = {base}/bin\n")
    files = HostFiles([venv], Path("/kubectl"), tmp_path / "state")
    assert {Path(word) for word in files.arguments([]) if str(tmp_path) in word} == {venv, base}
    assert files.search_path.startswith(f"{venv}/bin:")


def test_every_image_of_a_pod_must_match_as_it_is_written():
    both = pod(initContainers=[{"name": "init", "image": "docker.io/busybox"}])
    assert ProcessPods(images=["app:*", "busybox"]).unmatched_images(both) == ["docker.io/busybox"]
    assert ProcessPods(images=["app:*", "*busybox"]).unmatched_images(both) == []
    assert len(ProcessPods(images=[]).unmatched_images(both)) == 2


def test_the_hosts_file_has_the_pods_own_names_and_its_aliases():
    named = pod(hostname="h", subdomain="s", hostAliases=[{"ip": "10.0.0.9", "hostnames": ["db"]}])
    assert hosts_file(named, "10.64.0.2").splitlines()[2:] == [
        "10.64.0.2\th.s.ns.svc.cluster.local\th",
        "10.0.0.9\tdb",
    ]
    assert hostname_of(named) == "h"
    assert hostname_of(pod(subdomain="s", setHostnameAsFQDN=True)) == "p.s.ns.svc.cluster.local"
    assert hostname_of(Pod(metadata={"name": "x" * 62 + "-long"})) == "x" * 62


def test_only_ready_endpoints_get_names_and_traffic():
    def endpoints(owner):
        return {
            "metadata": {"namespace": "ns", "labels": {"kubernetes.io/service-name": owner}},
            "addressType": "IPv4",
            "ports": [{"name": "web-ui", "port": 8080}],
            "endpoints": [
                {"addresses": ["10.64.0.2"], "hostname": "up", "conditions": {"ready": True}},
                {"addresses": ["10.64.0.3"], "hostname": "down", "conditions": {"ready": False}},
            ],
        }

    services = [service("web", "10.96.0.5"), service("peers", "None"), service("empty", "None")]
    directory = directory_of(services, [endpoints("web"), endpoints("peers")])
    assert {k.removesuffix(".ns.svc.cluster.local"): v for k, v in directory.addresses.items()} == {
        "web": ["10.96.0.5"],
        **{name: ["10.64.0.2"] for name in ("up.web", "peers", "up.peers")},
    }
    assert directory.backends == {("10.96.0.5", 80): [("10.64.0.2", 8080)]}


def test_dns_tells_no_such_name_from_no_such_record_and_truncates():
    directory = Directory({"big": [f"10.64.0.{n}" for n in range(100)]}, {}, {})

    def ask(name, type, size=65535):
        query = dns.message.make_query(name, type).to_wire()
        return dns.message.from_wire(answer(query, directory, size))

    assert len(ask("BIG", "A").answer[0]) == 100
    assert ask("big", "A", size=512).flags & dns.flags.TC
    assert (ask("big", "AAAA").rcode(), ask("big", "AAAA").answer) == (dns.rcode.NOERROR, [])
    assert ask("other", "A").rcode() == dns.rcode.NXDOMAIN
    assert answer(b"rubbish", directory, 512) == b""


def test_restarts_follow_the_policy_and_back_off_to_five_minutes():
    policies = ("Always", "OnFailure", "Never")
    assert [[restarts(each, code) for code in (0, 1)] for each in policies] == [
        [True, True],
        [False, True],
        [False, False],
    ]
    assert [backoff(exits, 10) for exits in (0, 1, 2, 5, 6, 10_000)] == [0, 10, 20, 160, 300, 300]


@pytest.mark.parametrize(
    ("main", "over", "phase", "ready"),
    [
        (ContainerState(), False, "Pending", "ContainersNotReady"),
        (replace(READY, ready=False), False, "Running", "ContainersNotReady"),
        (READY, False, "Running", "True"),
        (ContainerState(previous={"exitCode": 1}), False, "Running", "ContainersNotReady"),
        (exited(0), False, "Running", "ContainersNotReady"),  # A sidecar is still stopping.
        (exited(0), True, "Succeeded", "PodCompleted"),
        (exited(1), True, "Failed", "PodFailed"),
        (ContainerState(), True, "Failed", "PodFailed"),
    ],
)
def test_the_phase_and_readiness_follow_the_containers(main, over, phase, ready):
    status = status_of(pod(), PodState(NOW, {"main": main}, initialized=True, over=over), NOW)
    assert (status["phase"], conditions(status)["Ready"]) == (phase, ready)
    assert ("terminated" in status["containerStatuses"][0]["state"]) or not over


def test_a_sidecar_counts_for_readiness_but_not_for_success():
    subject = pod(initContainers=[{"name": "side", "image": "i", "restartPolicy": "Always"}])
    starting = status_of(subject, PodState(NOW, {"side": replace(READY, started=False)}), NOW)
    assert conditions(starting)["Initialized"] == "ContainersNotInitialized"
    state = PodState(NOW, {"main": READY, "side": replace(READY, ready=False)})
    assert conditions(status_of(subject, state, NOW))["Ready"] == "ContainersNotReady"
    state = PodState(NOW, {"main": exited(0), "side": exited(137)}, over=True)
    assert status_of(subject, state, NOW)["phase"] == "Succeeded"


def test_others_conditions_are_kept_and_gate_readiness_and_an_unchanged_status_stays():
    state, gates = PodState(NOW, {"main": READY}), [{"conditionType": "gate"}]
    closed = status_of(pod(readinessGates=gates), state, NOW)
    assert conditions(closed)["Ready"] == "ReadinessGatesNotReady"
    closed["conditions"].append({"type": "gate", "status": "True"})
    opened = status_of(pod(closed, readinessGates=gates), state, NOW)
    assert (conditions(opened)["Ready"], conditions(opened)["gate"]) == ("True", "True")
    assert status_of(pod(opened, readinessGates=gates), state, NOW + timedelta(hours=1)) == opened


def test_output_keeps_its_newest_lines_within_a_limit(monkeypatch):
    monkeypatch.setattr(output, "MAX_BYTES", 10_000)
    kept = output.Output()
    kept.collect(io.BytesIO(b"".join(b"%d\n" % n for n in range(10_000))))
    (lines,) = kept.batches(None, follow=True)
    assert 0 < len(lines) < 100
    assert (kept.last(2), kept.last(0)) == (b"9998\n9999\n", b"")
