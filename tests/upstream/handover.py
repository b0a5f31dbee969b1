"""Takes over from a running operator through its Lease, and rolls back, as the manual says."""

import subprocess
import sys

from tests.support.leases import leases_named
from tests.upstream.snapshots import at_rest, bodies_in
from tests.upstream.stories import REST_SECONDS
from trimtab.testing import Cluster, eventually


def trimtab(fleet, *words):
    command = [sys.executable, "-P", "-m", "trimtab", *words]
    return subprocess.run(command, env=fleet.roles.env, capture_output=True, text=True, timeout=120)


def identities(api, kinds):
    """Every such object in the cluster, once none has come or gone for a while."""

    def read():
        return {
            (body["kind"], about["namespace"], about["name"], about["uid"])
            + ("terminating",) * ("deletionTimestamp" in about)
            for body in bodies_in(Cluster(api, ""), kinds)
            for about in [body["metadata"]]
        }

    found = at_rest(read, REST_SECONDS)
    assert found, "there is nothing to hand over"
    return found


def within(namespaces, found):
    return {each for each in found if each[1] in namespaces}


def comings_and_goings(plan):
    return [
        (write["verb"], write["object"]) for write in plan["writes"] if write["verb"] != "update"
    ]


class Handover:
    def __init__(self, plane, operator, fleet, controller, home):
        self._api, self._operator, self._fleet = plane.api, operator, fleet
        self._controller, self._home = controller, home

    def holders(self):
        names = self._fleet.setup.controllers[self._controller].settings.leader_election.names
        found = [each for each in leases_named(self._api, names) if each.namespace == self._home]
        assert len(found) == len(names)
        return [each.holder for each in found]

    def await_waiting(self):
        theirs = self.holders()
        assert all(each and not each.startswith("trimtab") for each in theirs)

        def waits():
            status = trimtab(self._fleet, "status").stdout
            return any(f"waiting for {each}" in status for each in theirs)

        eventually(waits)

    def take_over(self):
        self._operator.stop()
        eventually(lambda: all(each.startswith("trimtab") for each in self.holders()))
        for name in self._fleet.setup.controllers:
            self._fleet.await_idle(name)

    def restart_operator(self):
        self._operator.start().await_candidacy()

    def roll_back(self):
        assert not self._operator.is_working
        answer = trimtab(self._fleet, "hand-back", self._controller)
        assert answer.returncode == 0, answer.stderr
        self._operator.await_working()
