"""What every command and role starts from: the config, and the controllers to run under it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from trimtab.config import config_maps
from trimtab.config.assembly import assemble
from trimtab.config.development import refuse_conversions_of_a_visitor
from trimtab.config.files import read_document
from trimtab.config.options import Options
from trimtab.config.registry import find_controllers, installed
from trimtab.config.schema import Config
from trimtab.config.upstream import Source, refuse_unknown_flags
from trimtab.errors import ConfigError
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.spec.controller import ControllerSpec
from trimtab.spec.limits import check_agreement
from trimtab.spec.versions import Versions, versions_in


@dataclass(frozen=True)
class Setup:
    config: Config
    controllers: Mapping[str, ControllerSpec]
    """By name, parts included."""
    versions: Mapping[str, Versions] = field(init=False, compare=False)
    """Of each kind that they define, by the name of its CRD."""

    def __post_init__(self) -> None:
        declared = [each.controller for each in self.controllers.values()]
        refuse_conversions_of_a_visitor(declared)
        check_agreement({each.root: each.limits for each in self.controllers.values()})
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
        named = bool(options.controllers or options.load)
        controllers = find_controllers(options.controllers if named else installed(), options.load)
        refuse_unknown_flags(options.flags, controllers)
        if document := config_maps.named_by_flag(options.config, controllers):
            options = replace(options, config=None)
        elif options.config:
            document = read_document(options.config)

        def assembled(found: Mapping[str, Source]) -> "Setup":
            config, specs = assemble(options, controllers, document, found)
            return cls(config, _able_to_start(specs, must=named))

        setup = assembled({})
        if (uses_api or api) and any(map(config_maps.is_configured_by_one, setup.roots)):
            api = api or Api(Transport())
            setup = assembled(config_maps.documents(setup.roots, api))
            config_maps.require_secrets(setup.roots, api)
        return setup

    @property
    def roots(self) -> list[ControllerSpec]:
        """The controllers that are no part of another."""
        return [each for each in self.controllers.values() if each.name == each.root]


def _able_to_start(specs: Mapping[str, ControllerSpec], *, must: bool) -> dict[str, ControllerSpec]:
    lacking = {each.root: why for each in specs.values() if (why := each.settings.lacks())}
    if lacking and must:
        raise ConfigError("; ".join(f"{name}: {why}" for name, why in lacking.items()))
    return {name: each for name, each in specs.items() if each.root not in lacking}
