"""The five controllers keep the same things in the same places."""

import ast
from importlib.metadata import entry_points
from pathlib import Path

import pytest

import trimtab
from trimtab import Controller
from trimtab.sdk.controller import declaration_of

ROOT = Path(trimtab.__file__).parent / "controllers"
PACKAGES = ["codeflare", "eno", "flyte", "jobset", "ray"]
REGISTERING = {name for name in dir(Controller) if not name.startswith("_")} - {"name", "key_of"}
# A sweep has a module of its own, with the watches and indexes that serve it.
PLACES = {
    "controller": {
        "Controller",
        "upstream_config",
        "installs",
        "command",
        "dev_settings",
        "dev_service",
    },
    "reconcile": {"reconcile", "finalize"},
    "admission": {"mutate", "validate", "authorize"},
    "metrics": {"counter", "histogram", "gauge"},
}
BASES = {"settings": {"Settings", "ConfigMapSettings"}, "models": {"Resource"}}

each_package = pytest.mark.parametrize("package", PACKAGES)


def modules_of(package):
    return {path: ast.parse(path.read_text()) for path in (ROOT / package).rglob("*.py")}


def registrations_in(package):
    """By module: `Controller`, and the methods that it calls on any controller of the package."""
    modules = modules_of(package)
    declared = [
        (path, node.targets[0].id)
        for path, tree in modules.items()
        for node in tree.body
        if isinstance(node, ast.Assign) and ast.unparse(node.value).startswith("Controller(")
    ]
    calls = {f"{name}.{method}" for _, name in declared for method in REGISTERING}
    found = {
        path: {
            node.attr
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and ast.unparse(node) in calls
        }
        for path, tree in modules.items()
    }
    for path, _ in declared:
        found[path].add("Controller")
    return {path: names for path, names in found.items() if names}


def is_module(path):
    return path.is_dir() or path.with_suffix(".py").exists()


def test_these_are_all_the_controllers():
    assert sorted(each.parent.name for each in ROOT.glob("*/__init__.py")) == PACKAGES


@each_package
def test_the_package_imports_every_module_that_registers_something(package):
    body = ast.parse((ROOT / package / "__init__.py").read_text()).body
    imported = {each.name for node in body if isinstance(node, ast.Import) for each in node.names}
    paths = (path.relative_to(ROOT).with_suffix("") for path in registrations_in(package))
    assert imported == {".".join(["trimtab.controllers", *path.parts]) for path in paths}


@each_package
def test_each_registration_is_in_the_module_named_for_it(package):
    misplaced = [
        f"{path.relative_to(ROOT)}: {name} belongs in {place}.py"
        for path, names in registrations_in(package).items()
        for place, belonging in PLACES.items()
        for name in names & belonging
        if path.stem != place
    ]
    assert misplaced == []


@each_package
def test_settings_and_resources_are_in_the_modules_named_for_them(package):
    misplaced = [
        f"{path.relative_to(ROOT)}: {node.name} belongs in {place}"
        for path, tree in modules_of(package).items()
        for node in tree.body
        for place, bases in BASES.items()
        if isinstance(node, ast.ClassDef) and bases & set(map(ast.unparse, node.bases))
        if place not in (path.stem, path.parent.name)
    ]
    assert misplaced == []
    assert all(is_module(ROOT / package / name) for name in ("settings", "models", "status"))


@each_package
def test_each_part_has_a_folder_with_its_declaration_and_its_reconcile(package):
    root = declaration_of(entry_points(group="trimtab.controllers")[package].load())
    folders = [each.parent for each in (ROOT / package).rglob("controller.py")]
    assert len(folders) == 1 + len(root.parts)
    assert all((folder / "reconcile.py").exists() for folder in folders)
    assert all(each.reconciler for each in (root, *root.parts))
