"""Two spellings of one object are the same, and two meanings never are."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from tests.support.spellings import BY_GO, BY_HAND
from trimtab import Job, Model, canonical, merged, parse_quantity, same_meaning
from trimtab.kinds import (
    Container,
    PersistentVolumeClaimSpec,
    PodSpec,
    PodTemplateSpec,
    Quantity,
    Service,
    Toleration,
)


def test_g11_what_go_writes_back_means_the_same():
    assert same_meaning(BY_HAND, BY_GO, PodTemplateSpec)
    assert same_meaning(Job(spec={"template": BY_HAND}), Job(spec={"template": BY_GO}, status={}))
    added = {"spec": {"ports": [{"port": 80, "targetPort": 0, "protocol": "TCP"}]}}
    added |= {"metadata": {"creationTimestamp": None}, "status": {"loadBalancer": {}}}
    assert same_meaning({"spec": {"ports": [{"port": 80}]}}, added, Service)


@pytest.mark.parametrize(
    ("part", "fields"),
    [
        (Container, {"securityContext": {"allowPrivilegeEscalation": False}}),
        (Container, {"securityContext": {}}),
        (Container, {"args": [""]}),
        (PodSpec, {"automountServiceAccountToken": False}),
        (PodSpec, {"terminationGracePeriodSeconds": 0}),
        (PodSpec, {"nodeSelector": {"pool": ""}}),
        (PodSpec, {"ofANewerKubernetes": False}),
        (PersistentVolumeClaimSpec, {"storageClassName": ""}),
        (Toleration, {"tolerationSeconds": 0}),
    ],
)
def test_g11_a_zero_that_has_a_meaning_is_a_change(part, fields):
    assert not same_meaning(fields, {}, part)


def test_only_a_quantity_is_compared_by_its_amount():
    one, other = (
        {"env": [{"name": "requests", "value": text}], "ports": [{"name": text}]}
        for text in ("1", "1000m")
    )
    assert not same_meaning(one, other, Container)
    assert not same_meaning({"targetPort": 80}, {"targetPort": "80"})


class Tuning(Model):
    level: int = 3


class Settings(Model):
    replicas: int = 1
    debug: bool = False
    pinned: bool | None = None
    note: str | None = None
    size: Quantity | None = None
    tuning: Tuning = Field(default_factory=Tuning)
    backup: Tuning | None = None


def test_in_a_model_absent_means_the_default():
    spelt_out = Settings(replicas=1, debug=False, note="", tuning=Tuning(level=3), size="1024Mi")
    assert same_meaning(spelt_out, Settings(size="1Gi"))
    for change in ({"replicas": 0}, {"pinned": False}, {"backup": {}}, {"size": 0}):
        assert not same_meaning(Settings(**change), Settings())


AMOUNTS = st.builds(
    "{}{}".format,
    st.sampled_from([0, 0.5, 1, 2, 500, 1000, 1024]),
    st.sampled_from(["", "m", "k", "Ki", "Mi", "e3"]),
)


@given(AMOUNTS, AMOUNTS)
def test_quantities_are_the_same_exactly_when_their_amounts_are(one, other):
    first, second = ({"resources": {"limits": {"cpu": each}}} for each in (one, other))
    assert same_meaning(first, second, Container) == (parse_quantity(one) == parse_quantity(other))
    assert canonical(canonical(first, Container), Container) == canonical(first, Container)


@pytest.mark.parametrize("wrong", [[], "text", 7, {"containers": {"a": 1}}, {"containers": [None]}])
def test_a_value_of_the_wrong_type_is_compared_as_it_is(wrong):
    broken = merged(BY_HAND, {"spec": None}) | {"spec": wrong}
    assert same_meaning(broken, broken, PodTemplateSpec)
    assert not same_meaning(broken, BY_HAND, PodTemplateSpec)
