from contextlib import ExitStack

import pytest

from tests.support.proxy import FleetProxy
from tests.support.rig import ROLES, Rig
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


def show_logs(fleet):
    """pytest shows this beside a failure."""
    for process in fleet.roles.processes:
        print(f"--- {process.log}", *process.log.read_text().splitlines()[-25:], sep="\n")
