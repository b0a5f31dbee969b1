"""Sandboxes that start side by side, as under pytest-xdist, must not be given the same port."""

import subprocess
import sys

from trimtab.sandbox.ports import free_port

COUNT = 500
PICK = f"""
from trimtab.sandbox.ports import free_port
print(*(free_port() for _ in range({COUNT})))
"""


def test_no_port_is_given_out_twice_though_nothing_listens_on_it_yet():
    ours = [free_port() for _ in range(COUNT)]
    theirs = subprocess.check_output([sys.executable, "-c", PICK]).split()
    assert len({*ours, *map(int, theirs)}) == 2 * COUNT
