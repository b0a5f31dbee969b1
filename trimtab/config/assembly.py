"""Works out the fleet's config and each controller's settings from all that the user gave."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path

from trimtab.config import upstream
from trimtab.config.development import development_defaults
from trimtab.config.files import checked, in_file, read_document
from trimtab.config.layers import fleet_config
from trimtab.config.options import Options
from trimtab.config.registry import installed
from trimtab.config.schema import Config
from trimtab.errors import ConfigError, unknown
from trimtab.kube.codec import JSON
from trimtab.kube.merge_patch import merged
from trimtab.spec.controller import ControllerSpec, specs_of
from trimtab.spec.declarations import Declaration
from trimtab.spec.installation import Home
from trimtab.spec.settings import SettingsContext


def assemble(
    options: Options,
    controllers: Sequence[Declaration],
    document: JSON,
    found: Mapping[str, upstream.Source],
) -> tuple[Config, dict[str, ControllerSpec]]:
    """`document` is what `--config` holds. `found` takes the place of an operator's file."""
    is_upstream_file = upstream.is_upstream_file(document, options.config, controllers)
    ours = {} if is_upstream_file else document
    sections = _sections(ours, options.config, controllers)

    wishes: list[tuple[Declaration, JSON, bool]] = []
    from_files: JSON = {}
    from_flags: JSON = {}
    for controller in controllers:
        section = dict(sections.get(controller.name, {}))
        path = options.config if is_upstream_file else _upstream_path(section, options.config)
        source = (str(path), read_document(path)) if path else found.get(controller.name)
        filed, flagged = upstream.translate(controller, source, options.flags)
        layers = [_section_in(filed, controller), section, _section_in(flagged, controller)]
        wishes.append(
            (controller, reduce(merged, layers, development_defaults(controller)), bool(path))
        )
        if len(controllers) == 1:
            from_files, from_flags = filed, flagged

    config = fleet_config(merged(from_files, ours), from_flags, options)
    home = Home(config.namespace, config.installation)
    specs: dict[str, ControllerSpec] = {}
    for controller, section, has_file in wishes:
        locate = in_file(options.config, "controllers", controller.name)
        settings = checked(controller.settings, section, locate, SettingsContext(home, has_file))
        specs |= specs_of(controller, settings, home)
    return config, specs


def _sections(
    document: JSON, path: Path | None, controllers: Sequence[Declaration]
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


def _section_in(document: JSON, controller: Declaration) -> JSON:
    section: JSON = document.get("controllers", {}).get(controller.name, {})
    return section
