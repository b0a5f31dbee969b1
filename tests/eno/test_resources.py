"""What becomes of each resource: overrides, readiness, order and timers."""

import json
from datetime import datetime

import pytest

from tests.eno.manifests import config_map, definition, item, notes, patch_of
from tests.eno.test_scheduling import NOW, composition
from trimtab import ConfigMap
from trimtab.controllers.eno.hashing import fnv1
from trimtab.controllers.eno.models import ResourceState
from trimtab.controllers.eno.resources.entries import Entry
from trimtab.controllers.eno.resources.expressions import evaluate
from trimtab.controllers.eno.resources.intent import Policy, intent_for
from trimtab.controllers.eno.resources.ordering import waves, winners
from trimtab.controllers.eno.resources.overriding import overridden
from trimtab.controllers.eno.resources.readiness import ready_since
from trimtab.controllers.eno.resources.sync import SyncResult
from trimtab.controllers.eno.resources.timers import Timer, next_timer
from trimtab.controllers.eno.settings import EnoSettings

COMPOSITION = composition()
THEN = "2020-01-01T00:00:00Z"
CONDITION = {"type": "Ready", "status": "True", "reason": "Up", "lastTransitionTime": THEN}
OWNED = {"f:spec": {"f:ports": {'k:{"name":"web"}': {".": {}, "f:port": {}}}}}
LIVE = {
    "metadata": {"managedFields": [{"manager": "eno", "fieldsV1": OWNED}]},
    "spec": {"replicas": 3},
    "status": {"conditions": [CONDITION, CONDITION | {"type": "Other", "status": "False"}]},
}
WEB, DNS = {"name": "web", "port": 1}, {"name": "dns", "port": 2}
SPEC = {"ports": [WEB, DNS], "only": {"one": 1}}


def entry(manifest, *, tombstone=False):
    return Entry(json.dumps(manifest), manifest, tombstone, ResourceState())


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("compareResourceQuantities('1', '1000m')", 0),
        ("compareResourceQuantities('1Gi', '1G')", 1),
        ("compareResourceQuantities('x', '1')", None),
        ("composition.metadata.name.upperAscii() + base64.encode(b'a')", "CYQ=="),
        ("[self.spec.replicas, 1].sort()", [1, 3]),
        ("self.absent", None),
        ("lists.range(200).all(a, lists.range(200).all(b, true))", None),
        ("['aaaa']" + ".map(s, s + s)" * 28 + "[0].contains('a')", None),
        (
            "['aaaa']"
            + ".map(s, s + s)" * 20
            + ".all(s, lists.range(9000).all(n, !s.matches('[bc]$')))",
            None,
        ),
        ("true", True),
    ],
    ids=lambda value: str(value)[:30],
)
def test_cel_has_enos_functions_and_is_bounded(expression, value):
    assert evaluate(expression, LIVE, COMPOSITION) == value


@pytest.mark.parametrize(
    ("override", "live", "changes"),
    [
        ({"path": "self.spec.a['b.c']", "value": 1}, None, {"a": {"b.c": 1}}),
        (
            {"path": "self.spec.ports[1].port", "value": 9},
            None,
            {"ports": [WEB, DNS | {"port": 9}]},
        ),
        ({"path": "self.spec.ports[2].port", "value": 9}, None, {}),
        ({"path": "self.spec.ports[*].port"}, None, {"ports": [{"name": "web"}, {"name": "dns"}]}),
        ({"path": "self.spec.only.one", "value": None}, None, {"only": None}),
        ({"path": "self.spec.n", "valueExpression": "self.spec.replicas"}, LIVE, {"n": 3}),
        ({"path": "self.spec.n", "valueExpression": "1"}, None, {}),
        ({"path": "self.spec.only", "valueExpression": "null"}, LIVE, {}),
        ({"path": "self.spec.n", "value": 1, "condition": "self.absent"}, LIVE, {}),
        ({"path": "self.spec.n", "value": 1, "condition": "!has(self.spec)"}, None, {"n": 1}),
        ({"path": "self.spec.n", "value": 1, "condition": "pathManagedByEno"}, LIVE, {}),
        (
            {
                "path": 'self.spec.ports[name="web"].port',
                "value": 9,
                "condition": "pathManagedByEno",
            },
            LIVE,
            {"ports": [WEB | {"port": 9}, DNS]},
        ),
        ({"path": "self.metadata", "value": 1}, None, {}),
    ],
)
def test_overrides(override, live, changes):
    manifest = config_map("a", overrides=json.dumps([override])) | {"spec": SPEC}
    expected = {name: value for name, value in (SPEC | changes).items() if value is not None}
    assert overridden(manifest, live, COMPOSITION) == manifest | {"spec": expected}


@pytest.mark.parametrize(
    ("checks", "live", "since"),
    [
        ({}, None, NOW),
        ({"readiness": "true"}, None, None),
        ({"readiness": "true", "readiness_b": "false"}, LIVE, None),
        ({"readiness": "self.absent"}, LIVE, None),
        ({"readiness": "1"}, LIVE, None),
        ({"readiness": "self.status.conditions.filter(c, c.type == 'Other')"}, LIVE, None),
        (
            {"readiness": "true", "readiness_b": "self.status.conditions"},
            LIVE,
            datetime.fromisoformat(THEN),
        ),
    ],
)
def test_readiness(checks, live, since):
    assert ready_since(config_map("a", **checks), live, COMPOSITION, NOW) == since


DELETE = {"op": "add", "path": "/metadata/deletionTimestamp", "value": "x"}
EDIT = {"op": "add", "path": "/data", "value": {}}
FREEZE = {"path": "self.metadata.annotations['eno.azure.io/disable-updates']", "value": "true"}


@pytest.mark.parametrize(
    ("manifest", "exists", "deleting", "action"),
    [
        (config_map("a"), False, False, "apply"),
        (config_map("a", replace="true"), False, False, "create"),
        (config_map("a", replace="true"), True, False, "replace"),
        (config_map("a", overrides=json.dumps([FREEZE])), True, False, None),
        (config_map("a", disable_updates="true"), True, True, "delete"),
        (config_map("a", disable_reconciliation="true"), False, False, None),
        (config_map("a", deletion_strategy="ORPHAN"), True, True, None),
        (patch_of("a", "n", EDIT), True, False, "patch"),
        (patch_of("a", "n", EDIT), False, False, None),
        (patch_of("a", "n"), True, False, None),
        (patch_of("a", "n", EDIT), True, True, None),
        (patch_of("a", "n", DELETE, deletion_strategy="orphan"), True, True, "delete"),
    ],
)
def test_the_action(manifest, exists, deleting, action):
    live = ConfigMap(metadata={"name": "a"}) if exists else None
    assert intent_for(entry(manifest), live, COMPOSITION, deleting=deleting).action == action


def test_a_resources_own_setting_beats_its_compositions():
    orphaning = composition(metadata={"annotations": notes(deletion_strategy="orphan")})
    live = ConfigMap(metadata={"name": "a"})
    manifests = config_map("a"), config_map("a", deletion_strategy="foreground")
    actions = [intent_for(entry(each), live, orphaning, deleting=True).action for each in manifests]
    assert actions == [None, "delete"]


@pytest.mark.parametrize(
    ("annotations", "seconds"),
    [
        ({}, None),
        ({"reconcile_interval": "1m30s", "use_default_reconcile_interval": "true"}, 90),
        ({"reconcile_interval": "1ms"}, 1),
        ({"reconcile_interval": "often"}, None),
        ({"use_default_reconcile_interval": "true"}, 300),
    ],
)
def test_the_interval(annotations, seconds):
    assert Policy.of(notes(**annotations)).interval(EnoSettings()) == seconds


def order(manifests, *, deleting):
    found = []
    for wave in waves([entry(each) for each in manifests], deleting=deleting):
        for each in wave:
            each.state = ResourceState(ready=NOW, deleted=True)
        found += [[each.identity.kind for each in wave]] if wave else []
    return found


def test_foundations_come_first_and_go_last():
    manifests = item("v1", "Pod", "a"), item("any/v1", "Secret", "a")
    assert order(manifests, deleting=False) == [["Secret"], ["Pod"]]
    assert order(manifests, deleting=True) == [["Pod"], ["Secret"]]


def test_a_custom_resource_waits_for_a_definition_in_its_own_group():
    manifests = item("g/v1", "Gadget", "a"), definition("g", readiness_group=0)
    assert order(manifests, deleting=False) == [["CustomResourceDefinition"], ["Gadget"]]


def test_of_duplicates_the_higher_hash_wins():
    twins = [entry(config_map("a", data={"k": value})) for value in "xyz"]
    assert set(winners(twins).values()) == {max(twins, key=lambda each: fnv1(each.text))}


def test_errors_back_off_from_5_ms_to_1000_s():
    timer, waits = Timer(), []
    for _ in range(40):
        timer = next_timer(timer, SyncResult(ResourceState(), failed=True), 0)
        waits.append(timer.due)
    assert (waits[0], waits[1], waits[-1]) == (0.005, 0.01, 1000)
