"""A task that runs under Flyte's debugger is ready once the debugger answers."""

from trimtab import JSON

_SWITCH, _PORT = "_F_E_VS", 6060
_ON = ("1", "t", "true")


def add_debugger_probe(container: JSON) -> None:
    values = (each.get("value", "") for each in container["env"] if each["name"] == _SWITCH)
    if str(next(values, "")).lower() in _ON:
        timing = {"initialDelaySeconds": 15, "periodSeconds": 5, "failureThreshold": 50}
        container["readinessProbe"] = {"httpGet": {"port": _PORT}, **timing}
