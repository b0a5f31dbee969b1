"""Visits to a manifest that has a misspelt field, against a real API server."""

import pytest

from tests.eno import manifests
from tests.eno.test_ledger import SETTINGS, crd, syntheses, waiting  # noqa: F401
from tests.support.passes import context_on, live_backend
from trimtab import ConfigMap
from trimtab.controllers.eno.models import ResourceState
from trimtab.controllers.eno.resources.entries import Entry
from trimtab.controllers.eno.resources.sync import sync_resource
from trimtab.controllers.eno.settings import EnoSettings

pytestmark = pytest.mark.slow


def visited(cluster, kind, state, **annotations):
    item = manifests.item(
        "v1", kind, "a", cluster.namespace, manifests.notes(**annotations), dtaa={}
    )
    backend = live_backend(syntheses, cluster.api, EnoSettings(**SETTINGS))
    ctx = context_on(backend)
    return sync_resource(
        Entry("", item, False, state), waiting(cluster, "main"), ctx, deleting=False
    )


@pytest.mark.parametrize("replace", ["true", "false"])
@pytest.mark.parametrize("kind", ["ConfigMap", "Secret"])
def test_g11_a_typo_in_a_manifest_is_named_in_its_state(cluster, kind, replace):
    outcome = visited(cluster, kind, ResourceState(), replace=replace)
    assert outcome.failed and 'unknown field "dtaa"' in outcome.state.reconciliation_error


def test_g11_what_runs_with_a_typo_still_becomes_ready(cluster):
    running = cluster.create(ConfigMap(metadata={"name": "a"}))
    outcome = visited(cluster, "ConfigMap", ResourceState(reconciled=True), replace="true")
    assert outcome.state.ready and not outcome.failed
    assert cluster.get(ConfigMap, "a") == running
    assert "dtaa" in cluster.events("UnknownField")[0]["note"]
