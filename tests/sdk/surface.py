"""All that users' programs may rely on, one line each. Run this module to print it.

A method or an attribute counts only if the docs or the examples show it.
"""

import inspect
import re
from functools import cache
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import FunctionType
from typing import get_args

import click
from pydantic import BaseModel

import trimtab
from trimtab import Context, Counter, Histogram, Index, Reader, Review
from trimtab.cli import trimtab as cli
from trimtab.config.registry import find_controllers
from trimtab.config.schema import Config
from trimtab.plan.report import Plan
from trimtab.testing.backend import Pass
from trimtab.testing.writes import Write

CHECKOUT = Path(__file__).parents[2]
MODULES = ("trimtab", "trimtab.go", "trimtab.testing", "trimtab.controllers.flyte")
CONTROLLERS = ("codeflare", "eno", "flyte", "jobset", "ray")
BUILT_BY_THE_ENGINE = (Context, Counter, Histogram, Index, Pass, Reader, Review, Write)
CONSTRUCTORS = ("__init__", "__init_subclass__")


def surface():
    return [*_python(), *_commands(), *_settings(), *_keys("plan -o json: ", Plan)]


def undocumented():
    """The public classes and functions, and their methods and properties, with no docstring."""
    for path, value in _exported():
        if inspect.isclass(value) and _is_ours(value):
            # Dataclasses and named tuples make one up from their signature.
            if not value.__doc__ or value.__doc__.startswith(f"{value.__name__}("):
                yield path
            yield from (f"{path}.{name}" for name in _undocumented_members(value))
        elif inspect.isfunction(value) and not value.__doc__:
            yield path


def _undocumented_members(cls):
    """One that overrides another may share its docstring."""
    members = [each for base in cls.__mro__ if _is_ours(base) for each in vars(base).items()]
    code = [
        (name, member)
        for name, member in members
        if isinstance(member, FunctionType | property | classmethod | staticmethod)
        and not name.startswith(("_", "model_"))
    ]
    return sorted({name for name, _ in code} - {name for name, member in code if member.__doc__})


def _exported():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            if not inspect.ismodule(value := getattr(module, name)):
                yield f"{module.__name__}.{name}", value


def _python():
    for path, value in _exported():
        yield from _described(path, value)


def _described(path, value):
    if inspect.isfunction(value):
        yield path + _signature(value)
    elif inspect.isclass(value) and _is_ours(value):
        bases = [base.__name__ for base in value.__mro__[1:] if base.__name__ in trimtab.__all__]
        is_error = issubclass(value, Exception) and bases
        yield path + (f"({bases[0]})" if is_error else "")
        yield from _members(path, value)
    else:
        yield path


def _members(path, cls):
    """Those of a public base are listed under the base."""
    public = [each for each in vars(trimtab).values() if inspect.isclass(each)]
    inherited = {above for base in cls.__mro__[1:] if base in public for above in base.__mro__}
    members = {}
    for base in reversed([each for each in cls.__mro__ if _is_ours(each)]):
        if base not in inherited:
            members |= dict.fromkeys(inspect.get_annotations(base)) | dict(vars(base))
    if cls in BUILT_BY_THE_ENGINE:
        members.pop("__init__", None)
        members |= dict.fromkeys(re.findall(r"self\.(\w+)(?:: \w+)? = ", inspect.getsource(cls)))
    for name, member in sorted(members.items()):
        function = getattr(member, "__func__", member)
        is_shown = name in _shown() or name in _fields(cls)
        if name in CONSTRUCTORS or (is_shown and not name.startswith(("_", "model_"))):
            yield f"{path}.{name}" + (_signature(function) if inspect.isfunction(function) else "")


def _fields(cls):
    """Those of a record are its constructor's arguments, and those of an enum are its values."""
    places = ("_fields", "model_fields", "__dataclass_fields__", "__members__")
    return {name for place in places for name in getattr(cls, place, ())}


@cache
def _shown():
    pages = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
    spans = [re.findall(r"`([^`]+)`", page.read_text().replace("```", "`")) for page in pages]
    code = [*chain(*spans), *(each.read_text() for each in CHECKOUT.glob("examples/*.py"))]
    return set(re.findall(r"\w+", " ".join(code)))


def _is_ours(cls):
    return cls.__module__.startswith("trimtab")


def _signature(function):
    def bare(parameter):
        default = parameter.default
        is_plain = default is parameter.empty or isinstance(default, str | float | int | None)
        return parameter.replace(annotation=parameter.empty, default=default if is_plain else ...)

    parameters = inspect.signature(function).parameters.values()
    kept = [bare(each) for each in parameters if each.name not in ("self", "cls")]
    return str(inspect.Signature(kept)).replace("Ellipsis", "...")


def _commands():
    context = click.Context(cli)
    commands = dict(cli.commands)
    for name in CONTROLLERS:
        if group := cli.get_command(context, name):
            commands |= {f"{name} {each.name}": each for each in group.commands.values()}
    common = {word for word in _words(commands["watch"]) if word in _words(commands["beat"])}
    yield from (f"common option {word}" for word in sorted(common))
    for name, command in sorted(commands.items()):
        words = set(_words(command))
        shown = (words - common) | {"[common options]"} if common <= words else words
        yield f"trimtab {name}"
        yield from (f"trimtab {name} {word}" for word in sorted(shown))


def _words(command):
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            yield from (*parameter.opts, *parameter.secondary_opts)
        elif parameter.name != "others":
            yield parameter.name.upper()


def _settings():
    yield from _keys("config: ", Config)
    shared = list(_keys("", trimtab.Settings))
    yield from (f"config: controllers.*.{key}" for key in shared)
    for controller in find_controllers(CONTROLLERS, []):
        own = (key for key in _keys("", controller.settings) if key not in shared)
        yield from (f"config: controllers.{controller.name}.{key}" for key in own)
        upstream = controller.upstream
        yield from (f"{controller.name} flag: --{flag}" for flag in sorted(upstream.flags))
        yield from (f"{controller.name} variable: {name}" for name in sorted(upstream.variables))


def _keys(prefix, model):
    yield from (prefix + name for name in model.model_computed_fields)
    for name, field in sorted(model.model_fields.items()):
        key = prefix + (field.alias or name)
        yield key
        for inner in _models_in(field.annotation):
            yield from _keys(f"{key}.", inner)


def _models_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


if __name__ == "__main__":
    print(*surface(), sep="\n")
