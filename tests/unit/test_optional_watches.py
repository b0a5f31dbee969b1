"""A watch that the settings switch off costs no stream and no right."""

import pytest

from trimtab import ConfigMap, Controller, Node, Settings
from trimtab.install.permissions import _to_reconcile, _to_watch
from trimtab.sdk.controller import declaration_of
from trimtab.spec.controller import specs_of


class Options(Settings):
    follow_nodes: bool = False


maps = Controller("maps", ConfigMap, settings=Options)
maps.reconcile(lambda obj, ctx: None)


@maps.watch(Node, enabled=lambda settings: settings.follow_nodes)
def nothing(node):
    return []


@maps.index(Node)
def by_name(node):
    return [node.name]


def spec_with(**settings):
    return specs_of(declaration_of(maps), Options(**settings), home=None)["maps"]


@pytest.mark.parametrize("enabled", [False, True])
def test_a_kind_is_watched_and_readable_only_while_its_watch_is_enabled(enabled):
    spec = spec_with(follow_nodes=enabled)
    assert bool(spec.streams_for(Node.kind)) == enabled
    for rights in (_to_watch(spec), _to_reconcile(spec)):
        assert ("nodes" in {each.resource for each in rights}) == enabled


def test_workers_and_watchers_that_disagree_on_it_share_no_cache():
    assert spec_with().fingerprint != spec_with(follow_nodes=True).fingerprint
