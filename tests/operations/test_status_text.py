from datetime import UTC, datetime

from trimtab.inspection.connections import Layer
from trimtab.inspection.failures import Trouble
from trimtab.inspection.status import ControllerStatus, PausedObject, ProcessStatus, Status
from trimtab.inspection.status_text import show_status, show_wide_status
from trimtab.inspection.watch import frame
from trimtab.inspection.webhooks import WebhookStatus
from trimtab.store.limit_status import LimitState

OURS = [
    "codeflare",
    "codeflare-quota",
    "eno",
    "eno-inputs",
    "eno-slices",
    "eno-symphonies",
    "eno-syntheses",
    "flyte",
    "jobset",
    "jobset-placement",
    "ray",
    "ray-job",
    "ray-service",
]


def fleet(names, workers=2, **fields):
    busy = {"queued": 12_000, "longest_wait_seconds": 90, "running": 100, "limit": 100}
    healthy = {"leader": "a" * 63, "synced": True, "served": True, "paused": False, "failing": 0}
    process = {"name": "a" * 63, "version": "0.1.0", "started_at": datetime.now(UTC)}
    roles = ["beat", "flower", "watch", "watch", *["worker"] * workers]
    return Status(
        api_server=Layer(address="a" * 100),
        redis=Layer(address="a" * 100),
        redis_memory_bytes=12e9,
        redis_memory_limit_bytes=16e9,
        webhooks=[WebhookStatus(address="a" * 100, ok=True, detail="2 ready")],
        paused={},
        processes=[ProcessStatus(role=role, controllers=names, **process) for role in roles],
        controllers=[ControllerStatus(name=n, streams=[], **busy, **healthy) for n in names],
        **{"paused_objects": []} | fields,
    )


def test_a_healthy_fleet_fits_one_screen_however_large():
    for names in (OURS, [f"controller-{number}" for number in range(200)]):
        lines = show_status(fleet(names, workers=500)).splitlines()
        assert len(lines) < 24
        assert max(map(len, lines)) <= 80
    assert all(f"\n{name} " in show_status(fleet(OURS)) for name in OURS)


def test_so_does_one_whose_objects_wait_for_many_limits():
    rate = {"name": "vendor", "qps": 0.5, "burst": 1, "in_use": 0, "waiting": 9000, "first": []}
    limits = [LimitState(key="k" * 200, held_for=n % 2 * 30, **rate) for n in range(100)]
    status = fleet(OURS, outside_limits=limits, outside_limit_count=5000)
    status.controllers[-1].waiting = {"vendor": 9000}
    text = show_status(status)
    assert len(text.splitlines()) < 24
    assert max(map(len, text.splitlines())) <= 80
    for said in ("at 0.5 calls a second", "held off for 30s", "and 4997 more", "\nray-service "):
        assert said in text
    assert "(4900 more)" in show_wide_status(status)


def test_trouble_comes_first_and_is_bounded_and_wide_has_the_rest():
    names = [f"c{number}" for number in range(200)]
    trouble = {"controller": "c7", "stuck": False, "message": "m" * 1000, "seconds": 5}
    status = fleet(
        names,
        problems=[
            *(f"{name}: no watcher leads it." for name in names),
            *(f"c1: the watch of kind{number} is behind by 1." for number in range(50)),
        ],
        troubles=[Trouble(reason=f"Cause{n}", objects=names, **trouble) for n in range(30)],
        paused_objects=[PausedObject(resource="r", namespace="n", name=n, since="") for n in names],
    )
    status.controllers[199].failing = 3
    short, wide = show_status(status), show_wide_status(status)
    assert short.startswith("! c0, c1, c2 and 197 more: no watcher leads it.\n")
    assert "! -o wide shows 43 more problems." in short
    assert "-o wide shows 26 more causes: 5200 objects of c7." in short
    assert "r/c0 -n n, r/c1 -n n, r/c2 -n n and 197 more" in short
    assert "\nc199 " in short
    assert len(short.splitlines()) < 60
    assert all(each in wide for each in ("kind49", "Cause29", "r/c199", "\nc150 "))


def test_a_frame_keeps_its_top_on_a_small_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("LINES", "6")
    text = "\n".join(["x" * 50, *"abcdef"])
    _, *rows = frame(text, is_terminal=True).splitlines()
    assert rows == ["x" * 40, "x" * 10, "a", "... and 5 more lines"]
    assert frame(text, is_terminal=False).endswith(f"\n{text}\n\n")
