from contextlib import contextmanager
from unittest import mock

from tests.support.cache import cached
from tests.support.passes import spec_of
from trimtab import ConfigMap, Controller, Key, Pod
from trimtab.config.schema import Config
from trimtab.engine.backend import Change
from trimtab.engine.outcome import Outcome
from trimtab.kube.client import Api
from trimtab.spec.streams import OWNER_INDEX
from trimtab.store.backend import RedisBackend
from trimtab.store.cache import CacheLister
from trimtab.store.cache_writer import CacheWriter, Observed
from trimtab.store.claims import Claim
from trimtab.store.client import Store
from trimtab.store.identity import Identity
from trimtab.store.maintenance import Maintenance
from trimtab.store.permits import Permit
from trimtab.store.status import LeaseStatus
from trimtab.store.workqueue import WorkQueue

IDENTITY = Identity("this cluster", b"k" * 32)


class ReadLive(Exception):
    """The backend went to the API server, which these tests do not have."""


class NoTransport:
    def send(self, *args, **kwargs):
        raise ReadLive


def new_spec(name="main", concurrency=20, indexed=False, settings=None):
    """ConfigMaps are reconciled. They own Pods, and hear of those labelled `for`."""
    controller = Controller(name, ConfigMap, owns=[Pod], concurrency=concurrency)
    controller.reconcile(lambda obj, ctx: None)
    controller.watch(Pod, selector="for")(lambda pod: [Key("ns", pod.labels["for"])])
    if indexed:
        controller.index(Pod)(lambda pod: [pod.node_name])
    return spec_of(controller, settings)


def body(kind, name, version, uid=None, **metadata):
    identity = {"namespace": "ns", "name": name, "uid": uid or f"{name}-uid"}
    return kind(metadata={**identity, "resourceVersion": str(version), **metadata}).to_json()


def parent(version, name="a"):
    return body(ConfigMap, name, version)


def child(version, name="child", owner="a", **metadata):
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": f"{owner}-uid"}
    return body(Pod, name, version, ownerReferences=[reference | {"controller": True}], **metadata)


class World:
    def __init__(self, server, **config):
        self.config = Config(redis_url=server.url, lease=600, **config)
        self.store = Store(self.config, IDENTITY)
        self.redis = self.store.redis
        self.redis.flushall()
        self.queue, self.maintenance = WorkQueue(self.store), Maintenance(self.store)
        self.spec, self.cache_writers = {}, {}

    def key(self, *parts):
        return ":".join(["trimtab:epoch", self.maintenance.fleet_state().epoch, *parts])

    def lead(self, spec):
        """With a permit that does not end, unless it has an operator's Lease to wait for."""
        self.redis.delete(self.key("leader", spec.name))
        self.redis.hset("trimtab:meta", "opens_at", 0)
        self.spec[spec.name] = spec
        self.cache_writers[spec.name] = CacheWriter.take(self.store, spec, "watcher")
        if not spec.election:
            permit = Permit(self.cache_writers[spec.name])
            permit.grant(LeaseStatus(state="held"), "ours", permit.clock() + 10**6)

    def sync(self, spec=None, *, bodies=(), version=1):
        """Lead a controller, with no wait for old claims to lapse, and list its streams."""
        spec = spec or new_spec()
        self.lead(spec)
        self.relist(bodies, version, spec.name)
        self.queue.tick([spec])

    def relist(self, bodies, version, controller="main", meanwhile=lambda: None):
        writer = self.cache_writers[controller]
        for stream in writer.spec.streams:
            listed = [b for b in bodies if b["kind"] == stream.kind.name and stream.matches(b)]

            def pages(listed=listed, stream=stream):
                if stream.kind == Pod.kind and not stream.selector:
                    meanwhile()
                yield listed, str(version)

            writer.relist(stream, pages(), writer.position(stream))

    def deliver(self, body, *, removed=False, controller="main", narrowed=None):
        """To each stream that matches, or only to those with, or without, a selector."""
        writer = self.cache_writers[controller]
        for stream in writer.spec.streams:
            chosen = narrowed in (None, bool(stream.selector))
            if stream.kind.name == body["kind"] and stream.matches(body) and chosen:
                writer.deliver(
                    stream, [Observed(body, removed)], body["metadata"]["resourceVersion"]
                )

    def claim(self, controller="main"):
        return self.queue.claim(self.spec[controller])

    def finish(self, claim, result="success", **outcome):
        self.queue.finish(self.spec[claim.controller], claim, Outcome(result, **outcome))

    def drain(self, controller="main"):
        """Run every ready key to success, and return their names in order."""
        names = []
        while claim := self.claim(controller):
            names.append(claim.key.name)
            self.finish(claim)
        return names

    def backend(self, claim=None):
        claim = claim or Claim("main", Key("ns", "a"), "no claim")
        spec = self.spec[claim.controller]
        return RedisBackend(spec, Api(NoTransport()), self.store, claim, float("inf"))

    def lister(self):
        return CacheLister(self.spec["main"], Api(NoTransport()), self.store)

    def write(self, after, before=None, *, gone=False, claim=None):
        kind = Pod.kind if after["kind"] == "Pod" else ConfigMap.kind
        backend = self.backend(claim)
        backend.record(Change(kind, before, after, gone))
        backend.flush()

    def children(self, owner="a"):
        found = self.backend().lister.find(Pod.kind, "ns", OWNER_INDEX, f"{owner}-uid")
        return [(b["metadata"]["name"], int(b["metadata"]["resourceVersion"])) for b in found]

    @contextmanager
    def operations(self):
        """The name of each that is run meanwhile."""
        names = []
        with mock.patch.object(self.store, "exchange", wraps=self.store.exchange) as exchange:
            yield names
        names += (call.args[0] for call in exchange.call_args_list)

    def commands(self):
        return sum(each["calls"] for each in self.redis.info("commandstats").values())

    def cached(self, resource="*"):
        return [each.name for each in cached(self.redis, resource)]

    def backdate(self, zset):
        """Bring every claim, or every delay, to its end."""
        for member in self.redis.zrange(self.key(zset), 0, -1):
            self.redis.zadd(self.key(zset), {member: 1})
        return self.queue.tick(self.spec.values())

    def delay_of(self, name):
        due = self.redis.zscore(self.key("delayed"), f"main ns/{name}")
        seconds, microseconds = self.redis.time()
        return due and due / 1000 - seconds - microseconds / 1e6
