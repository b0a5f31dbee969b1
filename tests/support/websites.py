"""Controllers that give Flower something to show."""

import time
from pathlib import Path

from trimtab import Controller, Model, Resource, Secret, TerminalError, View


class WebsiteSpec(Model):
    gate: str = ""
    """The pass waits until this file exists."""
    refuse: str = ""
    """The reason, and the message, of a terminal error."""
    leak: str = ""
    """The pass raises an error that holds this Secret's data."""


class Website(Resource, group="test.trimtab.example", version="v1"):
    spec: WebsiteSpec


class Role(View, group="rbac.authorization.k8s.io", version="v1"):
    """Unlike most kinds, it can have markup in its name."""


websites = Controller("website", Website)
roles = Controller("role", Role)


@websites.reconcile
def reconcile(site, ctx):
    while site.spec.gate and not Path(site.spec.gate).exists():
        time.sleep(0.01)
    if site.spec.refuse:
        raise TerminalError(site.spec.refuse, reason=site.spec.refuse)
    if site.spec.leak:
        raise ValueError(f"cannot use {dict(ctx.get(Secret, site.spec.leak).data)}")


@roles.reconcile
def do_nothing(role, ctx):
    pass
