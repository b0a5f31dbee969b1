"""What the probe controllers say they did: an account that owes nothing to the queue's own."""

import json
from dataclasses import dataclass


@dataclass
class Run:
    controller: str
    name: str
    value: str
    pid: int
    start: float
    end: float | None = None
    error: str | None = None
    children: int | None = None
    terminating: int | None = None
    secret: dict | None = None


class Journal:
    def __init__(self, path):
        self.path = path
        path.touch()

    def entries(self, event=None):
        whole_lines = self.path.read_text().split("\n")[:-1]
        return [each for each in map(json.loads, whole_lines) if event in (None, each["event"])]

    def runs(self, name=None, value=None):
        runs = {}
        for each in self.entries():
            if each["event"] == "start":
                fields = (each[field] for field in ("controller", "name", "value", "pid", "at"))
                runs[each["run"]] = Run(*fields)
            elif each["event"] == "end":
                run = runs[each["run"]]
                run.end, run.error = each["at"], each.get("error")
                run.terminating = each.get("terminating")
                run.children, run.secret = each.get("children"), each.get("secret")
        return [r for r in runs.values() if name in (None, r.name) and value in (None, r.value)]

    def finished(self, name=None, value=None):
        return [run for run in self.runs(name, value) if run.end]

    def open_gate(self, gate):
        self.path.with_name(gate).touch()


def most_at_once(runs):
    steps = sorted([(run.start, 1) for run in runs] + [(run.end, -1) for run in runs if run.end])
    running = most = 0
    for _, step in steps:
        running += step
        most = max(most, running)
    return most
