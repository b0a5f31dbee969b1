"""Controllers that do whatever a Probe's spec says, and keep a journal of every pass."""

import base64
import json
import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

from trimtab import (
    JSON,
    ConfigMap,
    Controller,
    Denied,
    Key,
    Model,
    Requeue,
    Resource,
    Secret,
    Settings,
    TerminalError,
)


class ProbeSpec(Model):
    value: str = ""
    gate: str = ""
    """The pass waits until a file of this name is beside the journal."""
    seconds: float = 0
    fault: str = ""
    requeue: float | None = None
    children: int = 0
    reads: int = 0
    secret: str = ""
    report: bool = False
    extra: JSON | None = None


class ProbeStatus(Model):
    seen: str = ""


class Probe(Resource, group="test.trimtab.example", version="v1"):
    spec: ProbeSpec
    status: ProbeStatus | None = None


class ProbeSettings(Settings):
    journal: Path


def note(ctx, **entry):
    line = json.dumps({"at": time.monotonic(), "pid": os.getpid(), **entry})
    with ctx.settings(ProbeSettings).journal.open("a") as journal:
        journal.write(line + "\n")


@contextmanager
def journalled(probe, ctx, controller):
    facts = {"controller": controller, "name": probe.name, "run": os.urandom(4).hex()}
    note(ctx, event="start", value=probe.spec.value, **facts)
    try:
        yield facts
    except Exception as error:
        facts["error"] = type(error).__name__
        raise
    finally:
        note(ctx, event="end", **facts)


def misbehave(fault):
    if fault == "raise":
        raise RuntimeError("as asked")
    if fault == "terminal":
        raise TerminalError("as asked", reason="AsAsked")
    if fault == "hang":
        time.sleep(3600)
    if fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)


def act(probe, ctx, controller):
    spec = probe.spec
    with journalled(probe, ctx, controller) as facts:
        gate = ctx.settings(ProbeSettings).journal.with_name(spec.gate or "open")
        while spec.gate and not gate.exists():
            time.sleep(0.01)
        time.sleep(spec.seconds)
        misbehave(spec.fault)
        for _ in range(spec.reads):
            ctx.get(ConfigMap, "absent", live=True)
        if spec.secret:
            facts["secret"] = dict(ctx.get(Secret, spec.secret).data)
        if spec.fault == "quote":
            encoded = facts["secret"]["password"]
            raise ValueError(f"{spec.value} {encoded} {base64.b64decode(encoded)}")

        filled = ctx.slots(ConfigMap)
        facts["children"] = len(filled)
        facts["terminating"] = sum(child.terminating for child in ctx.owned(ConfigMap))
        wanted = {str(slot) for slot in range(spec.children)}
        for slot in sorted(wanted - filled.keys()):
            ctx.fill_slot(slot, ConfigMap(metadata={"generateName": f"{probe.name}-"}))
        for slot in filled.keys() - wanted:
            ctx.delete(filled[slot])
        if spec.report:
            ctx.set_status(probe, ProbeStatus(seen=spec.value))
    return None if spec.requeue is None else Requeue(after=spec.requeue)


def probe_controller(name):
    controller = Controller(
        name, Probe, owns=[ConfigMap], selector=f"team={name}", settings=ProbeSettings
    )
    controller.reconcile(lambda probe, ctx: act(probe, ctx, name))
    return controller


alpha = probe_controller("alpha")
beta = probe_controller("beta")
gamma = probe_controller("gamma")


@alpha.watch(ConfigMap, selector="for", changes=lambda config: dict(config.data))
def probe_named_by_label(config):
    return [Key(config.namespace, config.labels["for"])]


@alpha.watch(Secret)
def probe_named_like_secret(secret):
    return [secret.key]


@gamma.finalize("test.trimtab.example/cleanup", when=lambda probe, ctx: probe.name != "unheld")
def clean_up(probe, ctx):
    note(ctx, event="finalize", name=probe.name)
    return Requeue(after=0.05) if "hold" in probe.annotations else None


@gamma.sweep(every=1)
def count_probes(ctx):
    note(ctx, event="sweep", names=[probe.name for probe in ctx.list(Probe, "team=gamma")])


@gamma.stuck
def is_stuck(probe):
    return "it says so" if probe.spec.value == "stuck" else None


@gamma.validate(Probe, "probe.test.trimtab.example", selector="admission")
def refuse_as_asked(probe, review):
    misbehave(probe.spec.fault)
    if probe.spec.value == "deny":
        raise Denied(f"{review.user['username']} may not")


census = probe_controller("census")
SIZES = census.histogram("census_size", "Probes at each count", ["of"], buckets=[1, 2])


@census.gauge("census_seconds", "What each probe asks for", ["name"])
def seconds_asked(reader):
    return [([each.name], each.spec.seconds) for each in reader.list(Probe, "team=census")]


@census.gauge("census_broken", "Always raises")
def broken(reader):
    raise RuntimeError


@census.sweep(every=3600)
def take_census(ctx):
    names = [probe.name for probe in ctx.list(Probe, "team=census")]
    before = ctx.shared("names")
    ctx.share("names", names, seconds=3600)
    if names != before:
        ctx.observe(SIZES, len(names), of="probes")
    note(ctx, event="sweep", names=names, before=before)
    return Requeue(after=0.01) if names != before else None


@census.watch(Probe, selector="team=census")
def to_census(probe):
    return [census.key_of(take_census)]
