"""A scheduler that was paused at any point cannot take a slot that another has given away."""

import pytest

from tests.eno import manifests
from tests.eno.stage import SETTINGS
from tests.support.passes import context_on, live_backend
from trimtab import ConfigMap, Conflict
from trimtab.controllers.eno import Composition
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.controllers.eno.synthesis.controller import syntheses
from trimtab.controllers.eno.synthesis.ledger import LEDGER, Slots
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.crd import crd_for
from trimtab.kube.discovery import await_served
from trimtab.testing import eventually


@pytest.fixture(scope="module", autouse=True)
def crd(control_plane):
    control_plane.api.apply(CustomResourceDefinition.kind, crd_for([Composition]), "test")
    await_served(control_plane.api, Composition.kind.resource)


@pytest.fixture
def scheduler(cluster):
    def scheduler():
        backend = live_backend(syntheses, cluster.api, EnoSettings(**SETTINGS))
        ctx = context_on(backend)
        return ctx, Slots(ctx, cluster.namespace)

    return scheduler


def waiting(cluster, name):
    return Composition.from_json(
        eventually(lambda: cluster.create(manifests.composition(name, "s")))
    )


def test_of_two_decisions_from_one_reading_only_the_first_counts(scheduler, cluster):
    chosen = waiting(cluster, "a")
    for _ in ("with no ledger yet", "with the same grant in it"):
        (_, paused), (_, awake) = scheduler(), scheduler()
        awake.grant([], [chosen])
        with pytest.raises(Conflict):
            paused.grant([], [chosen])


def test_a_grant_holds_its_slot_until_its_dispatch_can_no_longer_land(scheduler, cluster):
    chosen = waiting(cluster, "a")
    paused, ledger = scheduler()
    ledger.grant([], [chosen])

    _, ledger = scheduler()
    (holder,) = ledger.holders().values()
    ledger.void(holder)
    assert scheduler()[1].holders() == {}
    with pytest.raises(Conflict):
        paused.set_status(chosen, {"inFlightSynthesis": {"uuid": "late"}})


def test_the_stored_format_is_that_of_the_last_release(cluster, scheduler):
    one, two = waiting(cluster, "one"), waiting(cluster, "two")
    first = f'"{one.key}": "{one.resource_version}"'
    data = {"grants": f"{{{first}}}", "after": ""}
    before = cluster.create(ConfigMap(metadata={"name": LEDGER}, data=data))
    _, slots = scheduler()
    slots.grant(slots.holders().values(), [two])
    assert cluster.get(ConfigMap, LEDGER)["data"] == {
        "grants": f'{{{first}, "{two.key}": "{two.resource_version}"}}',
        "after": before["metadata"]["resourceVersion"],
    }
