"""The logging flags of Go operators, as our settings. They work with any controller."""

from collections.abc import Mapping

from trimtab.errors import ConfigError
from trimtab.kube.codec import JSON

_TRUE, _FALSE = ("true", "t", "1"), ("false", "f", "0")
_ENCODERS = {name: {"log_format": name} for name in ("json", "console")}
_TIMES = ("epoch", "millis", "nanos", "iso8601", "rfc3339", "rfc3339nano")


def _switch(on: JSON, off: JSON) -> dict[str, JSON]:
    return dict.fromkeys(_TRUE, on) | dict.fromkeys(_FALSE, off)


# Later flags override earlier ones, as `--zap-devel` only chooses defaults for the rest.
GO_FLAGS: Mapping[str, Mapping[str, JSON]] = {
    "zap-devel": _switch(
        {"log_level": "debug", "log_format": "console"}, {"log_level": "info", "log_format": "json"}
    ),
    "debug": _switch({"log_level": "debug"}, {"log_level": "info"}),
    "zap-encoder": _ENCODERS,
    "log-stdout-encoder": _ENCODERS,
    "zap-log-level": {
        **{name: {"log_level": name} for name in ("debug", "info", "error")},
        "panic": {"log_level": "critical"},
    },
    "zap-stacktrace-level": {
        **{name: {"log_stack_level": name} for name in ("info", "error")},
        "panic": {"log_stack_level": "critical"},
    },
    "zap-time-encoding": {
        **{name: {"log_time": name} for name in _TIMES},
        "nano": {"log_time": "nanos"},
    },
}


def logging_settings(flags: Mapping[str, str]) -> JSON:
    settings: JSON = {}
    for flag, meanings in GO_FLAGS.items():
        if flag not in flags:
            continue
        value, takes_verbosity = flags[flag].lower(), flag == "zap-log-level"
        if takes_verbosity and value.isdecimal() and value.strip("0"):
            value = "debug"
        if value not in meanings:
            choices = ["true", "false"] if "true" in meanings else [*meanings]
            choices += ["a number above 0"] if takes_verbosity else []
            raise ConfigError(f"--{flag}: must be {', '.join(choices[:-1])} or {choices[-1]}")
        settings |= meanings[value]
    return settings
