"""A fleet of the callers, and their vendor."""

from contextlib import contextmanager

from tests.support import callers
from tests.support.callers import Order
from tests.support.fixtures import show_logs
from tests.support.vendor import Vendor
from trimtab import Key
from trimtab.store import limit_status
from trimtab.testing import Cluster, Fleet, eventually


class Stage:
    def __init__(self, fleet, cluster, vendor, folder):
        self.fleet, self.cluster, self.vendor, self.folder = fleet, cluster, vendor, folder

    def order(self, name, team="awaiting", **spec):
        self.cluster.create(Order(metadata={"name": name, "labels": {"team": team}}, spec=spec))
        return name

    def orders(self, prefix, count, teams=("awaiting",), **spec):
        return [self.order(f"{prefix}{n}", teams[n % len(teams)], **spec) for n in range(count)]

    def await_done(self, *names):
        def statuses():
            orders = {each["metadata"]["name"]: each for each in self.cluster.list(Order)}
            found = [orders[name].get("status", {}) for name in names]
            wanted = [orders[name]["spec"]["version"] for name in names]
            return [each.get("version") for each in found] == wanted and found

        return eventually(statuses)

    def state(self, controller="awaiting"):
        return self.fleet.maintenance.fleet_state().controllers[controller]

    def limit(self, account):
        return {each.key: each for each in limit_status.limits(self.fleet.store).states}[account]

    def examine(self, name, controller="awaiting"):
        key = Key(self.cluster.namespace, name)
        return self.fleet.maintenance.examine(controller, self.state(controller).about, key)

    def results(self, name, controller="awaiting"):
        return [each.result for each in reversed(self.examine(name, controller).passes)]


@contextmanager
def staged(plane, folder, *roles, timeouts=None, **config):
    cluster, vendor = Cluster.in_new_namespace(plane.api), Vendor()
    here = {"namespaces": [cluster.namespace], "url": vendor.url, "folder": str(folder)}
    sections = {
        name: here | {"timeout": (timeouts or {}).get(name, 60)}
        for name in ("plain", "awaiting", "blocker")
    }
    config = {"controllers": sections, "lease": 3, "threads": 3, **config}
    with Fleet(plane, folder, load=[callers.__file__], config=config) as fleet:
        try:
            fleet.install()
            fleet.start(*roles)
            fleet.await_serving()
            yield Stage(fleet, cluster, vendor, folder)
        finally:
            show_logs(fleet)
            vendor.close()
