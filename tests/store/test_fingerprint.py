"""A cache is built anew when any code behind its entries changes, and not for other code."""

import importlib
import linecache
import sys

import pytest

from tests.support.passes import spec_of

FILES = {
    "shop/__init__.py": "",
    "shop/main.py": """
import functools
import os

import shop.dotted
from trimtab import Controller, Key, Model, Pod, Resource
from beside import imported_helper, IMPORTED_CONSTANT
from . import sibling
from .starred import *

PROCESS = os.urandom(8)
CONSTANT = "constant"
TABLE = {}
TABLE["a"] = "table entry"

class Spec(Model):
    tier: str = "model default"

class Shop(Resource, group="example.com", version="v1"):
    spec: Spec

class Namer:
    def name(self):
        return "method"

@functools.singledispatch
def dispatched(value): ...

@dispatched.register
def _(value: str):
    return "registered"

@functools.cache
def helper(depth):
    return helper(depth - 1) if depth else deeper()

def deeper():
    return "second helper"

def for_mapping():
    return "mapping helper"

def for_predicate():
    return "predicate helper"

def made_with(label):
    def by_label(pod):
        return [pod.labels[label]]
    return by_label

controller = Controller("shop", Shop, when=lambda shop: for_predicate())
controller.index(Pod)(made_with("closed over"))

@controller.sweep(every=60)
def tidy(ctx):
    return "only a sweep"

@controller.watch(Pod)
def to_shop(pod):
    return [Key("a", for_mapping()), controller.key_of(tidy)]

@controller.index(Shop)
def by_everything(obj):
    from shop.lazy import late
    return [
        helper(1), CONSTANT, TABLE["a"], Namer().name(), dispatched("a"), imported_helper(),
        IMPORTED_CONSTANT, sibling.relative(), shop.dotted.far(), from_star(), late(), PROCESS,
    ]

@controller.reconcile
def reconcile(obj, ctx):
    return "only the reconcile"
""",
    "beside.py": """
IMPORTED_CONSTANT = "imported constant"
def imported_helper(): return "imported helper"
def other(): return "unused neighbour"
""",
    "shop/sibling.py": 'def relative(): return "relative import"',
    "shop/dotted.py": 'def far(): return "dotted import"',
    "shop/starred.py": 'def from_star(): return "star import"',
    "shop/lazy.py": 'def late(): return "lazy import"',
}
MATTERS = (
    *("second helper", "constant", "table entry", "method", "registered", "model default"),
    *("closed over", "mapping helper", "predicate helper", "imported helper", "imported constant"),
    *("relative import", "dotted import", "star import", "lazy import"),
)


@pytest.fixture
def fingerprint(tmp_path_factory):
    def fingerprint(edited="", also_import="shop"):
        folder = tmp_path_factory.mktemp("version")
        (folder / "shop").mkdir()
        assert not edited or any(f'"{edited}"' in text for text in FILES.values())
        for name, text in FILES.items():
            (folder / name).write_text(text.replace(f'"{edited}"', '"new"') if edited else text)
        sys.path.insert(0, str(folder))
        try:
            importlib.import_module(also_import)
            return spec_of(importlib.import_module("shop.main").controller).fingerprint
        finally:
            sys.path.remove(str(folder))
            linecache.clearcache()
            for name in [n for n in sys.modules if n.partition(".")[0] in ("shop", "beside")]:
                del sys.modules[name]

    return fingerprint


@pytest.mark.parametrize("edited", MATTERS)
def test_a_change_behind_an_index_a_mapping_or_a_predicate_changes_the_fingerprint(
    fingerprint, edited
):
    assert fingerprint(edited) != fingerprint()


@pytest.mark.parametrize("edited", ["only the reconcile", "only a sweep", "unused neighbour"])
def test_a_change_of_other_code_keeps_the_fingerprint(fingerprint, edited):
    assert fingerprint(edited) == fingerprint()


def test_processes_agree_wherever_the_files_are_and_whatever_they_have_imported(fingerprint):
    assert fingerprint() == fingerprint(also_import="shop.lazy")
