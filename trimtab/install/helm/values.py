"""values.yaml, whose defaults are the flags that the chart was made with."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from string import Template

from trimtab.config.setup import Setup
from trimtab.install.go_yaml import to_yaml
from trimtab.install.helm.hook_objects import HOOK
from trimtab.install.helm.settings import OF_A_CONTROLLER, OF_THE_FLEET, given_values
from trimtab.install.layout import Component, Layout
from trimtab.kube.codec import JSON

_TEXT = Path(__file__).with_name("values.yaml.template")


def values_file(setup: Setup, layout: Layout, parts: Sequence[Component], *, crds: bool) -> str:
    roles: JSON = {each.name: _replicas(each) for each in parts} | {"redis": {}, HOOK: {}}
    redis = {"existingSecret": layout.redis_secret, "trustCA": layout.redis_ca}
    own = (f"controllers.NAME.{key}" for key in OF_A_CONTROLLER)
    settings = ", ".join([*map(".".join, OF_THE_FLEET), *own])
    return Template(_TEXT.read_text("utf-8")).substitute(
        {name: _yaml("  ", {name: each}) for name, each in (_image(layout.image) | redis).items()},
        redisImage=_yaml("  ", {"image": _image(layout.redis_image)}),
        singlePod=_yaml("", {"singlePod": layout.single_pod}),
        settings=textwrap.fill(settings, 100, initial_indent="#   ", subsequent_indent="#   "),
        config=_yaml("", {"config": given_values(setup)}),
        roles=_yaml("", {"roles": roles}),
        install=_yaml("  ", {"install": crds}),
    )


def has_replicas(part: Component) -> bool:
    """There is one beat, and one single pod."""
    return part.role in ("watch", "worker", "webhook", "flower")


def _replicas(part: Component) -> JSON:
    count = "auto" if part.replicas is None else part.replicas
    return {"replicas": count} if has_replicas(part) else {}


def _image(reference: str) -> JSON:
    name, _, digest = reference.partition("@")
    repository, colon, tag = name.rpartition(":")
    if not colon or "/" in tag:  # That colon is the registry's port.
        repository, tag = name, ""
    return {"repository": repository, "tag": tag, "digest": digest}


def _yaml(indent: str, values: JSON) -> str:
    return textwrap.indent(to_yaml(values), indent).rstrip("\n")
