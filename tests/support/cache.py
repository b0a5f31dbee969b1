"""What Redis holds of objects, for tests that look at it or tamper with it."""

import json
from typing import NamedTuple


class Cached(NamedTuple):
    redis: object
    records_key: bytes
    name: str

    @property
    def _bodies_key(self):
        return self.records_key.replace(b":records:", b":bodies:", 1)

    @property
    def body(self):
        return self.redis.hget(self._bodies_key, self.name)

    def replace_body(self, body, version=None):
        self.redis.hset(self._bodies_key, self.name, body)
        if version:
            row = json.loads(self.redis.hget(self.records_key, self.name))
            self.redis.hset(self.records_key, self.name, json.dumps(row | {"version": version}))

    def hide(self):
        self.redis.hdel(self.records_key, self.name)
        self.redis.hdel(self._bodies_key, self.name)


def cached(redis, resource="*", epoch="*"):
    """Every object of which anything is kept, be it only a tombstone or a body."""
    found = {
        Cached(redis, key.replace(b":bodies:", b":records:", 1), name.decode())
        for part in ("records", "bodies")
        for key in redis.keys(f"trimtab:epoch:{epoch}:{part}:{resource}/*")
        for name in redis.hkeys(key)
        if name
    }
    return sorted(found, key=lambda each: each[1:])


def the_cached(redis, kind, namespace, name):
    (found,) = [e for e in cached(redis, kind.kind.resource) if e.name == f"{namespace}/{name}"]
    return found
