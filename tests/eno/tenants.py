"""What a tenant with a real token can get from Eno, and what a failing one can take from others."""

import json
from contextlib import contextmanager

import pytest

from tests.eno import manifests
from tests.eno.driver import HOME, Driver, until
from tests.eno.manifests import composition, item, prints, python, ref, running, variation
from tests.support.tenants import grant, tenant, without_admission
from trimtab import ApiError, ConfigMap, Namespace, Secret
from trimtab.controllers.eno import Composition, ResourceSlice, Symphony, Synthesizer
from trimtab.testing import Cluster

slow = pytest.mark.slow
ADMISSION = "admissionregistration.k8s.io/v1"


def binding(namespace):
    return [{"key": "in", "resource": {"name": "login", "namespace": namespace}}]


def offer_a_copier(eno):
    """An administrator's Synthesizer, which copies a Secret's data into the namespace."""
    out = eno.config_map("out")
    script = python(f"items = [{out} | {{'data': given['items'][0]['data']}}]")
    eno.create(manifests.synthesizer(eno.namespace, script, refs=[ref("in", "Secret")]))


def refusal(action, *arguments):
    with pytest.raises(ApiError) as refused:
        action(*arguments)
    assert refused.value.status == 403
    return str(refused.value)


@contextmanager
def status_refused(eno, expression):
    """By an admission policy, for this namespace's Compositions where `expression` holds."""
    rule = {"apiGroups": [Composition.kind.group], "apiVersions": ["v1"], "operations": ["UPDATE"]}
    match = {
        "resourceRules": [rule | {"resources": ["compositions/status"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": eno.namespace}},
    }
    policy = {"matchConstraints": match, "validations": [{"expression": f"!({expression})"}]}
    bound = {"policyName": eno.namespace, "validationActions": ["Deny"]}
    eno.create(
        item(ADMISSION, "ValidatingAdmissionPolicy", eno.namespace, spec=policy),
        item(ADMISSION, "ValidatingAdmissionPolicyBinding", eno.namespace, spec=bound),
        composition("probe", "absent"),
    )

    def is_refused():
        status = {"status": {"inFlightSynthesis": {"canceled": "2030-01-01T00:00:00Z"}}}
        options = {"query": {"dryRun": "All"}, "content_type": "application/merge-patch+json"}
        path = Composition.kind.path(eno.namespace, "probe", "status")
        try:
            eno.cluster.api.request("PATCH", path, status, **options)
        except ApiError as error:
            return error.status == 422

    until(is_refused)
    yield
    path = f"/apis/{ADMISSION}/validatingadmissionpolicybindings/{eno.namespace}"
    eno.cluster.api.request("DELETE", path)


class Tenants:
    @pytest.fixture
    def user(self, eno, plane):
        return tenant(plane, eno.namespace, Composition, Symphony)

    @pytest.fixture
    def vault(self, plane):
        vault = Cluster.in_new_namespace(plane.api)
        vault.create(item("v1", "Secret", "login", stringData={"password": "secret"}))
        return vault.namespace

    def test_g10_an_author_binds_only_what_they_may_read(self, eno, plane, user, vault):
        offer_a_copier(eno)
        alone = composition("main", eno.namespace, bindings=binding(vault))
        together = manifests.symphony("s", variation(eno.namespace), bindings=binding(vault))
        for each in (alone, together):
            assert f"tenant may not get Secret {vault}/login" in refusal(user.create, each)

        grant(plane, user.account, vault, Secret, "get", names=["login"])
        user.create(together)
        assert until(lambda: eno.data("out")) == {"password": "c2VjcmV0"}
        user.patch(Symphony, "s", {"spec": {"bindings": binding(vault) * 2}})
        assert not eno.cluster.events("AwaitingApproval")

    def test_g10_nor_more_through_a_synthesizer_that_comes_later(self, eno, user, vault):
        user.create(composition("main", eno.namespace, bindings=binding(vault)))
        user.create(manifests.symphony("s", variation(eno.namespace), bindings=binding(vault)))
        offer_a_copier(eno)
        until(
            lambda: len({e["regarding"]["name"] for e in eno.cluster.events("InputForbidden")}) == 2
        )
        eno.settle()
        for name in eno.cluster.names(Composition):
            assert not Driver(eno, name).reaches("MissingInputs").get("inputRevisions")

        # Without its input, an optional one would be synthesized, and the executor would read it.
        eno.edit_synthesizer(refs=[ref("in", "Secret", optional=True)])
        Driver(eno, "main").reaches("Synthesizing", f"may not get Secret {vault}/login")
        assert not (eno.pods() or eno.has("out"))

    def test_g10_unchecked_it_waits_and_borrows_from_no_symphony(self, eno, user, vault):
        offer_a_copier(eno)
        (theirs,) = eno.create(manifests.symphony("s", variation("absent")))
        owner = {"apiVersion": theirs["apiVersion"], "kind": "Symphony", "name": "s"}
        owner |= {"uid": theirs["metadata"]["uid"], "controller": True}
        main = composition("main", eno.namespace, bindings=binding(vault))
        needy = composition("needy", "absent", dependsOn=[{"name": "base", "namespace": HOME}])
        assert "may not update Composition synthesis/base" in refusal(user.create, needy)
        until(lambda: eno.cluster.get(Symphony, "s")["status"])
        with without_admission(eno.fleet, user, needy):
            user.create(needy)
            user.create(main)
        Driver(eno, "main").reaches("AwaitingApproval", "trimtab approve composition/main")

        with eno.paused("eno-symphonies"):  # Or it would delete the stranger at once.
            user.patch(Composition, "main", {"metadata": {"ownerReferences": [owner]}})
            eno.fleet.await_idle("eno-inputs")
            assert not Driver(eno, "main").status.get("inputRevisions")
        assert not (eno.pods() or eno.has("out"))

        eno.home.create(composition("base", "absent"))
        until(lambda: eno.home.get(Composition, "base")["metadata"]["finalizers"])
        eno.home.delete(Composition, "base")
        until(lambda: not eno.home.exists(Composition, "base"))

    def test_g10_variables_and_output_elsewhere_take_the_synthesizers_leave(self, eno, user):
        eno.synthesizer()
        hostile = composition("main", eno.namespace, synthesisEnv=[{"name": "BASH_ENV"}])
        assert "may not set BASH_ENV" in refusal(user.create, hostile)

        opened = {"metadata": {"annotations": {"trimtab/synthesis-env": "OTHER, SCRIPT"}}}
        eno.cluster.patch(Synthesizer, eno.namespace, opened)
        wide = item("v1", "Namespace", f"{eno.namespace}-new", eno.namespace)
        user.create(composition("main", eno.namespace, synthesisEnv=running(prints(wide))))
        Driver(eno, "main").reaches("Synthesizing", "is not an object of the namespace")
        assert not eno.cluster.exists(Namespace, f"{eno.namespace}-new")
        within = running(prints(eno.config_map("out")))
        user.patch(Composition, "main", {"spec": {"synthesisEnv": within}})
        until(lambda: eno.has("out"))

    def test_g10_an_edited_slice_is_neither_applied_nor_believed(self, eno, plane, vault):
        main = eno.compose(eno.config_map("out"))
        first, name = main.ready(), main.slices[0]["metadata"]["name"]
        wanted = manifests.config_map("planted", vault), item("v1", "Secret", "login", vault)
        forged = {"spec": {"resources": [{"manifest": json.dumps(each)} for each in wanted]}}
        tenant(plane, eno.namespace, ResourceSlice).patch(ResourceSlice, name, forged)
        main.ready(after=first)
        there = Cluster(plane.api, vault)
        assert there.exists(Secret, "login")
        assert not there.exists(ConfigMap, "planted")


class Starvation:
    @slow
    @pytest.mark.parametrize(
        "refused",
        [
            "has(object.status.inFlightSynthesis)",
            "object.status.?inFlightSynthesis.?canceled.hasValue()",
        ],
    )
    def test_g6_compositions_whose_status_is_refused_starve_no_other(self, eno_with, refused):
        stuck, other = (eno_with(concurrency_limit=2, pod_timeout="8s") for _ in range(2))
        stuck.synthesizer()
        with status_refused(stuck, refused):
            for number in range(2):
                stuck.start("sleep 3600", f"stuck-{number}")
            until(lambda: len(stuck.cluster.events("NotDispatched") or stuck.pods()) >= 2)
            other.synthesizer()
            # The stuck ones would be first in line again: a first synthesis is the most urgent.
            main = other.compose(other.config_map("out"))
            main.ready()
            main.output(other.config_map("again"))
