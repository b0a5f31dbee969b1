"""Every version of Compositions and of synthesizer pods, from the API server's own watches."""

import threading
from collections import Counter

from tests.eno.manifests import E
from trimtab import ApiError, Pod
from trimtab.controllers.eno import Composition
from trimtab.kube.client import WatchEvent
from trimtab.kube.kinds import is_newer
from trimtab.testing import eventually


class Witness:
    """Use it in a `with` block, which ends once it has seen all that happened within."""

    def __init__(self, api, kind, namespace=""):
        self._api, self._kind, self._namespace = api, kind.kind, namespace
        self._over, self._watch = threading.Event(), None
        self.events = []
        self.gaps = 0
        """How often it had to list, because a restarted API server had forgotten the past."""

    def __enter__(self):
        self._reached = self._api.latest_version(self._kind, self._namespace)
        threading.Thread(target=self._listen, daemon=True).start()
        return self

    def __exit__(self, *_):
        for body in self._api.list(self._kind, self._namespace):
            version = body["metadata"]["resourceVersion"]
            eventually(lambda version=version: not is_newer(version, self._reached))
        self._over.set()
        if self._watch:
            self._watch.close()

    def _listen(self):
        while not self._over.is_set():
            try:
                self._watch = self._api.watch(self._kind, self._reached, 3600, self._namespace)
                for event in self._watch:
                    self.events += [] if event.type == "BOOKMARK" else [event]
                    self._reached = event.body["metadata"]["resourceVersion"]
            except ApiError as error:
                if error.status == 410:
                    eventually(self._catch_up)
                self._over.wait(0.1)

    def _catch_up(self):
        (page,) = self._api.pages(self._kind, self._namespace, size=10_000)
        last = {each.body["metadata"]["uid"]: each for each in self.events}
        self.events += [each._replace(type="DELETED") for each in last.values()]
        for body in page.items:
            type = "MODIFIED" if body["metadata"]["uid"] in last else "ADDED"
            self.events.append(WatchEvent(type, body, 0))
        self._reached, self.gaps = page.version, self.gaps + 1
        return True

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
