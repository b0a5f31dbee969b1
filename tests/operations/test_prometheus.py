"""The shipped dashboard and alerts, in a real Prometheus that scrapes a real fleet."""

import json
import shutil
import signal
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import urllib3
import yaml

from tests.support import web
from tests.support.probes import Probe
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process, await_ready
from trimtab.testing import eventually

MONITORING = Path(__file__).parents[2] / "deploy" / "monitoring"
RULES = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((MONITORING / "dashboard.json").read_text())["panels"]


class Prometheus:
    def __init__(self, program, directory, urls):
        targets = [{"targets": [urlsplit(url).netloc for url in urls]}]
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(MONITORING / "alerts.yaml")],
            "scrape_configs": [{"job_name": "trimtab", "static_configs": targets}],
        }
        (directory / "prometheus.yaml").write_text(yaml.safe_dump(config))
        self.address = f"127.0.0.1:{free_port()}"
        flags = (
            f"--config.file={directory / 'prometheus.yaml'}",
            f"--storage.tsdb.path={directory / 'series'}",
            f"--web.listen-address={self.address}",
        )
        self.process = Process("prometheus", [program, *flags], directory / "prometheus.log")
        await_ready("Prometheus", lambda: len(self.query("up == 1")) == len(urls), [self.process])

    def ask(self, path, **fields):
        try:
            reply = web.get(f"http://{self.address}/api/v1/{path}", fields=fields)
        except urllib3.exceptions.HTTPError as error:
            raise OSError from error
        if reply.status == 503:
            raise OSError("not ready")
        assert reply.status == 200, reply.data
        return reply.json()["data"]

    def query(self, text):
        return self.ask("query", query=text)["result"]

    def alerts(self):
        """Those whose condition holds, whether or not it has held for long enough."""
        active = self.ask("alerts")["alerts"]
        assert not any(
            "error expanding" in text for a in active for text in a["annotations"].values()
        )
        return {each["labels"]["alertname"].removeprefix("Trimtab") for each in active}


def test_every_alert_says_what_to_do():
    assert all(rule["annotations"].keys() == {"summary", "action"} for rule in RULES)


@pytest.mark.slow
@pytest.mark.external
def test_every_panel_has_data_and_every_alert_answers_its_fault(launch, proxy, tmp_path, request):
    program = shutil.which("prometheus") or pytest.fail("this test needs prometheus on PATH")
    rig = launch("alpha", "gamma", roles=(), stuck_after=5, max_backoff=0.2)
    rig.install()
    rig.start("watch", "worker", "beat", "webhook")
    rig.await_serving()
    redis = rig.store.redis
    redis.config_set("maxmemory", "100mb")
    prometheus = Prometheus(
        program, tmp_path, [rig.roles.metrics_url, rig.roles.webhook_metrics_url]
    )
    request.addfinalizer(prometheus.process.kill)

    labels = {"admission": "", "team": "gamma"}
    rig.cluster.create(Probe(metadata={"name": "a", "labels": labels}, spec={}).to_json())
    for query in (target["expr"] for panel in PANELS for target in panel["targets"]):
        for variable, value in {
            "$job": "trimtab",
            "$controller": ".*",
            "$__rate_interval": "1m",
        }.items():
            query = query.replace(variable, value)
        eventually(lambda query=query: prometheus.query(query))
    eventually(lambda: prometheus.alerts() == set())

    seen = set()

    def expect(*names):
        eventually(lambda: prometheus.alerts() >= set(names))
        seen.update(names)

    for number in range(5):
        rig.create(f"bad-{number}", fault="raise")
    expect("ReconcilesFailing", "ObjectsStuck")
    for number in range(5):
        rig.cluster.delete(Probe, f"bad-{number}")
    eventually(lambda: prometheus.alerts() == set())

    redis.config_set("maxmemory", int(rig.maintenance.memory().used * 1.2))
    expect("RedisMemoryHigh")
    redis.config_set("maxmemory", 0)

    rig.create("busy", gate="never")
    rig.await_start("busy")
    for role in ("worker", "beat", "webhook"):
        rig.processes(role)[0].kill()
    expect("NoWorkers", "NoBeat", "WebhookDown")
    rig.store.call("tick", serving={})
    redis.zadd(rig.key("fresh", "alpha"), {"ns/old": 1})
    redis.zadd(rig.key("looping", "alpha"), {"ns/hot": 1})
    expect("WorkersDying", "Backlog", "HotLoop")

    proxy.fault = lambda request: 403
    proxy.cut_watches()
    stream = rig.setup.controllers["alpha"].streams[0].id
    eventually(lambda: rig.state().streams[stream].problem)
    redis.hset(rig.key("stream", stream), "contact", 1)
    rig.maintenance.pause("alpha", True)
    expect("StreamSilent", "ControllerPaused")
    eventually(lambda: "Backlog" not in prometheus.alerts())

    redis.set(rig.key("leader", "alpha"), "someone else")
    redis.hset(rig.key("controller", "alpha"), "leader", "someone else")
    expect("NoLeader")
    rig.redis.process.kill()
    expect("RedisDown")
    rig.processes("watch")[0].signal(signal.SIGKILL)
    expect("WatchersDown")
    assert {f"Trimtab{name}" for name in seen} == {rule["alert"] for rule in RULES}
