from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.flyte import manifests
from tests.flyte.driver import Driver
from tests.flyte.services import Cache, Connector, Events
from tests.flyte.stores import FileStore
from tests.jobset.driver import script_pods
from tests.support.crds import remove_crd
from trimtab import AlreadyExists, Key, merged
from trimtab.controllers.flyte import TaskAction
from trimtab.kube.builtin import Namespace
from trimtab.store.workqueue import WorkQueue
from trimtab.testing import Cluster, Fleet, eventually

GLOBAL_SECRET = "of-the-workers"


@pytest.fixture(scope="module")
def crd():
    """A module overrides this to run under someone else's CRD."""
    return


@pytest.fixture(scope="module")
def overrides():
    """A module overrides this to change the controller's settings."""
    return {}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return FileStore(tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def services():
    with Events() as events, Cache() as cache, Connector("batch") as connector:
        yield SimpleNamespace(events=events, cache=cache, connector=connector)


@pytest.fixture(scope="module")
def fleet(control_plane, crd, store, services, overrides, tmp_path_factory):
    default, folder = Cluster(control_plane.api, "default"), tmp_path_factory.mktemp("fleet")
    remove_crd(control_plane.api, TaskAction.kind)
    if crd:
        default.create(crd)
    with suppress(AlreadyExists):
        default.create(Namespace(metadata={"name": "flyte"}).to_json())
    connectors = {
        "defaultConnector": {"endpoint": services.connector.endpoint},
        "supportedTaskTypes": ["batch"],
        "pollInterval": "500ms",
        "webApi": {"caching": {"resyncInterval": "200ms"}},
    }
    settings = {
        "executor": {
            "EventsServiceURL": services.events.url,
            "cacheServiceURL": services.cache.url,
            "requeueDuration": "500ms",
            "cluster": "east",
            "gc": {"interval": "2s"},
        },
        "plugins": {"connector-service": connectors},
        "storage": store.settings,
        "secrets": {"secrets-prefix": str(folder / "secrets")},
    }
    config = {
        "controllers": {"flyte": merged(settings, overrides)},
        "lease": 3,
        "metrics": {"secure": True},
    }
    env = {"TRIMTAB_METRICS__SECURE": "true", "FLYTE_SECRET_TEAM_TOKEN": GLOBAL_SECRET}
    with Fleet(
        control_plane, folder, controllers=["flyte", "jobset"], config=config, env=env
    ) as fleet:
        fleet.install()
        fleet.use_service_accounts()  # So every scenario also proves the RBAC.
        fleet.start("webhook", "watch", "worker")
        fleet.await_serving()
        yield fleet
        said = fleet.log("worker") + fleet.log("watch") + fleet.log("webhook")
        assert "Traceback" not in said
        assert "is forbidden: User" not in said


@pytest.fixture
def run(fleet, cluster, store, services):
    """Creates a TaskAction, whose pods do nothing until the test makes them."""
    script_pods(cluster, manual="true")
    base = f"{store.top}/{cluster.namespace}"

    def run(task, name="a0", *, inputs=None, base=base, **fields):
        if inputs:
            store.write(f"{base}/{name}/inputs.pb", inputs.SerializeToString())
        return Driver(cluster, store, manifests.action(task, name, base=base, **fields))

    yield run
    print(*fleet.log("worker").splitlines()[-15:], sep="\n")
    services.events.on_event = None
    cluster.api.request("DELETE", TaskAction.kind.path(cluster.namespace))
    eventually(lambda: not cluster.list(TaskAction))
    services.events.received.clear()
    services.cache.entries.clear()
    services.connector.reset()


@pytest.fixture
def settle(fleet, cluster):
    """Waits until an action has been reconciled against the cluster as it is now."""

    def settle(action):
        fleet.await_delivery("flyte")
        WorkQueue(fleet.store).enqueue("flyte", Key(cluster.namespace, action.name))
        fleet.await_idle("flyte")

    return settle


@pytest.fixture
def cluster(control_plane, request):
    """A new namespace, unless the test names one."""
    if name := getattr(request, "param", None):
        return Cluster(control_plane.api, name)
    return Cluster.in_new_namespace(control_plane.api)
