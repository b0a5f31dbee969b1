"""Co-pilot's containers. tests/upstream runs the real one."""

from datetime import UTC, datetime

import pytest

from tests.flyte.manifests import container_status, exited, template, variables
from tests.flyte.test_pod_manifest import pod
from trimtab import Pod
from trimtab.controllers.flyte import BadTask, Phase
from trimtab.controllers.flyte.pods.status import pod_report
from trimtab.controllers.flyte.settings.pods import K8s

S3 = {"container": "b", "stow": {"kind": "s3", "config": {"region": "r", "disable_ssl": True}}}
KEYED = {"stow": {"kind": "s3", "config": {"access_key_id": "id", "secret_key": "hush"}}}
FROM_SECRET = {"co-pilot": {"storage-config-secret-name": "store"}}


def task(sides=("inputs", "outputs"), **wishes):
    interface = {side: variables("x") for side in sides}
    return template(container={"data_config": {"enabled": True, **wishes}}, interface=interface)


def mounts(container):
    return {each["name"]: each["mountPath"] for each in container["volumeMounts"]}


def test_the_uploader_starts_first_and_shares_folders_with_the_task():
    spec = pod(task(input_path="/in", format="YAML"), storage=S3)["spec"]
    uploader, downloader = spec["initContainers"]
    assert (uploader["restartPolicy"], spec["terminationGracePeriodSeconds"]) == ("Always", 3600)
    assert mounts(spec["containers"][0]) == mounts(downloader) | mounts(uploader)
    assert mounts(downloader) == {"flyte-inputs": "/in"}
    assert {"--from-remote=s3://b/x/a0/inputs.pb", "--format=YAML"} < set(downloader["args"])
    assert "--to-output-prefix=s3://b/xt/x/a0/1" in uploader["args"]
    assert "--storage.stow.config=disable_ssl=true" in uploader["command"]


@pytest.mark.parametrize(
    ("sides", "names"), [([], []), (["inputs"], ["downloader"]), (["outputs"], ["uploader"])]
)
def test_only_what_the_interface_needs_is_added(sides, names):
    found = pod(task(sides), storage=S3)["spec"]["initContainers"]
    assert [each["name"] for each in found] == [f"flyte-copilot-{each}" for each in names]


def test_credentials_come_from_a_secret_that_the_task_does_not_mount():
    spec = pod(task(), storage=KEYED, k8s=FROM_SECRET)["spec"]
    assert "hush" not in str(spec)
    assert spec["volumes"][-1]["secret"] == {"secretName": "store"}
    everyone = [*spec["initContainers"], *spec["containers"]]
    assert [spec["volumes"][-1]["name"] in mounts(each) for each in everyone] == [True, True, False]


@pytest.mark.parametrize("storage", [KEYED, {}])
def test_without_that_secret_a_store_that_the_spec_cannot_name_is_refused(storage):
    with pytest.raises(BadTask, match="storage-config-secret-name") as refusal:
        pod(task(), storage=storage)
    assert "hush" not in str(refusal.value)


def test_an_override_takes_the_place_of_the_workers_store():
    k8s = {"co-pilot": {"storage-config-override": S3}}
    command = pod(task(), storage=KEYED, k8s=k8s)["spec"]["initContainers"][0]["command"]
    assert "--storage.stow.config=region=r" in command


def test_a_task_has_not_succeeded_while_its_outputs_are_being_uploaded():
    def phase(uploader):
        status = {"containerStatuses": [exited("r1-a0-0", 0)], "initContainerStatuses": [uploader]}
        running = Pod(**pod(task(), storage=S3), status={"phase": "Running", **status})
        return pod_report(running, "r1-a0-0", K8s(), datetime.now(UTC)).phase

    assert phase(container_status("flyte-copilot-uploader", running={})) is Phase.RUNNING
    assert phase(exited("flyte-copilot-uploader", 0)) is Phase.SUCCESS
