"""The fleet's own settings: flags over environment variables over files."""

from collections.abc import Sequence
from functools import reduce

from pydantic_settings import EnvSettingsSource, SettingsError

from trimtab.config.files import checked, in_file
from trimtab.config.go_logging import logging_settings
from trimtab.config.options import FLAGS, Options
from trimtab.config.schema import Config
from trimtab.errors import ConfigError, field_path
from trimtab.kube.codec import JSON
from trimtab.kube.merge_patch import merged


def fleet_config(from_files: JSON, from_upstream_flags: JSON, options: Options) -> Config:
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
