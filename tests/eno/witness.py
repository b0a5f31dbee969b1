"""Every version of Compositions and of synthesizer pods, from the API server's own watches."""

import threading
from collections import Counter

from tests.eno.manifests import E
from trimtab import Pod
from trimtab.controllers.eno import Composition
from trimtab.kube.kinds import is_newer
from trimtab.testing import eventually


class Witness:
    """Use it in a `with` block, which ends once it has seen all that happened within."""

    def __init__(self, api, kind, namespace=""):
        self._api, self._kind, self._namespace = api, kind.kind, namespace
        self.events = []

    def __enter__(self):
        version = self._api.latest_version(self._kind, self._namespace)
        self._watch = self._api.watch(self._kind, version, 3600, self._namespace)
        self._began = self._reached = version
        threading.Thread(target=self._listen, daemon=True).start()
        return self

    def _listen(self):
        for event in self._watch:
            if event.type != "BOOKMARK":
                self.events.append(event)
            self._reached = event.body["metadata"]["resourceVersion"]

    def __exit__(self, *_):
        for body in self._api.list(self._kind, self._namespace):
            version = body["metadata"]["resourceVersion"]
            eventually(lambda version=version: not is_newer(version, self._reached))
        self._watch.close()

    def moments(self):
        """All the objects, after each event."""
        objects = {}
        for event in self.events:
            objects[event.body["metadata"]["uid"]] = event.body
            if event.type == "DELETED":
                del objects[event.body["metadata"]["uid"]]
            yield objects.values()


class Syntheses(Witness):
    def __init__(self, api, namespace=""):
        super().__init__(api, Composition, namespace)

    def dispatched(self):
        flights = (each.body.get("status", {}).get("inFlightSynthesis") for each in self.events)
        return list({each["uuid"]: each for each in flights if each}.values())

    def most_active(self):
        return max(sum(map(is_active, moment)) for moment in self.moments())


class Pods(Witness):
    def __init__(self, api, namespace):
        super().__init__(api, Pod, namespace)

    def created(self):
        return [each.body for each in self.events if each.type == "ADDED"]

    def most_for_one_synthesis(self):
        running = (filter(_is_staying, moment) for moment in self.moments())
        return max(count for pods in running for count in Counter(map(uuid_of, pods)).values())


def is_active(composition):
    flight = composition.get("status", {}).get("inFlightSynthesis")
    return bool(flight and not flight.get("canceled"))


def uuid_of(pod):
    return pod["metadata"]["labels"][E + "synthesis-uuid"]


def _is_staying(pod):
    return "deletionTimestamp" not in pod["metadata"]
