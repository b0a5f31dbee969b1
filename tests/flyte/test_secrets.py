"""The managers of secrets, with a reader in place of the API server."""

import base64
import hashlib
import subprocess

import pytest
from flyteidl2.core.security_pb2 import Secret as Request

from tests.flyte.driver import variables_of
from trimtab import Denied, Pod, Secret
from trimtab.controllers.flyte.admission import inject_secrets
from trimtab.controllers.flyte.secret_annotations import to_annotations
from trimtab.controllers.flyte.secrets import injection
from trimtab.controllers.flyte.secrets.lookup import Lookup
from trimtab.controllers.flyte.secrets.managers import Delivery, inject
from trimtab.controllers.flyte.secrets.names import Declined
from trimtab.controllers.flyte.settings import FlyteSettings


class Vault:
    def __init__(self, folder):
        self.folder, self.managers, self._secrets = folder, ["Embedded"], {}

    def keep(self, key, value, domain="d", project="p"):
        id = f"u__org__flyte__domain__{domain}__project__{project}__key__{key}"
        name = hashlib.md5(id.encode()).hexdigest()
        self._secrets["flyte", name] = Secret(data={id: base64.b64encode(value).decode()})

    def get(self, kind, name, namespace):
        return self._secrets.get((namespace, name))

    def settings(self, model):
        webhook = {"secretManagerTypes": self.managers}
        return FlyteSettings(webhook=webhook, secrets={"secrets-prefix": self.folder})

    def inject(self, *requests):
        """The spec, with each reference to the copies filled in as the kubelet would."""
        main = {
            "name": "main",
            "env": [{"name": "OWN", "value": "1"}, {"name": "_UNION_TOKEN", "value": "stale"}],
        }
        spec = {"initContainers": [{"name": "init"}], "containers": [main]}
        delivery = Delivery(spec, {}, self, Lookup("p", "d"), "copies")
        inject([Request(**r) for r in requests], self.settings(None).webhook.managers, delivery)
        for container in (*spec["initContainers"], main):
            container["env"] = [filled(each, delivery.values) for each in container["env"]]
        return spec


def filled(variable, values):
    reference = variable.get("valueFrom", {}).get("secretKeyRef", {})
    if reference.get("name") != "copies":
        return variable
    return {"name": variable["name"], "value": values[reference["key"]].decode()}


@pytest.fixture
def vault(tmp_path):
    (tmp_path / "global" / "team").mkdir(parents=True)
    return Vault(tmp_path / "global")


def test_the_narrowest_scope_wins_and_goes_first_in_every_container(vault):
    for value, scope in [("org", ("", "")), ("domain", ("d", "")), ("project", ("d", "p"))]:
        vault.keep("token", value.encode(), *scope)
        spec = vault.inject({"key": "token"})
        ours = [("_UNION_TOKEN", value), ("FLYTE_SECRETS_ENV_PREFIX", "_UNION_")]
        assert [*variables_of(spec["initContainers"][0]).items()] == ours
        assert [tuple(each.values()) for each in spec["containers"][0]["env"]] == [
            *ours,
            ("OWN", "1"),
        ]


def test_a_value_arrives_as_it_is(vault):
    vault.keep("token", b"pa$$ $(OWN) $1")
    spec = vault.inject({"key": "token", "env_var": "MINE"})
    assert variables_of(spec["containers"][0])["MINE"] == "pa$$ $(OWN) $1"


def test_the_init_container_unpacks_files_exactly(vault, tmp_path):
    files = {"cert.pem": b"\xff\x00 binary=\n", "empty": b"", "-n": b"x" * 5000}
    for key, value in files.items():
        vault.keep(key, value)
    spec = vault.inject(*({"key": key, "mount_requirement": "FILE"} for key in files))
    unpacker, init = spec["initContainers"]
    (tmp_path / "out").mkdir()
    command = [
        word.replace(injection.FOLDER, str(tmp_path / "out")) for word in unpacker["command"]
    ]
    subprocess.run(command, env=variables_of(unpacker), check=True)
    assert {each.name: each.read_bytes() for each in (tmp_path / "out").iterdir()} == files
    assert spec["volumes"] == [{"name": "embedded-secret-vol", "emptyDir": {"medium": "Memory"}}]
    assert [each["volumeMounts"][0].get("readOnly") for each in (unpacker, init)] == [None, True]


def test_global_secrets_come_first_from_variables_then_from_files(vault, monkeypatch):
    def value():
        return variables_of(vault.inject({"group": "team", "key": "token"})["containers"][0])[
            "_UNION_TEAM_TOKEN"
        ]

    vault.keep("token", b"embedded")
    (vault.folder / "team" / "token").write_text("filed")
    assert value() == "filed"
    monkeypatch.setenv("FLYTE_SECRET_TEAM_TOKEN", "set")
    assert value() == "set"


def test_the_kubernetes_manager_only_refers_to_a_secret(vault):
    vault.managers = ["K8s"]
    by_variable = {"group": "db", "key": "User", "mount_requirement": "ENV_VAR", "env_var": "ME"}
    spec = vault.inject(by_variable, {"group": "db", "key": "Cert"}, {"group": "db", "key": "key"})
    (main,), (volume,) = spec["containers"], spec["volumes"]
    source = {"secretKeyRef": {"name": "db", "key": "User", "optional": True}}
    assert variables_of(main)["_UNION_DB_USER"] == variables_of(main)["ME"] == source
    assert volume["secret"]["items"] == [
        {"key": "Cert", "path": "cert"},
        {"key": "key", "path": "key"},
    ]
    assert [each["mountPath"] for each in main["volumeMounts"]] == ["/etc/flyte/secrets/db"]


@pytest.mark.parametrize(
    "request_",
    [
        {"key": "nil"},
        {"key": "binary"},
        {"group": "..", "key": "private"},
        {"group": "team", "key": "../../private"},
        {"group": "team", "key": "filed", "mount_requirement": "FILE"},
    ],
)
def test_what_cannot_be_injected_is_declined_and_shows_no_value(vault, request_):
    vault.keep("binary", b"hunter2\xff")
    for file in (vault.folder.parent / "private", vault.folder / "team" / "filed"):
        file.write_text("hunter2")
    with pytest.raises(Declined, match="none of the secret managers injected secret") as refusal:
        vault.inject(request_)
    assert "hunter2" not in str(refusal.value)


def test_a_garbled_annotation_is_named(vault):
    with pytest.raises(Denied, match=r"annotations\[flyte.secrets/s0\]"):
        inject_secrets(Pod(metadata={"annotations": {"flyte.secrets/s0": "é!"}}), vault)


def test_g10_the_webhook_adds_only_references(vault):
    vault.managers = ["Embedded", "K8s"]
    vault.keep("token", b"hunter2")
    (vault.folder / "team" / "token").write_text("hunter2")
    metadata = {
        "labels": {"organization": "flyte", "domain": "d", "project": "p"},
        "annotations": to_annotations([Request(key="token"), Request(group="team", key="token")]),
    }
    pod = inject_secrets(Pod(metadata=metadata, spec={"containers": [{"name": "main"}]}), vault)
    assert len(pod.spec["volumes"]) == 2
    assert "hunter2" not in str(pod.spec)
