"""All five controllers in one fleet, on a control plane that audits every kind."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import yaml

from tests.codeflare.manifests import open_crd
from tests.codeflare.ocm import EXTERNAL_ID, OFFLINE_TOKEN, Ocm
from tests.codeflare.site import CONFIG
from tests.eno.stage import IMPATIENT, IN_PLACE, SETTINGS, running_plane
from tests.flyte.services import Cache, Connector, Events
from tests.flyte.stores import FileStore
from tests.support.fixtures import show_logs
from trimtab import ConfigMap, Secret
from trimtab.controllers.codeflare.kinds import ClusterVersion
from trimtab.kube.builtin import Namespace
from trimtab.kube.discovery import await_served
from trimtab.testing import Cluster, Fleet
from trimtab.testing.audit import WRITES, AuditLog

CONTROLLERS = ["jobset", "ray", "eno", "codeflare", "flyte"]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The fleet is installed, with the permissions of a deployment, and only admits so far."""
    folder = tmp_path_factory.mktemp("together")
    audit = AuditLog(folder, [], [*WRITES, "deletecollection", "list"])
    with ExitStack() as stack:
        enter = stack.enter_context
        world = SimpleNamespace(
            audit=audit,
            options=("--controllers", ",".join(CONTROLLERS), "--config", folder / "config.yaml"),
            plane=enter(running_plane(folder, audit.flags)),
            events=enter(Events()),
            cache=enter(Cache()),
            connector=enter(Connector("batch")),
            ocm=enter(Ocm()),
            store=FileStore(tmp_path_factory.mktemp("store")),
        )
        stack.callback(world.ocm.shutdown)
        config = {"controllers": {"eno": SETTINGS | IN_PLACE | IMPATIENT, "flyte": _flyte(world)}}
        world.fleet = enter(Fleet(world.plane, folder, controllers=CONTROLLERS, config=config))
        Cluster(world.plane.api, "").create(Namespace(metadata={"name": "flyte"}).to_json())
        world.fleet.install()
        world.fleet.use_service_accounts()
        _connect_to_ocm(world)
        world.fleet.start("webhook")
        yield world
        said = "".join(map(world.fleet.log, ("worker", "watch", "webhook")))
        assert "Traceback" not in said
        assert "is forbidden: User" not in said


@pytest.fixture
def cluster(world):
    yield Cluster.in_new_namespace(world.plane.api)
    show_logs(world.fleet)


def _flyte(world):
    executor = {"EventsServiceURL": world.events.url, "cacheServiceURL": world.cache.url}
    connectors = {
        "defaultConnector": {"endpoint": world.connector.endpoint},
        "supportedTaskTypes": ["batch"],
    }
    return {
        "executor": executor | {"requeueDuration": "500ms"},
        "plugins": {"connector-service": connectors},
        "storage": world.store.settings,
    }


def _connect_to_ocm(world):
    home = Cluster(world.plane.api, CONFIG.namespace)
    home.create(open_crd(ClusterVersion))
    await_served(home.api, ClusterVersion.kind.resource)
    version = ClusterVersion(metadata={"name": "version"}, spec={"clusterID": EXTERNAL_ID})
    document = {"config.yaml": yaml.safe_dump({"instascale": world.ocm.settings("ocm")})}
    for each in (
        version,
        Secret(metadata={"name": "ocm"}, stringData={"token": OFFLINE_TOKEN}),
        ConfigMap(metadata={"name": CONFIG.name}, data=document),
    ):
        home.create(each.to_json())
