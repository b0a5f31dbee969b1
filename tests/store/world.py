from trimtab import ConfigMap, Controller, Key, Pod, Settings
from trimtab.config.schema import Config
from trimtab.engine.backend import Change
from trimtab.engine.enabled import Enabled
from trimtab.engine.outcome import Outcome
from trimtab.engine.streams import OWNER_INDEX
from trimtab.kube.client import Api
from trimtab.store.backend import CachedBackend
from trimtab.store.feed import Lead, Observed
from trimtab.store.identity import Identity
from trimtab.store.permits import Permit, Standing
from trimtab.store.queue import Claim, Queue
from trimtab.store.script import Store
from trimtab.store.upkeep import Upkeep

IDENTITY = Identity("this cluster", b"k" * 32)


class ReadLive(Exception):
    """The backend went to the API server, which these tests do not have."""


class NoTransport:
    def send(self, *args, **kwargs):
        raise ReadLive


def enable(name="main", concurrency=20, indexed=False):
    """ConfigMaps are reconciled. They own Pods, and hear of those labelled `for`."""
    controller = Controller(name, ConfigMap, owns=[Pod], concurrency=concurrency)
    controller.reconcile(lambda obj, ctx: None)
    controller.watch(Pod, selector="for")(lambda pod: [Key("ns", pod.labels["for"])])
    if indexed:
        controller.index(Pod)(lambda pod: [pod.node_name])
    return Enabled(controller, Settings())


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
        self.queue, self.upkeep = Queue(self.store), Upkeep(self.store)
        self.enabled, self.leads = {}, {}

    def key(self, *parts):
        return ":".join(["trimtab:epoch", self.upkeep.survey().epoch, *parts])

    def lead(self, enabled):
        """With a permit that does not end, unless it has an operator's Lease to wait for."""
        self.redis.delete(self.key("leader", enabled.name))
        self.redis.hset("trimtab:meta", "opens_at", 0)
        self.enabled[enabled.name] = enabled
        self.leads[enabled.name] = Lead.take(self.store, enabled, "watcher")
        if not enabled.election:
            permit = Permit(self.leads[enabled.name])
            permit.grant(Standing(state="held"), "ours", permit.clock() + 10**6)

    def sync(self, enabled=None, *, bodies=(), version=1):
        """Lead a controller, with no wait for old leases to lapse, and list its streams."""
        enabled = enabled or enable()
        self.lead(enabled)
        self.relist(bodies, version, enabled.name)
        self.queue.tick([enabled])

    def relist(self, bodies, version, controller="main", meanwhile=lambda: None):
        lead = self.leads[controller]
        for stream in lead.enabled.streams:
            listed = [b for b in bodies if b["kind"] == stream.kind.name and stream.matches(b)]

            def pages(listed=listed, stream=stream):
                if stream.kind == Pod.kind and not stream.selector:
                    meanwhile()
                yield listed, str(version)

            lead.relist(stream, pages(), lead.position(stream))

    def deliver(self, body, *, removed=False, controller="main", narrowed=None):
        """To each stream that matches, or only to those with, or without, a selector."""
        lead = self.leads[controller]
        for stream in lead.enabled.streams:
            chosen = narrowed in (None, bool(stream.selector))
            if stream.kind.name == body["kind"] and stream.matches(body) and chosen:
                lead.deliver(stream, [Observed(body, removed)], body["metadata"]["resourceVersion"])

    def claim(self, controller="main"):
        return self.queue.claim(self.enabled[controller])

    def finish(self, claim, result="success", **outcome):
        self.queue.finish(self.enabled[claim.controller], claim, Outcome(result, **outcome))

    def drain(self, controller="main"):
        """Run every ready key to success, and return their names in order."""
        names = []
        while claim := self.claim(controller):
            names.append(claim.key.name)
            self.finish(claim)
        return names

    def backend(self, claim=None):
        claim = claim or Claim("main", Key("ns", "a"), "no lease")
        enabled = self.enabled[claim.controller]
        return CachedBackend(enabled, Api(NoTransport()), self.store, claim, float("inf"))

    def write(self, after, before=None, *, gone=False, claim=None):
        kind = Pod.kind if after["kind"] == "Pod" else ConfigMap.kind
        backend = self.backend(claim)
        backend.record(Change(kind, before, after, gone))
        backend.flush()

    def children(self, owner="a"):
        found = self.backend().find(Pod.kind, "ns", OWNER_INDEX, f"{owner}-uid")
        return [(b["metadata"]["name"], int(b["metadata"]["resourceVersion"])) for b in found]

    def backdate(self, zset):
        """Bring every lease, or every delay, to its end."""
        for member in self.redis.zrange(self.key(zset), 0, -1):
            self.redis.zadd(self.key(zset), {member: 1})
        return self.queue.tick(self.enabled.values())

    def delay_of(self, name):
        due = self.redis.zscore(self.key("delayed"), f"main ns/{name}")
        seconds, microseconds = self.redis.time()
        return due and due / 1000 - seconds - microseconds / 1e6
