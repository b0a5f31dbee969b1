from pathlib import Path

import pytest

from tests.sdk.surface import surface, undocumented

PINNED = Path(__file__).with_name("surface.txt")


@pytest.fixture(scope="module")
def present():
    return set(surface())


def test_nothing_public_is_removed_or_changed(present):
    """A line may change only in a way that keeps every existing call working."""
    assert set(PINNED.read_text().splitlines()) - present == set()


def test_what_is_public_is_pinned(present):
    """To add to it: python -m tests.sdk.surface > tests/sdk/surface.txt"""
    assert present - set(PINNED.read_text().splitlines()) == set()


def test_every_public_name_has_a_docstring():
    assert list(undocumented()) == []
