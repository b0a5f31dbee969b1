"""A fleet with Flower, that runs one reconcile at a time, so that a few objects make a batch."""

import secrets
from contextlib import contextmanager
from itertools import count

import urllib3
from celery.states import READY_STATES

from tests.support import websites
from tests.support.fixtures import show_logs
from tests.support.websites import Role, Website
from trimtab.testing import Fleet, eventually

MARKUP = "<img src=x onerror=alert(1)>"


class Flower:
    def __init__(self, url):
        parts = urllib3.util.parse_url(url)
        self.url = f"http://{parts.netloc}"
        self.user, self.password = parts.auth.split(":")

    def request(self, path, method="GET", login=None):
        login = f"{self.user}:{self.password}" if login is None else login
        headers = urllib3.make_headers(basic_auth=login or None)
        return urllib3.request(method, self.url + path, headers=headers, timeout=30)

    def tasks(self):
        return list(self.request("/api/tasks").json().values())

    def find(self, text):
        """The finished task that mentions it. A failing task's summary comes before its end."""
        finished = (each for each in self.tasks() if each["state"] in READY_STATES)
        return next((each for each in finished if text in summary(each)), None)

    def await_task(self, text):
        return eventually(lambda: self.find(text))


def summary(task):
    return task["result"] or task["exception"] or ""


class Stage:
    def __init__(self, fleet, cluster, directory):
        self.fleet, self.cluster, self._directory = fleet, cluster, directory
        self.flower = Flower(fleet.roles.flower_url)

    def create(self, name, **spec):
        self.cluster.create(Website(metadata={"name": name}, spec=spec).to_json())

    def await_task(self, name):
        return self.flower.await_task(f"{self.cluster.namespace}/{name}:")

    def run(self, name, **spec):
        self.create(name, **spec)
        return self.await_task(name)

    def run_role(self, name):
        self.cluster.create(Role(metadata={"name": name}).to_json())
        return self.await_task(name)

    def run_batch(self, names, **spec):
        """The others become ready while the first holds the fleet's only slot."""
        first, *others = names
        gate = self._directory / secrets.token_hex(4)
        self.create(first, gate=str(gate), **spec)
        eventually(lambda: self.fleet.maintenance.fleet_state().controllers["website"].running)
        for name in others:
            self.create(name, **spec)
        self.fleet.await_delivery("website")
        gate.touch()
        return [self.await_task(name) for name in names]

    def await_events(self):
        """A worker sends none until Flower asks for them, which it does every five seconds."""
        names = (f"warm-up-{number}" for number in count())

        def is_shown():
            self.create(next(names))
            self.fleet.await_idle("website")
            return self.flower.find("/warm-up-")

        eventually(is_shown)


@contextmanager
def running_stage(plane, cluster, directory):
    section = {"namespaces": [cluster.namespace]}
    config = {"concurrency": 1, "controllers": {"website": section, "role": section}}
    with Fleet(plane, directory, load=[websites.__file__], config=config) as fleet:
        try:
            fleet.install()
            fleet.start("watch", "worker", "flower")
            fleet.await_serving()
            stage = Stage(fleet, cluster, directory)
            stage.await_events()
            yield stage
        finally:
            show_logs(fleet)
