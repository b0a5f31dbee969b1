"""`Controller.authorize`, with real tokens, on real roles under the generated RBAC."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
import urllib3

from tests.sdk import copier
from tests.sdk.copier import Copy
from tests.support.tenants import grant, tenant, without_admission
from trimtab import ApiError, ConfigMap, merged, relayed
from trimtab.admission.registration import configurations, inject
from trimtab.config.setup import Setup
from trimtab.engine.approval.signatures import Signature, Signer
from trimtab.kube.builtin import MutatingWebhookConfiguration
from trimtab.spec.annotations import APPROVAL_ANNOTATION
from trimtab.testing import Cluster, Fleet, eventually

SIGNING = "copies-copier-mutating"


def copy(name, source):
    return Copy(metadata={"name": name}, spec={"source": source}).to_json()


@pytest.fixture(scope="module")
def site(control_plane, tmp_path_factory):
    home, allowed, private = (Cluster.in_new_namespace(control_plane.api) for _ in range(3))
    for each in (allowed, private):
        each.create(ConfigMap(metadata={"name": "source"}, data={"from": each.namespace}))
    config = {
        "installation": "copies",
        "webhook": {"secret": "copies-certificate"},
        "controllers": {"copier": {"namespaces": [home.namespace]}},
    }
    folder = tmp_path_factory.mktemp("copies")
    with Fleet(control_plane, folder, load=[copier.__file__], config=config) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("webhook")
        user = tenant(control_plane, home.namespace, Copy)
        grant(control_plane, user.account, allowed.namespace, ConfigMap, "get")
        site = SimpleNamespace(fleet=fleet, admin=home, user=user, folder=folder)
        site.allowed, site.private = allowed.namespace, private.namespace
        with unchecked(site):
            user.create(copy("begun", site.private))
            status = {"source": site.private, "author": "an earlier operator"}
            home.patch(Copy, "begun", {"status": status}, "status")
            user.create(copy("pending", site.private))
        fleet.start("watch", "worker")
        fleet.await_serving()
        yield site


def unchecked(site):
    return without_admission(site.fleet, site.user, copy("refused", site.private))


def trimtab(site, *words):
    options = ["--load", copier.__file__, "--config", site.folder / "config.yaml"]
    command = [sys.executable, "-m", "trimtab", *words, *options]
    return subprocess.run(command, env=site.fleet.roles.env, capture_output=True, text=True)


def copied(site, name):
    return site.admin.get(ConfigMap, name)["data"]["from"]


def await_waiting(site, name):
    events = site.admin.events
    return eventually(
        lambda: [e for e in events("AwaitingApproval") if e["regarding"]["name"] == name]
    )[0]


def test_g10_at_a_takeover_what_had_begun_goes_on_and_the_rest_waits_for_one_command(site):
    assert eventually(lambda: copied(site, "begun")) == site.private
    assert "trimtab approve copy/pending" in await_waiting(site, "pending")["note"]
    plan = trimtab(site, "plan", "-o", "json")
    unserved = json.loads(plan.stdout)["unserved"]
    assert (plan.returncode, [each["reconciling"]["name"] for each in unserved]) == (2, ["pending"])

    site.user.patch(Copy, "pending", {"spec": {"note": "an edit of another field signs nothing"}})
    site.admin.patch(Copy, "pending", {"metadata": {"labels": {"not": "even-an-administrators"}}})
    listed = trimtab(site, "approve", "--all", "--dry-run").stdout
    assert listed == f"Copy {site.user.namespace}/pending: reads {site.private}\n"
    refused = trimtab(site, "approve", "--all", "--yes", "--kubeconfig", site.user.kubeconfig)
    assert (refused.returncode, "forbidden" in refused.stderr) == (2, True)
    assert not site.admin.exists(ConfigMap, "pending")

    assert trimtab(site, "approve", "--all", "--yes").stdout.endswith("1 approved\n")
    assert eventually(lambda: copied(site, "pending")) == site.private


def test_g10_an_author_gets_only_what_they_may_read(site):
    with pytest.raises(ApiError, match=f"tenant may not read {site.private}"):
        site.user.create(copy("mine", site.private))
    stored = site.user.create(copy("mine", site.allowed))
    assert "tenant" not in json.dumps(stored["metadata"]["annotations"])
    assert eventually(lambda: site.admin.get(Copy, "mine")["status"]["author"]).endswith(":tenant")
    with pytest.raises(ApiError, match="may not read"):
        site.user.patch(Copy, "mine", {"spec": {"source": site.private}})

    stripped = site.user.patch(Copy, "mine", {"metadata": {"annotations": None}})
    assert stripped["metadata"]["annotations"] == stored["metadata"]["annotations"]
    generated = merged(copy(None, site.allowed), {"metadata": {"name": None, "generateName": "g-"}})
    name = site.user.create(generated)["metadata"]["name"]
    assert eventually(lambda: copied(site, name)) == site.allowed


def test_g10_without_admission_no_edit_or_borrowed_signature_gets_through(site):
    theirs = site.admin.create(copy("theirs", site.private))["metadata"]["annotations"]
    site.user.create(copy("edited", site.allowed))
    eventually(lambda: site.admin.get(Copy, "edited")["status"])
    with unchecked(site):
        site.user.create(
            merged(copy("borrowed", site.private), {"metadata": {"annotations": theirs}})
        )
        as_if_begun = {"metadata": {"annotations": None}, "spec": {"source": site.private}}
        site.user.patch(Copy, "edited", as_if_begun)
        await_waiting(site, "borrowed")
        await_waiting(site, "edited")
    assert not site.admin.exists(ConfigMap, "borrowed")
    assert copied(site, "edited") == site.allowed


def test_g10_a_controller_is_not_the_author_of_what_it_relays(site):
    site.admin.create(relayed(copy("relayed", site.private)))
    await_waiting(site, "relayed")


def test_g10_a_made_up_request_is_not_signed_and_no_refusal_shows_the_token(site):
    (hook,) = site.admin.get(MutatingWebhookConfiguration, SIGNING)["webhooks"]
    real = hook["clientConfig"]["url"]
    public, _, token = real.rpartition(".")
    admin = {"username": "admin", "groups": ["system:masters"]}
    request = {"uid": "1", "operation": "CREATE", "userInfo": admin, "namespace": "any"}
    review = {"request": request | {"object": copy("forged", site.private)}}
    with urllib3.PoolManager(cert_reqs="CERT_NONE") as pool, pytest.warns(Warning, match="HTTPS"):
        urls = real, public, f"{public}.{'0' * len(token)}"
        assert [pool.request("POST", url, json=review).status for url in urls] == [200, 404, 404]

    site.fleet.processes("webhook")[0].kill()
    with pytest.raises(ApiError, match="failed calling webhook") as refusal:
        site.user.create(copy("unseen", site.allowed))
    assert token not in str(refusal.value)
    site.fleet.start("webhook")
    assert token not in site.fleet.log("webhook")


def test_applying_the_manifests_again_keeps_the_token(site):
    config = site.fleet.setup.config
    hosted = {"installation": "hosted", "webhook": config.webhook.model_copy(update={"url": ""})}
    setup = Setup(config.model_copy(update=hosted), site.fleet.setup.controllers)
    api, nowhere = site.admin.api, {"matchLabels": {"no": "namespace"}}

    def apply():
        for each in configurations(setup):
            each.to_json()["webhooks"][0]["namespaceSelector"] = nowhere
            yield api.apply(each.kind, each.to_json(), "argo")["webhooks"][0]["clientConfig"]

    signing, _ = apply()
    assert "path" not in signing["service"]
    inject(api, setup, b"", overwrite=False)
    signing, _ = apply()
    assert signing["service"]["path"].startswith("/copier/sign-")
    for each in configurations(setup):
        api.delete(each.kind, each.key)


def test_a_signature_fits_one_object_with_one_content_under_one_key():
    signer, born = Signer(b"k" * 32), "2030-01-01T00:00:00Z"
    metadata = {"namespace": "a", "name": "x", "creationTimestamp": born}
    obj = Copy(metadata=metadata, spec={})
    signature = Signature({"username": "u"}, obj.created_at.timestamp())
    metadata["annotations"] = {APPROVAL_ANNOTATION: signer.sign(obj, ["f"], signature)}

    def verified(fields=("f",), signer=signer, **changes):
        return signer.verify(Copy(metadata=metadata | changes, spec={}), list(fields))

    assert verified() == signature
    assert verified(["g"]) is None
    assert verified(signer=Signer(b"o" * 32)) is None
    assert verified(name="y") is verified(namespace="b") is None
    assert verified(creationTimestamp="2030-01-01T01:00:00Z") is None
    for rubbish in ("", "true", "é", "A" * 100):
        assert verified(annotations={APPROVAL_ANNOTATION: rubbish}) is None
