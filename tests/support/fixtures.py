import json
import sys
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from tests.support.proxy import FleetProxy
from tests.support.rig import ROLES, Rig
from trimtab.cli import main
from trimtab.engine.pauses import carried_over, write_entries


@pytest.fixture
def proxy(control_plane, tmp_path):
    proxy = FleetProxy(control_plane.api.transport, tmp_path)
    yield proxy
    proxy.close()


@pytest.fixture
def launch(control_plane, cluster, proxy, tmp_path):
    """Starts a rig: by default the alpha controller, on one watcher and two worker processes."""
    with ExitStack() as running:

        def launch(*controllers, roles=ROLES, crds=True, carries_over=False, **config):
            rig = Rig(control_plane, cluster, proxy, tmp_path, controllers or ["alpha"], **config)
            running.callback(show_logs, rig)
            running.enter_context(rig)
            # Or a watcher's requests would depend on whether another test had run one before.
            for name, spec in () if carries_over else rig.setup.controllers.items():
                write_entries(cluster.api, spec.home, carried_over(name))
            if crds:
                rig.install_crds()
            if roles:
                rig.start(*roles)
            if {"watch", "worker"} <= set(roles):
                rig.await_serving()
            return rig

        yield launch


class Answer(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command in this process, knowing only where a rig's cluster and Redis are."""

    def run(rig, *words, **env):
        known = {name: rig.roles.env[name] for name in ("KUBECONFIG", "TRIMTAB_REDIS_URL")}
        with monkeypatch.context() as patch:
            for name, value in (known | env).items():
                patch.setenv(name, str(value))
            patch.setattr(sys, "argv", ["trimtab", *words])
            capsys.readouterr()
            with pytest.raises(SystemExit) as exit:
                main()
        return Answer(exit.value.code or 0, *capsys.readouterr())

    return run


def show_logs(fleet):
    """pytest shows this beside a failure."""
    for process in fleet.roles.processes:
        print(f"--- {process.log}", *process.log.read_text().splitlines()[-25:], sep="\n")
