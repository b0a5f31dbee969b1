"""Several controllers on one watch."""

import queue
from contextlib import closing

import pytest

from tests.store.world import new_spec
from trimtab import ApiError
from trimtab.kube.watch import WatchEvent
from watchers import shared_watches
from watchers.shared_watches import SharedWatches

STREAM, OTHER_KIND, _ = new_spec().streams


class Connection(queue.Queue):
    is_closed = False

    def send(self, *versions, size=1):
        bodies = ({"metadata": {"resourceVersion": str(each)}} for each in versions)
        self.put([WatchEvent("MODIFIED", body, size) for body in bodies])

    def batches(self):
        while batch := self.get():
            if isinstance(batch, Exception):
                raise batch
            yield batch

    def close(self):
        self.is_closed = True
        self.put(None)


class Server:
    def __init__(self):
        self.connections, self._watches, self._subscriptions = [], SharedWatches(60), []

    def watch(self, *_, **__):
        self.connections.append(Connection())
        return self.connections[-1]

    def follow(self, checkpoint, stream=STREAM):
        subscription = self._watches.subscribe(stream, str(checkpoint), self)
        self._subscriptions.append(subscription)
        batches = iter(subscription)
        assert next(batches) == []
        versions = (int(e.body["metadata"]["resourceVersion"]) for b in batches for e in b)
        return subscription, versions

    def close(self):
        for each in self._subscriptions:
            each.close()


@pytest.fixture
def server():
    with closing(Server()) as server:
        yield server


def test_each_gets_every_event_after_its_own_checkpoint_from_one_connection(server):
    (_, first), (_, ahead) = server.follow(5), server.follow(10)
    server.connections[0].send(6, 10, 11)
    assert [next(first) for _ in range(3)] == [6, 10, 11]
    _, late = server.follow(6)
    server.connections[0].close()
    assert (list(ahead), list(late), len(server.connections)) == ([11], [10, 11], 1)


def test_one_that_would_miss_an_event_gets_a_connection_of_its_own(server):
    _, first = server.follow(5)
    server.follow(4)[0].close()
    server.follow(5, OTHER_KIND)
    assert len(server.connections) == 3
    server.connections[0].send(6, 7, size=shared_watches.RECENT_BYTES)
    assert next(first) == 6
    server.follow(6)
    assert len(server.connections) == 3
    server.follow(5)
    assert len(server.connections) == 4


def test_the_connection_ends_with_its_last_subscriber(server):
    (one, _), (other, versions) = server.follow(5), server.follow(5)
    one.close()
    server.connections[0].send(6)
    assert next(versions) == 6
    other.close()
    assert server.connections[0].is_closed


def test_an_error_reaches_each_after_the_events_before_it(server):
    followers = [server.follow(5)[1] for _ in range(2)]
    server.connections[0].send(6)
    server.connections[0].put(ApiError("too old", 410))
    for versions in followers:
        assert next(versions) == 6
        with pytest.raises(ApiError, match="too old"):
            next(versions)


def test_one_that_lags_is_dropped_with_no_gap_and_holds_up_nobody(server):
    (_, quick), (_, slow) = server.follow(0), server.follow(0)
    for version in range(1, 9):
        server.connections[0].send(version, size=shared_watches.MOST_BYTES_BEHIND // 2)
        assert next(quick) == version
    assert list(slow) == [1, 2, 3]
