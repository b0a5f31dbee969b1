"""Names and hashes that must come out as they do in Flyte's own executor."""

import pytest
from flyteidl2.core.literals_pb2 import LiteralMap
from hypothesis import given
from hypothesis import strategies as st

from tests.flyte.manifests import literals, template, variables
from trimtab import is_label_value
from trimtab.controllers.flyte.cache_keys import (
    _binary_notation,
    cache_key,
    hash_of_id,
    hash_of_inputs,
)
from trimtab.controllers.flyte.encoding import from_base32, label_value, shortened, to_base32

NO_INPUTS = "GKw-c0PwFokMUQ6T-TUmEWnZ4_VlQ2Qpgw-vCTT0-OQ"
ONE_AND_TWO = "GQid5LjHbakcW68DS3P2jp80QLbiF0olFHF2hTh5bg8"
OF_THE_ID = "0Lit9b/o2Ig6sVXOWiiS/yTPQbI6d0FAL+ZdhsAETDM="


def test_inputs_hash_to_upstreams_values():
    assert hash_of_inputs(literals(**{"1": 1, "2": 2})) == ONE_AND_TWO
    assert hash_of_inputs(LiteralMap()) == NO_INPUTS


@pytest.mark.parametrize("version", ["", "v1", "v2"])
def test_an_id_hashes_to_upstreams_value_whatever_its_version(version):
    assert hash_of_id(template(id={"version": version}).id) == OF_THE_ID


def test_a_key_joins_the_id_the_interface_the_inputs_and_the_version():
    task = template(metadata={"cache_ignore_input_vars": ["3"]})
    key = cache_key(task, literals(**{"1": 1, "2": 2, "3": 3}), "v7")
    assert key == f"{OF_THE_ID}-{NO_INPUTS[:8]}-{NO_INPUTS[:8]}-{ONE_AND_TWO}-v7"
    sides = [template(interface={side: variables("x")}) for side in ("inputs", "outputs")]
    assert len({cache_key(each, LiteralMap(), "") for each in [template(), *sides]}) == 3


def test_a_literal_with_a_hash_is_known_by_that_alone_at_any_depth():
    def nested(uri, hash):
        blob = {"scalar": {"blob": {"uri": uri}}, "hash": hash}
        return hash_of_inputs(
            literals(x={"map": {"literals": {"k": {"collection": {"literals": [blob]}}}}})
        )

    assert nested("here", "abc") == nested("there", "abc") != nested("here", "def")


@pytest.mark.parametrize(
    ("number", "text"), [(0, "+0:"), (1, "+0:1"), (1.5, "+1:011"), (-0.25, "--2:1")]
)
def test_numbers_are_written_in_objecthashs_notation(number, text):
    assert _binary_notation(number) == text


def test_a_long_name_is_shortened_to_upstreams():
    assert shortened("a" * 50 + "-0", 41) == "fcwjxicq"
    assert shortened("a" * 41, 41) == "a" * 41


@given(st.binary())
def test_base32_goes_there_and_back(data):
    assert from_base32(to_base32(data)) == data


@given(st.text(max_size=100))
def test_any_text_becomes_a_label_value(text):
    assert is_label_value(label_value(text))
