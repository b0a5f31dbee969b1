"""The executor's own file and flags. Most is ours as it stands; its listeners are the fleet's."""

import copy
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, get_origin

from pydantic import SecretStr, ValidationError

from trimtab import JSON, Fault, Invalid, merged
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.settings.section import Section

_SECTIONS = ("executor", "plugins", "tasks", "storage", "webhook", "secrets", "otel")
_LISTENERS = {
    "executor.metricsBindAddress": ("metrics.address", ":10254"),
    "executor.metricsSecure": ("metrics.secure", True),
    "executor.metricsCertPath": ("metrics.cert_dir", None),
    "executor.healthProbeBindAddress": ("health.address", ":8081"),
    "webhook.listenPort": ("webhook.port", None),
    "webhook.serviceName": ("webhook.service", None),
    "webhook.secretName": ("webhook.secret", None),
}
"""Each with the key that it sets, and the executor's default where that differs from ours."""
_UNUSED = (
    *("enableHTTP2", "metricsCertName", "metricsCertKey"),
    *("webhookCertPath", "webhookCertName", "webhookCertKey"),
)
_GENERAL = (
    *("executor.maxConcurrentReconciles", "executor.leaderElect"),
    "webhook.disableCreateMutatingWebhookConfig",
)


def _flags_of(name: str, annotation: object) -> Iterator[str]:
    """Flyte makes a flag of each key. No credential gets one, since `ps` would show it."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        for field in annotation.model_fields.values():
            yield from _flags_of(f"{name}.{field.alias}", field.annotation)
        yield from (f"{name}.{key}" for key in sorted(annotation.unused))
    elif annotation is not SecretStr and get_origin(annotation) is not dict:
        yield name


FLAGS = (
    *_LISTENERS,
    *_GENERAL,
    *(f"executor.{key}" for key in _UNUSED),
    *(
        f
        for name in _SECTIONS
        for f in _flags_of(name, FlyteSettings.model_fields[name].annotation)
    ),
)
_OPERATORS = {"In": "{key} in ({values})", "NotIn": "{key} notin ({values})"}
_OPERATORS |= {"Exists": "{key}", "DoesNotExist": "!{key}"}


def translate(document: JSON | None, flags: Mapping[str, str]) -> JSON:
    given = reduce(
        merged, (_nested(*flag) for flag in flags.items()), copy.deepcopy(document or {})
    )
    section = {name.lower(): each for name, each in given.items() if name.lower() in _SECTIONS}
    if isinstance(cluster := _taken(given, "actions.kubernetes"), dict):
        # The executor runs beside the actions service, whose namespace has the shared templates.
        section = merged(section, {"pod_template_namespace": cluster.get("namespace") or None})
    fleet: JSON = {}
    for theirs, (ours, default) in _LISTENERS.items():
        value = _taken(section, theirs)
        if value in (None, "") and document is not None:
            value = default
        fleet = merged(fleet, _nested(ours, value))
    for key in _UNUSED:
        _taken(section, f"executor.{key}")
    section = merged(section, _general_settings(section))

    try:
        # Flags are checked later, together with what they override.
        otel = FlyteSettings.model_validate(section if document else {}).otel
    except ValidationError as error:
        raise Invalid.of(error, FlyteSettings) from None
    if otel.is_on:
        fleet["tracing"] = otel.as_tracing
    return fleet | {"controllers": {"flyte": section}}


def _general_settings(section: JSON) -> JSON:
    """Takes out the keys for which every controller has a setting."""
    unregistered = _taken(section, "webhook.disableCreateMutatingWebhookConfig")
    namespaces = _taken(section, "webhook.namespaceSelector")
    concurrency = _taken(section, "executor.maxConcurrentReconciles")
    elect = _taken(section, "executor.leaderElect")
    return {
        "leader_election": None if elect is None else {"enabled": elect},
        "concurrency": None if concurrency in (0, "0") else concurrency,
        "register_webhooks": False if str(unregistered).lower() == "true" else None,
        "webhook_namespace_selector": _selector_text(namespaces) if namespaces else None,
    }


def _selector_text(selector: JSON) -> str:
    try:
        terms = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
        for each in selector.get("matchExpressions", []):
            values = ",".join(each.get("values", []))
            terms.append(_OPERATORS[each["operator"]].format(key=each["key"], values=values))
    except (AttributeError, KeyError, TypeError):
        raise Invalid([Fault("webhook.namespaceSelector", "must be a label selector")]) from None
    return ",".join(terms)


def _taken(sections: JSON, dotted: str) -> Any:
    name, _, key = dotted.partition(".")
    section = sections.get(name)
    if not isinstance(section, dict):
        return None
    return next(
        (section.pop(each) for each in list(section) if str(each).lower() == key.lower()), None
    )


def _nested(dotted: str, value: object) -> JSON:
    head, dot, rest = dotted.partition(".")
    return {head: _nested(rest, value) if dot else value}
