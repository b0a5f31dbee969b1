"""A controller with generated child names and a finalizer, which keeps its own records.

An API request gets through only under a claim, and a lost claim is never regained. So a pass held
its claim from the end of its first accepted request to the start of its last.
"""

import asyncio
import json
import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

from trimtab import ConfigMap, Controller, Model, Resource, Settings

WORK_SECONDS = 0.15
MISDEEDS = ("raise", "hang", "spin", "kill", "freeze")


class Size(Model):
    size: int


class Herd(Resource, group="test.trimtab.example", version="v1"):
    spec: Size
    status: Size | None = None


class HerdSettings(Settings):
    directory: Path


class Records:
    def __init__(self, herd, ctx):
        self.directory = ctx.settings(HerdSettings).directory
        self._facts = {"run": os.urandom(6).hex(), "name": herd.name, "team": herd.labels["team"]}

    def note(self, event, **facts):
        line = json.dumps({"event": event, "at": time.monotonic(), **self._facts, **facts})
        with (self.directory / "records").open("a") as records:
            records.write(line + "\n")

    @contextmanager
    def request(self, *, write):
        began = time.monotonic()
        self.note("attempt", write=write)
        yield
        self.note("accepted", began=began)


def misbehave_once(records):
    """The harness leaves a file, and whichever pass removes it does the deed."""
    for misdeed in MISDEEDS:
        try:
            (records.directory / misdeed).unlink()
        except FileNotFoundError:
            continue
        if misdeed == "raise":
            raise RuntimeError("as asked")
        if misdeed == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if misdeed == "freeze":
            records.note("frozen", pid=os.getpid())
            signal.raise_signal(signal.SIGSTOP)
        if misdeed == "hang":
            time.sleep(3600)
        while misdeed == "spin":
            pass


def observe(herd, ctx):
    records = Records(herd, ctx)
    began = time.monotonic()
    children = ctx.owned(ConfigMap)
    with records.request(write=False):
        ctx.get(ConfigMap, "proof", live=True)
    records.note("saw", children=sorted(child.uid for child in children), began=began)
    # Or a worker that was paused during that read would undo another's clean-up.
    if ctx.may("make the outside resource"):
        (records.directory / "outside" / herd.name).touch()
    return records


def resize(herd, ctx, records):
    filled = ctx.slots(ConfigMap)
    wanted = {str(slot) for slot in range(herd.spec.size)}
    for slot in sorted(wanted - filled.keys()):
        child = ConfigMap(metadata={"generateName": f"{herd.name}-", "labels": {"herd": herd.name}})
        with records.request(write=True):
            created = ctx.fill_slot(slot, child)
        records.note("created", child=created.uid)
        misbehave_once(records)
    for slot in sorted(filled.keys() - wanted):
        records.note("deleting", child=filled[slot].uid)
        with records.request(write=True):
            ctx.delete(filled[slot])
        records.note("deleted", child=filled[slot].uid)
        misbehave_once(records)
    with records.request(write=False):
        ctx.get(ConfigMap, "proof", live=True)
    ctx.set_status(herd, herd.spec)


def reconcile(herd, ctx):
    records = observe(herd, ctx)
    time.sleep(WORK_SECONDS)
    resize(herd, ctx, records)


async def reconcile_async(herd, ctx):
    """Its misdeeds block the event loop."""
    records = observe(herd, ctx)
    await asyncio.sleep(WORK_SECONDS)
    resize(herd, ctx, records)


def finalize(herd, ctx):
    (ctx.settings(HerdSettings).directory / "outside" / herd.name).unlink(missing_ok=True)


def herd_controller(team, reconcile):
    controller = Controller(
        team, Herd, owns=[ConfigMap], selector=f"team={team}", settings=HerdSettings
    )
    controller.reconcile(reconcile)
    controller.finalize("test.trimtab.example/outside")(finalize)
    return controller


east, west = herd_controller("east", reconcile), herd_controller("west", reconcile_async)

# To show that the checker can fail. The product has no such switches.
if sabotage := os.environ.get("CHAOS_SABOTAGE"):
    from trimtab.store.backend import RedisBackend
    from trimtab.store.workqueue import WorkQueue

    owner, method = {
        "claim check": (WorkQueue, "check_claim"),
        "write-through": (RedisBackend, "record"),
    }[sabotage]
    setattr(owner, method, lambda *_: None)
