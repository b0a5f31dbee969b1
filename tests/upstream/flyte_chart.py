"""Flyte's own chart, as Helm renders it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

HOME = NAME = "flyte"


def source():
    if not (os.environ.get("FLYTE_SOURCE") and shutil.which("helm")):
        pytest.skip("this needs Flyte's source in FLYTE_SOURCE, and Helm on PATH")
    return Path(os.environ["FLYTE_SOURCE"])


class Release:
    def __init__(self, directory, values):
        chart = directory / "chart"
        for name, place in {"flyte-binary": chart, "flyteconnector": chart / "charts/c"}.items():
            shutil.copytree(source() / "charts" / name, place, dirs_exist_ok=True)
        (directory / "values.yaml").write_text(yaml.safe_dump(values | {"fullnameOverride": NAME}))
        command = ["helm", "template", NAME, chart, "-n", HOME, "-f", directory / "values.yaml"]
        self.objects = list(filter(None, yaml.safe_load_all(subprocess.check_output(command))))

    def named(self, kind, name):
        (found,) = (o for o in self.objects if (o["kind"], o["metadata"]["name"]) == (kind, name))
        return found

    def mount_config(self, folder):
        """As its pod sees it. Returns the pattern that the chart gives to `--config`."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        secret = self.named("Secret", f"{NAME}-config-secret").get("stringData") or {}
        for name, text in (self.named("ConfigMap", f"{NAME}-config")["data"] | secret).items():
            (folder / name).write_text(text)
        return folder / "*.yaml"
