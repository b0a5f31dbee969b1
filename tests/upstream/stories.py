"""Plays many stories at once, each in a namespace of its own, and records what each step leaves.

A story is a generator that yields a name at each point where the two operators must agree. All
take a step together, so that one look at the whole cluster tells whether it has come to rest.
"""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.jobset.driver import script_pods
from tests.upstream.snapshots import at_rest, bodies_in
from trimtab.testing import Cluster

REST_SECONDS = 6
"""Longer than KubeRay's polls, at which it copies a cluster's status."""


def lasting_namespace(api):
    """Its pods run until the story ends them."""
    cluster = Cluster.in_new_namespace(api)
    script_pods(cluster, run_seconds="3600")
    return cluster


def all_at_once(function, items):
    with ThreadPoolExecutor(12) as pool:
        return dict(zip(items, pool.map(function, items), strict=True))


def record(api, stories, kinds, describe):
    """By story, what `describe(bodies)` gave at each point, or else the error that ended it."""
    clusters = {name: lasting_namespace(api) for name in stories}
    playing = {name: story(clusters[name]) for name, story in stories.items()}
    records = {name: {} for name in stories}

    def advance(name):
        try:
            return next(playing[name], None)
        except Exception as error:
            records[name] = error

    def look(names):
        found = defaultdict(list)
        for body in bodies_in(Cluster(api, ""), kinds):
            found[body["metadata"]["namespace"]].append(body)
        return {name: describe(found[clusters[name].namespace]) for name in names}

    points = stories
    while points := {name: at for name, at in all_at_once(advance, points).items() if at}:
        for name, state in at_rest(partial(look, points), REST_SECONDS).items():
            records[name][points[name]] = state
    return records


def told(records, name):
    if isinstance(records[name], Exception):
        raise records[name]
    return records[name]


def by_name(*stories):
    return {each.__name__: each for each in stories}
