"""Reads the report of `check_faults`."""

import re

import pytest

from trimtab.testing import check_faults


def findings(scenario, cluster, **options):
    """By the fault's name, without its line number."""
    with pytest.raises(AssertionError, match="faults did harm") as caught:
        check_faults(scenario, **options)(cluster)
    print(caught.value)
    _, *reports = str(caught.value).split("\n\n")
    return {re.match(r"(.*?)(, at .*| \(before .*)?\n", each)[1]: each for each in reports}
