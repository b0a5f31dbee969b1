"""The files of a chart. The same input gives the same files."""

import json
import shutil
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from trimtab.admission.conversion import converted_kinds
from trimtab.config.setup import Setup
from trimtab.errors import ConfigError
from trimtab.install.files import config_name, ports_of
from trimtab.install.go_yaml import to_yaml
from trimtab.install.helm.schema import values_schema
from trimtab.install.helm.settings import image_settings
from trimtab.install.helm.values import values_file
from trimtab.install.helm.variants import Variants
from trimtab.install.labels import labels_of
from trimtab.install.layout import Layout, as_deployed, needs_webhook_server
from trimtab.kube.codec import JSON

_TEMPLATES = Path(__file__).with_name("templates")
_GENERATED = "generated"
_FACTS = f"{_GENERATED}/facts.yaml"
_HEADER = "# Written by `trimtab manifests --helm`, which overwrites any edit.\n"


def write_chart(setup: Setup, layout: Layout, directory: Path, *, crds: bool = True) -> None:
    """`layout` and `crds` become the default values. Templates that the user added are kept."""
    files = chart_files(setup, layout, crds=crds)
    try:
        if (directory / _FACTS).is_file():
            shutil.rmtree(directory / _GENERATED)
        elif taken := [name for name in (_GENERATED, *files) if (directory / name).exists()]:
            raise ConfigError(f"--helm {directory}: {taken[0]} is not Trimtab's; name a new folder")
        for name, text in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"--helm {directory}: {error.strerror}") from None


def chart_files(setup: Setup, layout: Layout, *, crds: bool = True) -> Mapping[str, str]:
    variants = Variants(setup, layout)
    data = {_FACTS: _facts(setup, layout, variants), "Chart.yaml": _description(setup)}
    data |= {f"{_GENERATED}/crds/{name}.yaml": crd for name, crd in variants.crds().items()}
    data |= {f"{_GENERATED}/manifests/{name}.yaml": each for name, each in variants.groups()}
    return {
        **{name: _HEADER + to_yaml(each) for name, each in data.items()},
        "values.yaml": _HEADER + values_file(setup, layout, variants.parts, crds=crds),
        "values.schema.json": json.dumps(values_schema(setup, variants.parts), indent=1) + "\n",
        **{f"templates/{e.name}": e.read_text("utf-8") for e in sorted(_TEMPLATES.iterdir())},
    }


def _description(setup: Setup) -> JSON:
    return {
        "apiVersion": "v2",
        "name": setup.config.installation,
        "description": f"Trimtab, running {', '.join(sorted(e.name for e in setup.roots))}",
        "type": "application",
        "version": version("trimtab"),
        "appVersion": version("trimtab"),
        "kubeVersion": ">=1.29.0-0",
    }


def _facts(setup: Setup, layout: Layout, variants: Variants) -> JSON:
    """What the templates need to know, and cannot read off the manifests."""
    config = as_deployed(setup).config
    webhook = {"service": config.webhook.service, "issuedSecret": variants.issued_secret}
    return {
        "installation": config.installation,
        "labels": labels_of(config),
        "placeholders": {"namespace": variants.namespace, "redisSecret": variants.redis_secret},
        "configFiles": sorted({config_name(setup, each) for each in variants.parts}),
        "imageSettings": image_settings(setup, layout.image),
        "workers": {
            part.name: sorted(each.name for each in part.controllers)
            for part in variants.parts
            if part.runs("worker")
        },
        "webhook": webhook if needs_webhook_server(setup.controllers.values()) else None,
        "metrics": {"secure": config.metrics.secure} if "metrics" in ports_of(config) else None,
        "converts": any(converted_kinds(setup)),
    }
