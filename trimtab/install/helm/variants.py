"""The plain manifests for each choice of values that changes which objects there are."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

from trimtab.config.files import checked, in_file
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install.crds.ownership import CHART
from trimtab.install.files import config_name
from trimtab.install.helm.hook_objects import hook_objects
from trimtab.install.helm.settings import without_values
from trimtab.install.labels import name_of
from trimtab.install.layout import Layout, components
from trimtab.install.manifests import manifests
from trimtab.kube.builtin import ConfigMap, Deployment, Namespace
from trimtab.kube.codec import JSON, clone, decode, encode
from trimtab.kube.fields import value_at
from trimtab.kube.merge_patch import merged
from trimtab.spec.controller import ControllerSpec, specs_of
from trimtab.spec.installation import Home
from trimtab.spec.settings import SettingsContext

_KEEP = {"helm.sh/resource-policy": "keep"}
_DIGEST = "trimtab/files"
_CERTIFICATES = Path("/etc/trimtab-webhook")


class Choice(NamedTuple):
    layout: str
    redis: str
    certificates: str


_OPTIONS = (
    ("fleet", "single-pod"),
    ("bundled-redis", "existing-redis", "existing-redis-with-ca"),
    ("own-certificate", "cert-manager"),
)


class Variants:
    """Names that only Helm will know are placeholders, which occur nowhere in the user's text."""

    def __init__(self, setup: Setup, layout: Layout) -> None:
        config = setup.config
        if config.webhook.url:
            raise ConfigError("webhook.url: a chart's webhooks are reached through its Service")
        text = encode([each.to_json() for each in manifests(setup, layout)]).decode()
        self.namespace = _absent_from(text, "release-namespace")
        self.redis_secret = _absent_from(text, "existing-redis-secret")
        # Helm could not take back a Secret that cert-manager had written.
        self.issued_secret = (
            config.webhook.secret if config.webhook.cert_dir else name_of(config, "webhook-tls")
        )
        self.parts = [
            part
            for single_pod in (False, True)
            for part in components(setup, replace(layout, single_pod=single_pod))
        ]
        self._setup = _moved(setup, config.model_copy(update={"namespace": self.namespace}))
        self._layout = layout

    def crds(self) -> Mapping[str, JSON]:
        marks = {"metadata": {"annotations": _KEEP | {CHART: self._setup.config.installation}}}
        return {e.name: merged(e.to_json(), marks) for e in manifests(self._setup, crds_only=True)}

    def groups(self) -> Iterator[tuple[str, JSON]]:
        """Each object stands once, among those that the same choices call for."""
        choices: dict[bytes, list[Choice]] = defaultdict(list)
        for choice in map(Choice._make, product(*_OPTIONS)):
            for body in self._objects(choice):
                choices[encode(body)].append(choice)
        groups: dict[str, JSON] = {}
        for text, chosen in choices.items():
            for when in _conditions(chosen):
                name = ".".join("+".join(each) for each in when.values()) or "always"
                groups.setdefault(name, {"when": when, "objects": []})["objects"] += [decode(text)]
        yield from groups.items()
        plainest = Choice._make(each[0] for each in _OPTIONS)
        yield "hooks", {"when": {}, "objects": hook_objects(self._setup, self._objects(plainest))}

    def _objects(self, choice: Choice) -> list[JSON]:
        setup, config = self._setup, self._setup.config
        if choice.certificates == "cert-manager":
            mounted = {"cert_dir": config.webhook.cert_dir or _CERTIFICATES}
            webhook = config.webhook.model_copy(update=mounted | {"secret": self.issued_secret})
            setup = replace(setup, config=config.model_copy(update={"webhook": webhook}))
        layout = replace(
            self._layout,
            single_pod=choice.layout == "single-pod",
            redis_secret="" if choice.redis == "bundled-redis" else self.redis_secret,
            redis_ca=choice.redis == "existing-redis-with-ca",
        )
        # `trimtab uninstall` keeps these too, since workloads may still use them.
        kept = {
            (each.kind, each.key)
            for spec in setup.controllers.values()
            for make in spec.controller.prerequisites
            for each in make(spec.settings)
        }
        bodies = []
        for each in manifests(setup, layout, crds=False):
            body = clone(each.to_json())
            if (each.kind, each.key) in kept:
                body = merged(body, {"metadata": {"annotations": _KEEP}})
            if (each.kind, each.name) == (ConfigMap.kind, name_of(config, "config")):
                for name in {config_name(setup, part) for part in components(setup, layout)}:
                    body["data"][name] = without_values(body["data"][name])
            if each.kind == Deployment.kind and _DIGEST in (notes := _pod_annotations(body)):
                notes[_DIGEST] = "set by the templates"
            if (each.kind, each.name) != (Namespace.kind, config.namespace):
                bodies.append(body)
        return bodies


def _pod_annotations(deployment: JSON) -> JSON:
    return value_at(deployment, "spec.template.metadata.annotations") or {}


def _absent_from(text: str, name: str) -> str:
    names = (f"{name}-{number}" if number else name for number in count())
    return next(each for each in names if each not in text)


def _moved(setup: Setup, config: Config) -> Setup:
    """Settings may depend on the namespace, so they are read again, as a pod reads them."""
    home = Home(config.namespace, config.installation)
    specs: dict[str, ControllerSpec] = {}
    for root in setup.roots:
        given = root.settings.model_dump(mode="json", exclude_unset=True, by_alias=True)
        locate = in_file(None, "controllers", root.name)
        settings = checked(type(root.settings), given, locate, SettingsContext(home))
        declared = next(each for each in root.root_and_parts if each.name == root.name)
        specs |= specs_of(declared, settings, home)
    return Setup(config, specs)


def _conditions(chosen: Sequence[Choice]) -> Iterator[dict[str, list[str]]]:
    """Together they hold for exactly these choices. Each leaves out what makes no difference."""
    options = [list(dict.fromkeys(column)) for column in zip(*chosen, strict=True)]
    if set(product(*options)) == set(chosen):
        columns = zip(Choice._fields, options, _OPTIONS, strict=True)
        yield {name: some for name, some, every in columns if len(some) < len(every)}
    else:
        yield from (when for each in chosen for when in _conditions([each]))
