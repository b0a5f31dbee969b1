"""A Harness and a fleet behind one interface, so that a scenario cannot tell them apart."""

import json
import re

import pytest

from tests.parity.subjects import Spec
from trimtab.errors import KnownError
from trimtab.testing import Cluster, Harness, eventually


class Side:
    """Its controllers watch the namespaces of `here` and `there`."""

    def __init__(self, plane, here, there):
        self.plane, self.here, self.there = plane, here, there

    def settings(self, controller):
        settings = {"namespaces": [self.here.namespace, self.there.namespace]}
        # Each side must keep off the other's cluster-scoped objects.
        ours = {"selector": f"side={self.here.namespace}"}
        return settings | ours if controller == "regions" else settings

    def create(self, kind, name, do="nothing", given=None, **metadata):
        return self.here.create(
            kind(metadata={"name": name, **metadata}, spec=Spec(do=do, given=given))
        )

    def result(self, kind, name):
        """What the reconcile found, once all is quiet. None if it has not run."""
        self.settle()
        return self.here.get(kind, name).get("status", {}).get("result")

    def error(self, kind, name):
        """Its text, without the names that differ between the sides."""
        text = re.sub(r"system:serviceaccount:[\w:-]+", "ACCOUNT", self._error(kind, name))
        text = re.sub(r'Permission\((\w+|"[\w.]+"), "(get|create)"', r'Permission(KIND, "\2"', text)
        return text.replace(self.here.namespace, "HERE")


class InHarness(Side):
    def __init__(self, plane, cluster, controller):
        super().__init__(plane, cluster, Cluster.in_new_namespace(plane.api))
        self._harness = Harness(cluster, controller, settings=self.settings(controller.name))

    def settle(self, until=None):
        self._harness.settle(until)

    def _error(self, kind, name):
        with pytest.raises(KnownError) as raised:
            self._harness.reconcile(name)
        return str(raised.value)

    def watch_error(self, resource):
        with pytest.raises(KnownError, match=resource) as raised:
            self.settle()
        return str(raised.value)


class InFleet(Side):
    fleet = controller = None

    def settle(self, until=None):
        if until:
            eventually(until)
        self.fleet.await_idle(self.controller)

    def _error(self, kind, name):
        key = f"{self.here.namespace * kind.kind.namespaced}/{name}"
        about = {"controller": self.controller, "object": key}.items()
        error = eventually(
            lambda: [e["error"] for e in self._lines("worker") if about <= e.items()]
        )
        self.here.delete(kind, name)  # Or it would be retried beside every later scenario.
        return error[0]

    def watch_error(self, resource):
        def refusals():
            return [e["event"] for e in self._lines("watch") if f"{resource} is forb" in e["event"]]

        return eventually(refusals)[0]

    def _lines(self, role):
        return map(json.loads, re.findall(r"^\{.*\}$", self.fleet.log(role), re.MULTILINE))
