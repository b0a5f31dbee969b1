"""`install` and `plan` over a CRD that is already there, with a real API server and kubectl."""

import base64
import json
import os
import runpy
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from tests.plan.support import plan_of, reader, run_plan
from tests.unit.test_crd_schemas import NARROWED
from trimtab import ApiError, Controller, Key, Secret, merged
from trimtab.admission.certificates import new_authority
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install import apply, install, manifests
from trimtab.install.crds.ownership import is_ours
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import PAGE_SIZE, Api
from trimtab.kube.kinds import Kind
from trimtab.kube.transport import Transport
from trimtab.testing import Harness

CRD = CustomResourceDefinition.kind
SOURCE = """
from typing import Annotated
from trimtab import *

class Early(Resource, group="{group}", version="v1"):
    spec: JSON
    {early}

class Spec(Model):
    {fields}

class Store(Resource, group="{group}", {options}):
    spec: Spec

stores = Controller("store", Early, defines=[Early, Store])
stores.reconcile(lambda early, ctx: None)
"""
SIZE = "size: int | None = None"
REPLICAS = "replicas: int | None = None"


class Site:
    """A user's project, in an API group of its own."""

    def __init__(self, plane, cluster, folder):
        self.plane, self.cluster, self.api, self.folder = plane, cluster, cluster.api, folder
        self.kind = Kind(f"{cluster.namespace}.example", "v1", "Store", "stores")
        self.name = self.kind.resource

    def write(self, *fields, options='version="v1"', early=""):
        file = self.folder / f"stores_{os.urandom(4).hex()}.py"
        text = {"fields": "\n    ".join(fields), "options": options, "early": early}
        file.write_text(SOURCE.format(group=self.kind.group, **text))
        return str(file)

    def setup(self, *fields, **changes):
        return Setup.load(Options(load=[self.write(*fields, **changes)]))

    def install(self, *fields, allow=(), api=None, **changes):
        setup = self.setup(*fields, **changes)
        lines = install(api or self.api, setup, crds_only=True, allow_data_loss=allow)
        return [each.partition(self.name)[2] for each in lines if self.name in each]

    def manifest(self, *fields):
        crds = manifests(self.setup(*fields), crds_only=True)
        return next(each.to_json() for each in crds if each.name == self.name)

    def upstreams(self):
        return self.manifest("theirs: int") | {"metadata": {"name": self.name}}

    def live(self):
        return self.api.get(CRD, Key("", self.name))

    def create(self, name, **spec):
        head = {"apiVersion": self.kind.api_version, "kind": "Store"}
        return self.cluster.create(head | {"metadata": {"name": name}, "spec": spec})

    def kubectl(self, *words, body=None, editor=""):
        subprocess.run(
            [self.plane.kubectl, *words, *(["-f", "-", "--validate=false"] if body else [])],
            env=os.environ | {"KUBECONFIG": str(self.plane.kubeconfig), "KUBE_EDITOR": editor},
            input=json.dumps(body).encode(),
            check=True,
        )

    def patch(self):
        operations = [
            {"op": "add", "path": "/spec/versions/0/deprecated", "value": True},
            {"op": "add", "path": "/spec/names/categories", "value": ["byhand"]},
        ]
        self.kubectl("patch", "crd", self.name, "--type=json", "-p", json.dumps(operations))

    def install_as_released(self):
        crd = self.manifest(SIZE)
        self.api.create(CRD, crd, "trimtab")
        self.api.apply(CRD, crd, "trimtab")

    def assert_updated(self):
        assert self.install(SIZE, REPLICAS) == [" applied"]
        wanted = self.manifest(SIZE, REPLICAS)["spec"]
        assert self.live()["spec"] == wanted | {"conversion": {"strategy": "None"}}


@pytest.fixture
def site(control_plane, cluster, tmp_path):
    site = Site(control_plane, cluster, tmp_path)
    yield site
    for name in (site.name, f"earlies.{site.kind.group}"):
        if site.api.get(CRD, Key("", name)):
            site.api.delete(CRD, Key("", name))


APPLY, SERVER_SIDE = ["apply"], ["apply", "--server-side", "--force-conflicts"]
slow = partial(pytest.param, marks=pytest.mark.slow)
ORIGINS = {
    "install": lambda site: site.install(SIZE),
    "released": Site.install_as_released,
    "apply": lambda site: site.kubectl(*APPLY, body=site.manifest(SIZE)),
    "server-side": lambda site: site.kubectl(*SERVER_SIDE, body=site.manifest(SIZE)),
}
FROM_EACH_ORIGIN = pytest.mark.parametrize(
    "origin", ["released", *map(slow, ["install", "apply", "server-side"])]
)


@FROM_EACH_ORIGIN
def test_our_crd_stays_ours_whatever_is_done_to_it_by_hand(site, origin):
    ORIGINS[origin](site)
    assert is_ours(site.live())
    site.patch()
    site.assert_updated()
    for words in (
        ["label", "crd", site.name, "app.kubernetes.io/managed-by-"],
        ["label", "crd", site.name, "app.kubernetes.io/managed-by=me", "--overwrite"],
        ["annotate", "crd", site.name, "trimtab/installed-by-", "team=storage"],
    ):
        site.kubectl(*words)
        site.assert_updated()
    site.kubectl("edit", "crd", site.name, editor="sed -i s/type:.integer/type:\\ number/")
    assert '"number"' in json.dumps(site.live())
    site.assert_updated()
    assert site.live()["metadata"]["annotations"]["team"] == "storage"


@FROM_EACH_ORIGIN
@pytest.mark.parametrize("how", [APPLY, slow(SERVER_SIDE), slow(["replace"])], ids="-".join)
def test_another_crd_over_ours_is_kept_even_once_patched_until_ours_is_applied(site, origin, how):
    ORIGINS[origin](site)
    if origin == "server-side":
        site.assert_updated()
    site.kubectl(*how, body=site.upstreams())
    for _ in range(2):
        theirs = site.live()["spec"]
        assert site.install(SIZE) == [" kept: someone else installed it"]
        assert site.live()["spec"] == theirs
        site.patch()
    site.kubectl(*SERVER_SIDE, body=site.manifest(SIZE))
    site.assert_updated()
    site.patch()
    site.assert_updated()


def test_a_loss_is_refused_before_anything_is_applied_unless_it_is_allowed(site, proxy):
    site.install(SIZE, "unused: str | None = None")
    for number in range(PAGE_SIZE):
        site.create(f"empty-{number}")
    site.create("last", size=31337)
    assert site.install(SIZE) == [" applied"]

    api = Api(Transport(str(proxy.kubeconfig)))
    renamed = site.setup(REPLICAS, early="more: int = 1")
    with pytest.raises(ConfigError) as refusal:
        list(install(api, renamed, allow_data_loss=["others.example"]))
    loss = f"spec.size would be dropped: {site.cluster.namespace}/last"
    assert f"{site.name}: {loss}\n" in str(refusal.value)
    assert "31337" not in str(refusal.value)
    assert {each.method for each in proxy.requests} == {"GET"}
    assert site.install(REPLICAS, allow=[site.name]) == [" applied", f", as allowed: {loss}"]


@pytest.mark.slow
def test_the_api_server_drops_or_refuses_just_the_values_that_we_say_it_would(site):
    fields = {f"f{number}": case for number, case in enumerate(NARROWED.values())}
    crd = site.manifest(SIZE)
    properties = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
    properties["spec"]["properties"] = {name: case[1] for name, case in fields.items()}
    site.cluster.create(crd)

    def survives(name, value):
        with suppress(ApiError):
            return site.create(os.urandom(4).hex(), **{name: value})["spec"] == {name: value}
        return False

    for name, (_, _, fine, harmed, _) in fields.items():
        assert (survives(name, fine), survives(name, harmed)) == (True, False), fields[name]


def test_what_an_earlier_test_left_does_not_hold_up_a_harness(site):
    site.install(SIZE)
    site.create("left", size=1)
    module = runpy.run_path(site.write(REPLICAS))
    Harness(site.cluster, next(e for e in module.values() if isinstance(e, Controller)))
    assert "replicas" in json.dumps(site.live()["spec"])


def test_objects_are_listed_only_for_a_narrowing_and_must_then_be_readable(site, proxy):
    api = Api(Transport(str(proxy.kubeconfig)))
    site.install(SIZE)
    proxy.fault = lambda request: 403 if "/v1/stores" in request.path else None
    assert site.install(SIZE, api=api) == [" applied"]
    assert not proxy.writes()
    ruled = 'size: Annotated[int, Rule("self > 0", "too few")] | None = None'
    assert site.install(ruled, REPLICAS, api=api) == [
        " applied",
        " has new rules that were not tried on stored objects: spec.size",
    ]
    with pytest.raises(ConfigError, match=r"could not be listed \(HTTP 403\)"):
        site.install(SIZE, api=api)


def test_what_the_api_server_would_refuse_changes_no_other_crd(site):
    site.install(SIZE)
    for error, message, field, options in (
        (ConfigError, "scope cannot change", SIZE, 'version="v1", namespaced=False'),
        (ConfigError, "v1 would be removed.*trimtab migrate", SIZE, 'version="v2"'),
        (ApiError, "compilation failed", 'size: Annotated[int, Rule("(", "")]', 'version="v1"'),
    ):
        with pytest.raises(error, match=message):
            site.install(field, options=options, early="more: int = 1", allow=[site.name])
    assert site.api.get(CRD, Key("", f"earlies.{site.kind.group}"))["metadata"]["generation"] == 1


def test_a_conversion_gets_the_known_authority_and_then_keeps_the_servers(site, monkeypatch):
    authorities = (new_authority(name, datetime.now(UTC), timedelta(days=1)) for name in "ab")
    known, injected = (base64.b64encode(each.certificate_pem).decode() for each in authorities)
    setup = site.setup(SIZE)
    setup = Setup(
        setup.config.model_copy(update={"namespace": site.cluster.namespace}), setup.controllers
    )
    site.cluster.create(
        Secret(metadata={"name": setup.config.webhook.secret}, data={"ca.crt": known})
    )

    def converting(**client):
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
        return {"spec": {"conversion": {"strategy": "Webhook", "webhook": webhook}}}

    def bundle_after_installing(*fields):
        service = {"namespace": site.cluster.namespace, "name": "absent"}
        crd = merged(site.manifest(*fields), converting(service=service))
        monkeypatch.setattr(
            apply, "manifests", lambda *_, **__: [CustomResourceDefinition.from_json(crd)]
        )
        (line,) = install(site.api, setup, crds_only=True)
        assert line.endswith(" applied")
        return site.live()["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"]

    assert bundle_after_installing(SIZE) == known
    site.api.patch(CRD, Key("", site.name), converting(caBundle=injected), manager="another")
    assert bundle_after_installing(SIZE, REPLICAS) == injected


@pytest.mark.slow
def test_the_commands_refuse_alike_and_plan_reports_a_crd_that_is_kept(site):
    site.install(SIZE)
    site.create("a", size=3)
    account = reader(site.plane, site.cluster, site.folder)
    load, allow = ("--load", site.write(REPLICAS)), ("--allow-data-loss", site.name)
    loss = f"spec.size would be dropped: {site.cluster.namespace}/a"

    refused = run_plan(account, *load)
    assert (refused.returncode, f"  {site.name}: {loss}\n" in refused.stdout) == (2, True)
    allowed = plan_of(account, *load, *allow)
    (update,) = allowed["crd_updates"]
    assert (allowed["status"], update["outcome"], update["field"]) == (0, "allowed", "spec.size")

    command = [sys.executable, "-m", "trimtab", "install", "--crds-only", *load]
    command += ["--kubeconfig", site.plane.kubeconfig]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, loss in result.stderr) == (2, "", True)
    assert loss in subprocess.check_output([*command, *allow], text=True)

    site.kubectl(*APPLY, body=site.upstreams())
    assert [each["outcome"] for each in plan_of(account, *load)["crd_updates"]] == ["kept"]
