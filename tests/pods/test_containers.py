"""What a container is given, and what it is kept from."""

import base64
import json
import time
from types import SimpleNamespace

import pytest

from tests.pods.driver import IDLE, mount, python, shell, until
from trimtab import ConfigMap, Pod
from trimtab.sandbox.pods import volumes as node_volumes
from trimtab.sandbox.pods.references import References
from trimtab.testing import eventually


def encoded(data):
    return base64.b64encode(data).decode()


def test_the_environment_is_the_specs_and_none_of_the_hosts(pods):
    pods.create("ConfigMap", "settings", data={"COLOUR": "teal"})
    pods.create("Secret", "login", stringData={"password": "two words\n$(COLOUR)"})
    container = python(
        "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]))",
        args=["$(APP_COLOUR); *", "$$(APP_COLOUR)", "$(UNSET)"],
        workingDir="/srv/app",
        envFrom=[{"prefix": "APP_", "configMapRef": {"name": "settings"}}],
        env=[
            {"name": "WORD", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}},
            {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
            {"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
            {"name": "URL", "value": "http://$(IP)"},
        ],
    )
    arguments, directory, env = json.loads(*pods.run("env", container))
    assert (arguments, directory) == (["teal; *", "$(APP_COLOUR)", "$(UNSET)"], "/srv/app")
    assert env["URL"] == f"http://{pods.status('env')['podIP']}"
    assert (env["WORD"], env["CPUS"], env["HOSTNAME"]) == ("two words\n$(COLOUR)", "1000", "env")
    others = {name for name in env if not name.startswith(("KUBERNETES_", "LC_CTYPE"))}
    assert others == {"APP_COLOUR", "WORD", "IP", "CPUS", "URL", "PATH", "HOME", "HOSTNAME", "PWD"}


def test_volumes_are_at_their_mount_paths_with_their_items_and_modes(pods):
    pods.create("ConfigMap", "files", data={"a": "A", "b": "B"}, binaryData={"c": encoded(b"C")})
    pods.create("Secret", "key", data={"key": encoded(b"K")})
    labels = {"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}
    chosen = {"name": "files", "items": [{"key": "b", "path": "deep/b", "mode": 0o755}]}
    volumes = [
        {"name": "files", "configMap": {"name": "files"}},
        {"name": "key", "secret": {"secretName": "key", "defaultMode": 0o400}},
        {"name": "absent", "secret": {"secretName": "absent", "optional": True}},
        {"name": "scratch", "emptyDir": {"medium": "Memory"}},
        {
            "name": "both",
            "projected": {"sources": [{"configMap": chosen}, {"downwardAPI": {"items": [labels]}}]},
        },
    ]
    mounts = [
        mount("key", "/etc/app/key"),
        mount("files", "/etc/app"),
        mount("files", "/usr/share/app/only-a", subPath="a"),
        mount("absent", "/absent"),
        mount("both", "/var/run/both"),
        mount("scratch", "/part", subPathExpr="$(PART)"),
        mount("scratch", "/whole", readOnly=True),
    ]
    script = """
        echo made > /part/file
        for f in /etc/app/[ac] /etc/app/key/key /usr/share/app/only-a /run/both/deep/b; do
            echo $(stat -c %a $f) $(cat $f)
        done
        cat /whole/one/file /run/both/labels; echo
        ls /absent /run/both/deep
        touch /etc/app/new /whole/new /new 2>&1 | grep -c Read-only
    """
    container = shell(script, volumeMounts=mounts, env=[{"name": "PART", "value": "one"}])
    container["securityContext"] = {"readOnlyRootFilesystem": True}
    assert pods.run("files", container, volumes=volumes, metadata={"labels": {"x": "y"}}) == [
        *("644 A", "644 C", "400 K", "644 A", "755 B", "made", 'x="y"'),
        *("/absent:", "", "/run/both/deep:", "b", "3"),
    ]


def test_a_mounted_config_map_is_kept_current(pods):
    pods.create("ConfigMap", "live", data={"old": "1"})
    container = shell(f"{until('/live/new')}; ls /live", volumeMounts=[mount("live", "/live")])
    pods.start("reader", container, volumes=[{"name": "live", "configMap": {"name": "live"}}])
    pods.await_ready("reader")
    pods.cluster.patch(ConfigMap, "live", {"data": {"old": None, "new": "2"}})
    pods.await_end("reader")
    assert pods.logs("reader") == "new\n"


def test_a_pod_calls_the_api_server_with_its_service_accounts_rights(pods):
    rbac = "rbac.authorization.k8s.io/v1"
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}
    pods.create("ServiceAccount", "writer")
    pods.create("Role", "writer", rbac, rules=[rule])
    names = {"roleRef": {"kind": "Role", "name": "writer"}}
    names["subjects"] = [{"kind": "ServiceAccount", "name": "writer"}]
    pods.create("RoleBinding", "writer", rbac, **names)
    script = """
        kubectl create configmap from-inside
        cd /var/run/secrets/kubernetes.io/serviceaccount
        kubectl get secrets --server https://kubernetes.default.svc \
            --certificate-authority ca.crt --token $(cat token) 2>&1 || true
    """
    _, refusal = pods.run("client", shell(script), serviceAccountName="writer")
    assert pods.cluster.exists(ConfigMap, "from-inside")
    assert f'"system:serviceaccount:{pods.cluster.namespace}:writer" cannot list' in refusal


def test_a_token_is_renewed_before_it_expires(pods, tmp_path, monkeypatch):
    pods.start("holder", shell("true", image="simulated"))
    pod = Pod.from_json(pods.cluster.get(Pod, "holder"))
    volumes = node_volumes.Volumes(pods.plane.api, tmp_path)

    def token_after(seconds):
        monkeypatch.setattr(
            node_volumes, "time", SimpleNamespace(time=lambda: time.time() + seconds)
        )
        eventually(lambda: not list(volumes.fill(References(pod, "", pods.plane.api.get))))
        return next(tmp_path.glob("*/token")).read_text()

    assert token_after(0) == token_after(600) != token_after(3000)


@pytest.mark.parametrize("user", [0, 1234])
def test_a_container_and_its_hooks_read_the_hosts_programs_and_change_nothing(pods, tools, user):
    report = f"""
        greet; id -u
        grep -E 'CapPrm|CapEff|NoNewPrivs' /proc/self/status | cut -f 2 | xargs
        touch {tools}/bin/new 2>&1 | grep -c Read-only
        ls {tools}/state | wc -l
        ls {tools.parent}
    """
    hook = {"exec": {"command": ["sh", "-c", f"({report}) > /tmp/draft; mv /tmp/draft /tmp/hook"]}}
    container = shell(
        f"{report}\n{until('/tmp/hook')}; cat /tmp/hook",
        lifecycle={"postStart": hook},
        securityContext={"runAsUser": user},
    )
    no_rights = f"{0:016} {0:016} 1"
    expected = ["hello from the host", str(user), no_rights, "1", "0", tools.name]
    assert pods.run("guest", container) == expected * 2
    assert not (tools / "bin" / "new").exists()


def test_a_link_in_a_volume_does_not_lead_a_sub_path_to_the_host(pods, tmp_path):
    pods.start(
        "linked",
        shell("touch /out/new", volumeMounts=[mount("v", "/out", subPath="link")]),
        initContainers=[
            shell(f"ln -s {tmp_path} /v/link", "link", volumeMounts=[mount("v", "/v")])
        ],
        volumes=[{"name": "v", "emptyDir": {}}],
    )
    pods.await_event("linked", "Failed", 'path "link" leads out of its volume')
    assert list(tmp_path.iterdir()) == []


def test_only_pods_whose_images_all_match_are_run(pods):
    other = shell("exit 1", "other", image="other/shell")
    pods.start("simulated", other)
    pods.start("mixed", shell("exit 1"), other)
    pods.start("manual", shell("exit 1"), metadata={"annotations": {"trimtab/manual": "true"}})
    pods.await_event("mixed", "Simulated", "no --run-image matches other/shell")
    for name in ("simulated", "mixed"):
        pods.await_ready(name)
        assert "it is simulated" in pods.kubectl("logs", name).stderr
    assert "containerStatuses" not in pods.status("manual")


def test_a_pod_that_cannot_run_says_why_and_runs_once_it_can(pods):
    late = {"name": "late"}
    pods.start("env", shell("echo $A", envFrom=[{"configMapRef": late}]))
    pods.start("volume", shell("true"), volumes=[{"name": "v", "configMap": late}])
    pods.start("host", shell(IDLE), volumes=[{"name": "v", "hostPath": {"path": "/tmp"}}])
    pods.start("program", shell("", command=["no-such-program"]))
    pods.start("entrypoint", {"name": "main", "image": "run/shell"})

    def waiting(name):
        return pods.container(name)["state"]["waiting"]

    missing = {"reason": "CreateContainerConfigError", "message": 'configmap "late" not found'}
    eventually(lambda: waiting("env") == missing)
    eventually(lambda: waiting("entrypoint")["reason"] == "CreateContainerError")
    assert pods.await_event("env", "Failed", missing["message"])["type"] == "Warning"
    pods.await_event("volume", "FailedMount", 'volume "v" : configmap "late" not found')
    pods.await_event("host", "FailedMount", "hostPath volumes only within its shared files")
    eventually(lambda: waiting("host") == {"reason": "ContainerCreating"})
    assert "is waiting to start: ContainerCreating" in pods.kubectl("logs", "host").stderr

    assert pods.await_end("program")["phase"] == "Failed"
    ended = pods.container("program")["state"]["terminated"]
    assert (ended["reason"], ended["exitCode"]) == ("StartError", 128)
    assert "no-such-program: No such file" in ended["message"]

    pods.create("ConfigMap", "late", data={"A": "here"})
    assert [pods.await_end(name)["phase"] for name in ("env", "volume")] == ["Succeeded"] * 2
    assert pods.logs("env") == "here\n"
    pods.cluster.delete(Pod, "host")
    eventually(lambda: not pods.cluster.exists(Pod, "host"))


def test_a_pod_writes_to_shared_files_but_not_through_a_link_out_of_them(pods, shared, tmp_path):
    def volumes(path):
        return [{"name": "v", "hostPath": {"path": str(path)}}]

    writer = shell("echo hi > /out/note", volumeMounts=[mount("v", "/out")])
    pods.run("writer", writer, volumes=volumes(shared))
    assert (shared / "note").read_text() == "hi\n"

    (shared / "link").symlink_to(tmp_path)
    pods.start("linked", writer, volumes=volumes(shared / "link"))
    pods.await_event("linked", "FailedMount", "only within its shared files")
