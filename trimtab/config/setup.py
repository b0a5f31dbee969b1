"""Put flags over environment over file, and enable the chosen controllers under the result."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any

from pydantic_settings import EnvSettingsSource, SettingsError

from trimtab.config import config_maps
from trimtab.config.development import development_defaults, refuse_conversions_of_a_visitor
from trimtab.config.files import checked, in_file, read_document
from trimtab.config.go_logging import GO_FLAGS, logging_settings
from trimtab.config.options import FLAGS, Options
from trimtab.config.registry import find_controllers, installed
from trimtab.config.schema import Config
from trimtab.engine.controller import Controller
from trimtab.engine.enabled import Enabled
from trimtab.engine.home import Home
from trimtab.engine.settings import ConfigMapSettings
from trimtab.engine.versions import Versions, versions_in
from trimtab.errors import ConfigError, Invalid, field_path, unknown
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.compare import merged
from trimtab.kube.transport import Transport

_Stored = Mapping[str, tuple[str, JSON]]
"""By controller: the name of its ConfigMap, and the document in it."""


@dataclass(frozen=True)
class Setup:
    config: Config
    controllers: Mapping[str, Enabled]
    """By name, parts included."""
    versions: Mapping[str, Versions] = field(init=False, compare=False)
    """Of each kind that they define, by the name of its CRD."""

    def __post_init__(self) -> None:
        declared = [each.controller for each in self.controllers.values()]
        refuse_conversions_of_a_visitor(declared)
        object.__setattr__(self, "versions", versions_in(declared))

    @classmethod
    def from_environment(cls, *, uses_api: bool = False) -> "Setup":
        """For a role started without the CLI, which serves all installed controllers by default."""
        return cls.load(Options.from_environment(), uses_api=uses_api)

    @classmethod
    def load(cls, options: Options, *, uses_api: bool = False, api: Api | None = None) -> "Setup":
        """With no controller named, all installed ones that have the settings they need.

        With `uses_api` or an `api`, it waits for the server if a controller has a ConfigMap there.
        """
        setup = cls._assemble(options, {})
        if not ((uses_api or api) and setup._in_cluster):
            return setup
        api = api or Api(Transport())
        stored = {
            name: (f"ConfigMap {each.config_map_key}", config_maps.document_for(each, api))
            for name, each in setup._in_cluster.items()
            if each.config_map
        }
        setup = cls._assemble(options, stored)
        for each in setup._in_cluster.values():
            config_maps.require_secrets(each, api)
        return setup

    @classmethod
    def _assemble(cls, options: Options, stored: _Stored) -> "Setup":
        named = bool(options.controllers or options.load)
        controllers = find_controllers(options.controllers if named else installed(), options.load)
        _refuse_unknown_flags(options.flags, controllers)
        document = {}
        if config_map := config_maps.name_in_flag(options.config, controllers):
            options = replace(options, config=None)
            document = {"controllers": {controllers[0].name: {"config_map": config_map}}}
        elif options.config:
            document = read_document(options.config)
        marks = [key for each in controllers if each.upstream for key in each.upstream.file_keys]
        is_upstream_file = not document.keys().isdisjoint(["apiVersion", "kind", *marks])
        if is_upstream_file and not (len(controllers) == 1 and controllers[0].upstream):
            raise ConfigError(
                f"{options.config}: an operator's own file needs exactly that controller enabled; "
                "otherwise name it under controllers.<name>.config in Trimtab's file"
            )
        ours = {} if is_upstream_file else document
        sections = _sections(ours, options.config, controllers)

        enabled: dict[str, Enabled] = {}
        from_files: JSON = {}
        from_flags: JSON = {}
        for controller in controllers:
            section = dict(sections.get(controller.name, {}))
            path = options.config if is_upstream_file else _upstream_path(section, options.config)
            if path and issubclass(controller.settings, ConfigMapSettings):
                section["config_map"] = ""
            source = (str(path), read_document(path)) if path else stored.get(controller.name)
            filed, flagged = _translate(controller, source, options.flags)
            layers = [_section_in(filed, controller), section, _section_in(flagged, controller)]
            wishes = reduce(merged, layers, development_defaults(controller))
            enabled |= _enable(controller, wishes, options.config)
            if len(controllers) == 1:
                from_files, from_flags = filed, flagged

        lacking = {each.family: why for each in enabled.values() if (why := each.settings.lacks())}
        if lacking and named:
            raise ConfigError("; ".join(f"{name}: {why}" for name, why in lacking.items()))
        enabled = {name: each for name, each in enabled.items() if each.family not in lacking}
        config = _config(merged(from_files, ours), from_flags, options)
        setup = cls(config, enabled)
        for member in enabled.values():
            member.home = Home(config.namespace, config.installation)
        for each in setup._in_cluster.values():
            each._installation, each._home = config.installation, config.namespace
        return setup

    @property
    def _in_cluster(self) -> dict[str, ConfigMapSettings]:
        by_name = {each.name: each.settings for each in self.families}
        return {name: s for name, s in by_name.items() if isinstance(s, ConfigMapSettings)}

    @property
    def families(self) -> list[Enabled]:
        return [each for each in self.controllers.values() if each.name == each.family]


def _refuse_unknown_flags(flags: Mapping[str, str], controllers: Sequence[Controller[Any]]) -> None:
    theirs = [flag for each in controllers if each.upstream for flag in each.upstream.flags]
    known = {*FLAGS, *GO_FLAGS, *(theirs if len(controllers) == 1 else [])}
    for flag in flags.keys() - known:
        if flag in theirs:
            raise ConfigError(
                f"--{flag}: an operator's own flags need it to be the only controller"
            )
        suggestions = [f"--{each}" for each in sorted({*known, "controllers", "load", "config"})]
        raise ConfigError(f"--{flag}: {unknown('flag', f'--{flag}', suggestions)}")


def _sections(
    document: JSON, path: Path | None, controllers: Sequence[Controller[Any]]
) -> Mapping[str, JSON]:
    sections = document.get("controllers", {})
    if not isinstance(sections, dict) or not all(isinstance(s, dict) for s in sections.values()):
        raise ConfigError(f"{path}: controllers: must map each controller's name to its settings")
    # One file may serve pools of workers that each enable some of its controllers.
    known = sorted({*installed(), *(each.name for each in controllers)})
    for name in sections.keys() - set(known):
        if "did you mean" in (problem := unknown("controller", name, known)):
            raise ConfigError(f"{path}: controllers.{name}: {problem}")
    return sections


def _upstream_path(section: JSON, beside: Path | None) -> Path | None:
    named = section.pop("config", None)
    return beside.parent / str(named) if named and beside else None


def _translate(
    controller: Controller[Any], source: tuple[str, JSON] | None, flags: Mapping[str, str]
) -> tuple[JSON, JSON]:
    """An upstream file, and upstream flags and variables, each in the shape of our config file."""
    path, document = source or ("", {})
    if controller.upstream is None:
        if path:
            raise ConfigError(f"controllers.{controller.name}.config: it takes no file of its own")
        return {}, {}
    heeded = () if path and controller.upstream.file_silences_flags else controller.upstream.flags
    given = {name: flags[name] for name in heeded if name in flags}
    given |= {name: text for name in controller.upstream.variables if (text := os.getenv(name))}
    try:
        filed = controller.upstream.translate(document, {}) if path else {}
    except Invalid as error:
        raise ConfigError(f"{path}: {error}") from None
    try:
        return filed, controller.upstream.translate(None, given) if given else {}
    except Invalid as error:
        raise ConfigError(str(error)) from None


def _section_in(document: JSON, controller: Controller[Any]) -> JSON:
    section: JSON = document.get("controllers", {}).get(controller.name, {})
    return section


def _enable(controller: Controller[Any], section: JSON, path: Path | None) -> dict[str, Enabled]:
    settings = checked(controller.settings, section, in_file(path, "controllers", controller.name))
    return {each.name: Enabled(each, settings) for each in (controller, *controller.parts)}


def _config(from_files: JSON, from_upstream_flags: JSON, options: Options) -> Config:
    try:
        from_environment = EnvSettingsSource(Config)()
    except SettingsError as error:
        raise ConfigError(f"TRIMTAB_* variables: {error}") from None
    given = {FLAGS[name]: name for name in options.flags if name in FLAGS}
    from_flags = [_nested(key, options.flags[flag]) for key, flag in given.items()]

    def locate(steps: Sequence[int | str]) -> str:
        if flag := given.get(field_path(steps)):
            return f"--{flag}"
        if _holds(from_environment, steps):
            return "TRIMTAB_" + "__".join(map(str, steps)).upper()
        return in_file(options.config)(steps)

    from_flags = [from_upstream_flags, logging_settings(options.flags), *from_flags]
    layers = [from_files, from_environment, *from_flags, {"controllers": None}]
    return checked(Config, reduce(merged, layers), locate)


def _nested(dotted: str, value: object) -> JSON:
    head, dot, rest = dotted.partition(".")
    return {head: _nested(rest, value) if dot else value}


def _holds(values: object, steps: Sequence[int | str]) -> bool:
    if not steps:
        return True
    return isinstance(values, dict) and steps[0] in values and _holds(values[steps[0]], steps[1:])
