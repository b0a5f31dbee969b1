import subprocess
import sys
from contextlib import contextmanager

import yaml

from trimtab.kube.builtin import (
    ClusterRole,
    ClusterRoleBinding,
    MutatingWebhookConfiguration,
    Namespace,
    ValidatingWebhookConfiguration,
)
from trimtab.kube.kinds import Key

IMAGE = "--image=registry.example/trimtab:1"
WIDGETS = """
from trimtab import ConfigMap, Controller, Permission, Resource, Secret, Settings
from pydantic import SecretStr
class Widget(Resource, group="deploy.example", version="v1"): pass
class WidgetSettings(Settings):
    vault: str = "vault"
    login: SecretStr | None = None
widgets = Controller(
    "widget", Widget, owns=[ConfigMap], settings=WidgetSettings,
    permissions=lambda s: [Permission(Secret, "get", names=["key"], namespace=s.vault)],
)
widgets.reconcile(lambda widget, ctx: None)
"""


def trimtab(*arguments, env=None):
    command = [sys.executable, "-P", "-m", "trimtab", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=env)
    assert result.returncode == 0, result.stderr
    return result.stdout


def kubectl(plane, *arguments, input=None):
    """Any warning, such as one of pod security, is a failure."""
    command = [plane.kubectl, f"--kubeconfig={plane.kubeconfig}", "--warnings-as-errors"]
    command += [f"--cache-dir={plane.kubeconfig.parent / 'cache'}", *arguments]
    result = subprocess.run(command, input=input, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def config_flag(directory, **settings):
    (directory / "trimtab.yaml").write_text(yaml.safe_dump(settings))
    return f"--config={directory / 'trimtab.yaml'}"


@contextmanager
def removed_afterwards(api, installation):
    try:
        yield
    finally:
        hooks = MutatingWebhookConfiguration, ValidatingWebhookConfiguration
        for kind in (each.kind for each in (*hooks, ClusterRole, ClusterRoleBinding, Namespace)):
            for key in map(Key.of, api.list(kind)):
                if key.name.startswith(f"{installation}-"):
                    api.delete(kind, key)
