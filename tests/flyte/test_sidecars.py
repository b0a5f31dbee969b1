"""The managers by which a pod fetches a secret itself."""

import os
import subprocess
from types import SimpleNamespace

import pytest
from flyteidl2.core.security_pb2 import Secret as Request

from tests.flyte.driver import variables_of
from trimtab import Pod
from trimtab.controllers.flyte.admission import inject_secrets
from trimtab.controllers.flyte.secret_annotations import to_annotations
from trimtab.controllers.flyte.secrets.injection import FOLDER
from trimtab.controllers.flyte.secrets.managers import Delivery, inject
from trimtab.controllers.flyte.secrets.names import Declined
from trimtab.controllers.flyte.settings import FlyteSettings

ARN = "arn:aws:secretsmanager:eu-west-1:123456789012:secret"
URL = "https://ours.vault.azure.net/secrets/Token"
VAULT = "vault.hashicorp.com"
GOOD = {
    "aws": {"group": ARN, "key": "team/Token-a1B2c3"},
    "gcp": {"group": "Token", "group_version": "latest"},
    "azure": {"group": URL, "group_version": "0a1b"},
    "vault": {"group": "secret/data/team", "key": "api-key"},
}


def reader_for(**webhook):
    settings = FlyteSettings(webhook=webhook)
    return SimpleNamespace(settings=lambda _: settings)


def pod_with(managers, *requests, annotations=None, **webhook):
    spec = {"initContainers": [{"name": "init"}], "containers": [{"name": "main"}]}
    delivery = Delivery(spec, annotations or {}, reader_for(**webhook))
    inject([Request(**each) for each in requests], managers.split(), delivery)
    assert not delivery.values
    return delivery


def run_with_stub(container, program, script, folder):
    """Runs its command, and returns the words that the cloud's program was given last."""
    stub = folder / program
    stub.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {folder}/words\n{script}\n')
    stub.chmod(0o755)
    (folder / "token").write_text("federated")
    env = {"PATH": f"{folder}:{os.defpath}", "AZURE_FEDERATED_TOKEN_FILE": str(folder / "token")}
    command = [word.replace(FOLDER, f"{folder}/out") for word in container["command"]]
    subprocess.run(command, env=env, check=True)
    return (folder / "words").read_text().split()


def test_aws_sidecar_is_told_the_arn_and_runs_first():
    spec = pod_with("aws", GOOD["aws"] | {"env_var": "WHERE"}, GOOD["aws"]).spec
    (puller, _), (main,) = spec["initContainers"], spec["containers"]
    file = f"/{ARN}/team/token-a1b2c3"
    told = variables_of(puller)
    assert (told["SECRET_ARN"], told["SECRET_FILENAME"]) == (f"{ARN}:team/Token-a1B2c3", file)
    assert [each["mountPath"] for each in puller["volumeMounts"]] == ["/tmp"]
    assert variables_of(main)["WHERE"] == FOLDER + file


@pytest.mark.parametrize(
    ("group", "project"), [("Token", []), ("projects/p-1/secrets/Token", ["--project=p-1"])]
)
def test_gcloud_writes_a_file_that_anyone_in_the_pod_can_read(group, project, tmp_path):
    puller, _ = pod_with("gcp", {"group": group, "group_version": "2"}).spec["initContainers"]
    script = 'umask 077; for last; do :; done; printf value > "${last#--out-file=}"'
    words = run_with_stub(puller, "gcloud", script, tmp_path)
    file = tmp_path / "out" / group.lower() / "2"
    assert words[:-1] == ["secrets", "versions", "access", "2", "--secret=Token", *project]
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("value", 0o644)


@pytest.mark.parametrize(("version", "file"), [("", "token"), ("0A1b", "token/0a1b")])
def test_az_writes_the_version_that_is_asked_for(version, file, tmp_path):
    request = {"group": f"{URL}/", "group_version": version}
    puller, _ = pod_with("azure", request).spec["initContainers"]
    words = run_with_stub(puller, "az", '[ "$1" = login ] || printf value', tmp_path)
    assert words[:5] == ["keyvault", "secret", "show", "--id", f"{URL}/{version}".rstrip("/")]
    assert (tmp_path / "out" / file).read_text() == "value"


def test_the_sidecars_of_several_clouds_share_one_mount():
    pod = pod_with(
        "aws gcp azure",
        *(GOOD[each] for each in ("aws", "gcp", "azure")),
        gcpSecretManager={"sidecarImage": "ours", "resources": {"limits": {"cpu": "1"}}},
    )
    _, gcp, _, _ = pod.spec["initContainers"]
    assert (gcp["image"], gcp["resources"]) == ("ours", {"limits": {"cpu": "1"}})
    assert len(pod.spec["volumes"]) == len(pod.spec["containers"][0]["volumeMounts"]) == 1


@pytest.mark.parametrize(
    ("version", "configured", "fields"),
    [("", 2, ".Data.data"), ("", "1", ".Data"), ("kv1", 2, ".Data"), ("db", 2, None)],
)
def test_vaults_template_follows_the_engine(version, configured, fields):
    request = GOOD["vault"] | {"group_version": version}
    found = pod_with("vault", request, vaultSecretManager={"kvVersion": configured}).annotations
    templates = [text for name, text in found.items() if "-template-" in name]
    query = f'{{{{ index {fields} "api-key" }}}}'
    whole = '{{- with secret "secret/data/team" -}}' + query + "{{- end -}}"
    assert templates == ([whole] if fields else [])
    assert all(len(name.partition("/")[2]) <= 63 for name in found)


def test_vaults_annotations_give_way_to_the_settings_and_then_to_the_pods():
    config = {"role": "r", "annotations": {f"{VAULT}/agent-pre-populate-only": False, "a": "1"}}
    pod = pod_with("vault", GOOD["vault"], annotations={"a": "2"}, vaultSecretManager=config)
    names = (f"{VAULT}/role", f"{VAULT}/agent-pre-populate-only", "a")
    assert [pod.annotations[name] for name in names] == ["r", "false", "2"]


@pytest.mark.parametrize("text", ["; id", "$(id)", "`id`", '" }}', "\n", "/../x", "?x", " x", "é"])
@pytest.mark.parametrize(
    ("manager", "field"), [(manager, field) for manager in GOOD for field in GOOD[manager]]
)
def test_g10_a_request_holds_only_names(manager, field, text):
    with pytest.raises(Declined, match=f"{manager}: its {field} must be"):
        pod_with(manager, GOOD[manager] | {field: GOOD[manager][field] + text})


@pytest.mark.parametrize(
    ("manager", "change"),
    [
        ("azure", {"group": "https://example.invalid/secrets/a"}),
        ("azure", {"group": "https://ours.vault.azure.net.example.invalid/secrets/a"}),
        ("azure", {"group": "https://ours.vault.azure.net@example.invalid/secrets/a"}),
        ("azure", {"group": "https://theirs.vault.azure.net/secrets/a"}),
        ("azure", {"group": "https://ours.vault.azure.net/secrets/1-Flyte-d-theirs-NM"}),
        ("aws", {"key": "u__org__flyte__domain__d__project__theirs__key__k"}),
        ("gcp", {"group": "u__org__flyte__domain__d__project__theirs__key__k"}),
        ("gcp", {"group_version": "--flags-file"}),
        *((each, {"mount_requirement": "ENV_VAR"}) for each in GOOD),
    ],
)
def test_g10_a_request_reaches_no_other_host_vault_or_project(manager, change):
    ours = {"azureSecretManager": {"vaultURIs": ["https://ours.vault.azure.net/"]}}
    pod_with(manager, GOOD[manager], **ours)
    with pytest.raises(Declined):
        pod_with(manager, GOOD[manager] | change, **ours)


def test_the_webhook_serves_other_pods_and_may_be_asked_twice():
    review = reader_for(secretManagerTypes=["Embedded", "GCP", "Vault"])
    annotations = to_annotations([Request(**GOOD["gcp"]), Request(**GOOD["vault"])])
    pod = Pod(metadata={"annotations": annotations}, spec={"containers": [{"name": "main"}]})
    for _ in range(2):
        pod = inject_secrets(pod, review)
        assert len(pod.spec["initContainers"]) == 1
        assert sum("-template-" in name for name in pod.annotations) == 1
