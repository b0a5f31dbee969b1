"""A real Vault agent renders the templates in our annotations."""

import json
import shutil
import subprocess

import pytest
import urllib3

from tests.flyte.emulators import needs
from tests.flyte.test_sidecars import VAULT, pod_with
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process
from trimtab.testing import eventually

pytestmark = needs("vault")
TOKEN = "root-of-the-test"


@pytest.fixture
def vault(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    flags = ["-dev", f"-dev-root-token-id={TOKEN}", f"-dev-listen-address={address}"]
    command = [shutil.which("vault"), "server", *flags]
    server = Process("vault", command, tmp_path / "vault.log", {"HOME": str(tmp_path)})
    yield f"http://{address}"
    server.kill()


def write(url, body):
    try:
        reply = urllib3.request("POST", url, json=body, headers={"X-Vault-Token": TOKEN})
    except urllib3.exceptions.HTTPError as error:
        raise AssertionError(error) from None
    return reply.status < 300


def test_the_agent_writes_each_field_to_its_file(vault, tmp_path):
    eventually(lambda: write(f"{vault}/v1/secret/data/team", {"data": {"api-key": "two", "b": ""}}))
    assert write(f"{vault}/v1/sys/mounts/old", {"type": "kv"})
    assert write(f"{vault}/v1/old/team", {"tls.key": "one\n"})
    annotations = pod_with(
        "vault",
        {"group": "secret/data/team", "key": "api-key"},
        {"group": "old/team", "key": "tls.key", "group_version": "kv1"},
    ).annotations
    templates = [
        {
            "contents": text,
            "destination": str(tmp_path / annotations[name.replace("-template-", "-file-")]),
        }
        for name, text in annotations.items()
        if name.startswith(f"{VAULT}/agent-inject-template-")
    ]
    (tmp_path / "token").write_text(TOKEN)
    login = {"type": "token_file", "config": {"token_file_path": str(tmp_path / "token")}}
    config = {"vault": {"address": vault}, "auto_auth": {"method": [login]}, "template": templates}
    (tmp_path / "agent.json").write_text(json.dumps(config | {"exit_after_auth": True}))
    agent = [shutil.which("vault"), "agent", f"-config={tmp_path}/agent.json"]
    subprocess.run(agent, env={"HOME": str(tmp_path)}, check=True, timeout=90)
    assert (tmp_path / "secret/data/team/api-key").read_text() == "two"
    assert (tmp_path / "old/team/tls.key").read_text() == "one\n"
