"""Each scenario returns what it saw, and says what both a Harness and a fleet must show it."""

import json
import re
import time
from typing import NamedTuple

import pytest

from tests.parity.subjects import (
    COPY_TO,
    HELD_OFF_SECONDS,
    REVISION,
    VAULT,
    WAKES,
    Chore,
    Claim,
    Grant,
    Order,
    Region,
    Spec,
    Trial,
    chores,
    claims,
    copier,
    grants,
    orders,
    regions,
    trials,
)
from tests.support.tenants import tenant
from trimtab import ApiError, ConfigMap, Namespace, Secret, Service
from trimtab.kinds import PodTemplate, RoleBinding
from trimtab.testing import eventually

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
PASSWORD = "hunter2-parity"
SCENARIOS = []


class Scenario(NamedTuple):
    controller: object
    play: object
    expected: object


class Containing:
    def __init__(self, *texts):
        self.texts = texts

    def __eq__(self, other):
        return all(each in other for each in self.texts)

    def __repr__(self):
        return f"a text with {self.texts}"


def scenario(controller, expected, *, name="", slow=False):
    def add(play):
        marks = [pytest.mark.slow] if slow else []
        made = Scenario(controller, play, expected)
        SCENARIOS.append(pytest.param(made, id=name or play.__name__, marks=marks))

    return add


def applied_secret(name, **annotations):
    """As kubectl and kapp leave one, with a copy under a name that nobody could know, too."""
    copy = json.dumps({"kind": "Secret", "stringData": {"password": PASSWORD}})
    copies = {LAST_APPLIED: copy, "kapp.k14s.io/original": copy, "example.com/mine": copy}
    metadata = {"name": name, "annotations": copies | annotations}
    return Secret(metadata=metadata, stringData={"password": PASSWORD})


def annotate(cluster, kind, name, **annotations):
    cluster.patch(kind, name, {"metadata": {"annotations": annotations}})


def refusal(write):
    with pytest.raises(ApiError) as refused:
        write()
    return refused.value.status, str(refused.value)


@scenario(copier, [["chosen"], "bmV3", ["chosen", "later"]])
def secrets_are_selected_by_annotation(side):
    side.here.create(applied_secret("chosen", **{COPY_TO: side.there.namespace}))
    side.here.create(applied_secret("later"))
    side.settle()
    first = side.there.names(Secret)
    side.here.patch(Secret, "chosen", {"stringData": {"password": "new"}})
    annotate(side.here, Secret, "later", **{COPY_TO: side.there.namespace})
    side.settle()
    return [first, side.there.get(Secret, "chosen")["data"]["password"], side.there.names(Secret)]


@scenario(trials, ["first", "first", "third"])
def a_secrets_annotations_reach_watch_and_changes(side):
    side.here.create(applied_secret("waker", say="first", **{WAKES: "waker", REVISION: "1"}))
    side.create(Trial, "waker", "read_secret")
    results = [side.result(Trial, "waker")]
    for change in ({"say": "second"}, {"say": "third", REVISION: "2"}):
        annotate(side.here, Secret, "waker", **change)
        results.append(side.result(Trial, "waker"))
    return results


@scenario(trials, ["uid", "note"])
def an_index_sees_no_copy_of_a_secrets_data(side):
    side.here.create(applied_secret("indexed", note=PASSWORD))
    hidden = ["data", "type", "managedFields", LAST_APPLIED, "kapp.k14s.io/original"]
    side.create(Trial, "indexed", "find_secrets", ["uid", "note", "example.com/mine", *hidden])
    return side.result(Trial, "indexed")


@scenario(trials, ["live"])
def only_a_live_read_has_managed_fields(side):
    side.create(Trial, "managed", "see_managed_fields")
    return side.result(Trial, "managed")


@scenario(trials, {"cached": [["type"], ["type"]], "live": True, "found": ["trimmed-kept"]})
def a_narrowed_cache_holds_less(side):
    spec = {"type": "ExternalName", "externalName": "example.invalid", "ports": [{"port": 1}]}
    for name in ("kept", "other"):
        metadata = {"name": f"trimmed-{name}", "labels": {name: "yes"}}
        side.here.create(Service(metadata=metadata, spec=spec))
    side.settle()
    side.create(Trial, "trimmed", "read_services")
    return side.result(Trial, "trimmed")


@scenario(trials, ["unlabelled", 0])
def a_child_outside_the_selector_is_found_by_name_alone(side):
    owner = side.create(Trial, "unlabelled")
    reference = {name: owner[name] for name in ("apiVersion", "kind")} | {"controller": True}
    reference |= {name: owner["metadata"][name] for name in ("name", "uid")}
    side.here.create(ConfigMap(metadata={"name": "unlabelled", "ownerReferences": [reference]}))
    side.here.patch(Trial, "unlabelled", {"spec": {"do": "read_past_a_selector"}})
    return side.result(Trial, "unlabelled")


@scenario(trials, [None, None, "done", "done"])
def selector_and_when_choose_objects(side):
    side.create(Trial, "unselected", labels={"parity": "ignored"})
    side.create(Trial, "skipped", annotations={"skip": ""})
    before = [side.result(Trial, name) for name in ("unselected", "skipped")]
    side.here.patch(Trial, "unselected", {"metadata": {"labels": None}})
    annotate(side.here, Trial, "skipped", skip=None)
    return before + [side.result(Trial, name) for name in ("unselected", "skipped")]


@scenario(trials, ["first", "first", "second"])
def changes_filters_updates(side):
    side.create(Trial, "filtered", "echo", annotations={"say": "first"})
    results = [side.result(Trial, "filtered")]
    for change in ({"metadata": {"annotations": {"say": "second"}}}, {"spec": {"given": 1}}):
        side.here.patch(Trial, "filtered", change)
        results.append(side.result(Trial, "filtered"))
    return results


@scenario(trials, [True, False])
def a_deletion_reaches_the_clean_up_whatever_changes_says(side):
    side.create(Trial, "leaving", "linger")
    side.settle()
    side.here.delete(Trial, "leaving")
    side.settle(lambda: not side.here.exists(Trial, "leaving"))
    return [side.here.exists(ConfigMap, "leaving-was-here"), side.here.exists(Trial, "leaving")]


@scenario(trials, True)
def an_object_that_no_longer_passes_when_is_still_cleaned_up(side):
    side.create(Trial, "lapsed", "linger")
    side.settle()
    annotate(side.here, Trial, "lapsed", skip="")
    side.settle()
    side.here.delete(Trial, "lapsed")
    side.settle()
    return side.here.exists(ConfigMap, "lapsed-was-here")


@scenario(orders, [1, 1, 2, 3])
def spec_only_counts_the_spec_and_other_peoples_changes_to_children(side):
    side.create(Order, "counted", "count_passes")
    results = [side.result(Order, "counted")]
    for kind, change in (
        (Order, {"metadata": {"labels": {"no": "matter"}}}),
        (Order, {"spec": {"given": 1}}),
        (ConfigMap, {"data": {"passes": "drifted"}}),
    ):
        side.here.patch(kind, "counted", change)
        results.append(side.result(Order, "counted"))
    return results


@scenario(orders, [4, 2])
def attempts_are_counted_and_start_again(side):
    side.create(Order, "retried", "fail_until", 4)
    side.settle(lambda: side.here.get(Order, "retried")["status"])
    first = side.result(Order, "retried")
    side.here.patch(Order, "retried", {"spec": {"given": 2}})
    side.settle(lambda: side.here.get(Order, "retried")["status"]["result"] != first)
    return [first, side.result(Order, "retried")]


@scenario(orders, [1, True], slow=True)
def a_long_wait_for_a_limit_is_no_attempt(side):
    began = time.monotonic()
    side.create(Order, "held-off", "be_held_off")
    side.settle(lambda: side.here.get(Order, "held-off")["status"])
    return [side.result(Order, "held-off"), time.monotonic() - began >= HELD_OFF_SECONDS]


@scenario(trials, [None, 1, "done"])
def a_terminal_error_waits_for_a_change(side):
    side.create(Trial, "terminal", "give_up", "never")
    side.settle()
    first, (event,) = side.result(Trial, "terminal"), side.here.events("GaveUp-terminal")
    side.here.patch(Trial, "terminal", {"spec": {"given": None}})
    return [first, event.get("series", {}).get("count", 1), side.result(Trial, "terminal")]


@scenario(trials, ["absent", "there"], slow=True)
def a_kind_that_an_object_names_is_watched(side):
    side.create(Trial, "follower", "follow", "v1/PodTemplate")
    first = side.result(Trial, "follower")
    template = {"spec": {"containers": [{"name": "a", "image": "example.invalid/a"}]}}
    metadata = {"name": "follower", "labels": {"say": "there"}}
    side.here.create(PodTemplate(metadata=metadata, template=template))
    side.settle(lambda: side.here.get(Trial, "follower")["status"]["result"] != first)
    return [first, side.result(Trial, "follower")]


@scenario(trials, 'Permission("limitranges", "watch")', slow=True)
def a_kind_that_an_object_names_needs_the_watchers_permission(side):
    side.create(Trial, "blind", "follow", "v1/LimitRange")
    error = side.watch_error("limitranges")
    side.here.delete(Trial, "blind")
    return re.search(r"Permission\(.*?\)", error)[0]


def finding(controller, kind, name, do, given, expected):
    @scenario(controller, expected, name=name.replace("-", "_"))
    def play(side):
        side.create(kind, name, do, given)
        return side.result(kind, name)


def failing(controller, kind, name, do, given, *texts, slow=False):
    @scenario(controller, Containing(*texts), name=name.replace("-", "_"), slow=slow)
    def play(side):
        own = name if kind.kind.namespaced else f"{side.here.namespace}-{name}"
        side.create(kind, own, do, given, labels={"side": side.here.namespace})
        try:
            return side.error(kind, own)
        finally:
            if not kind.kind.namespaced and side.here.exists(kind, own):
                side.here.delete(kind, own)


finding(grants, Grant, "an-empty-name-is-not-found", "read_no_name", None, [True])
finding(trials, Trial, "a-permission-holds-in-its-namespace", "read_account", VAULT, True)
finding(trials, Trial, "a-proxy-call-needs-a-permission", "call_a_pod", None, 403)
finding(grants, Grant, "may-bind", "grant", {"kind": "RoleBinding", "role": "view"}, "done")

GET, CREATE = 'add Permission(KIND, "get"', 'add Permission(KIND, "create"'
failing(trials, Trial, "an-empty-name-of-a-secret", "read_no_name", True, "cannot name an object")
failing(trials, Trial, "a-permission-elsewhere", "read_account", None, GET, 'namespace="HERE"')
failing(trials, Trial, "an-unwatched-namespace", "read_elsewhere", None, GET, 'namespace="default"')
failing(trials, Trial, "an-unwatched-kind", "read_node", None, GET + ', namespace="")')
failing(trials, Trial, "an-unserved-kind", "read_unserved", None, GET)
failing(trials, Trial, "an-apply-that-creates", "apply_without_create", None, CREATE)
failing(trials, Trial, "a-large-shared-value", "share_too_much", None, "at most 1 MiB")
failing(chores, Chore, "a-long-await", "await", None, "deadline passed during an await", slow=True)
failing(regions, Region, "a-late-write", "write", None, "the deadline passed")
failing(regions, Region, "a-late-call", "call", None, "before a call outside", slow=True)

ESCALATIONS = {
    "a-role-binding": (
        {"kind": "RoleBinding", "role": "admin"},
        'Permission(ClusterRole, "bind", names=["admin"])',
    ),
    "a-cluster-role-binding": (
        {"kind": "ClusterRoleBinding", "role": "edit"},
        'Permission(ClusterRole, "bind", names=["edit"])',
    ),
    "a-role": ({"kind": "Role"}, 'Permission(Role, "escalate")'),
    "a-cluster-role": ({"kind": "ClusterRole"}, 'Permission(ClusterRole, "escalate")'),
}
for name, (given, permission) in ESCALATIONS.items():
    failing(grants, Grant, f"{name}-that-escalates", "grant", given, f"add {permission} to")


@scenario(grants, Containing('"bind", names=[its roleRef])'), slow=True)
def a_patch_of_a_binding_escalates_too(side):
    role = {"apiGroup": RoleBinding.kind.group, "kind": "ClusterRole", "name": "admin"}
    side.here.create(RoleBinding(metadata={"name": "joined"}, roleRef=role))
    side.create(Grant, "joined", "join")
    return side.error(Grant, "joined")


@scenario(regions, [0, 1])
def a_key_with_a_namespace_wakes_a_cluster_scoped_object(side):
    name = side.here.namespace
    side.create(Region, name, labels={"side": name})
    first = side.result(Region, name)
    side.here.create(ConfigMap(metadata={"name": "regional", "labels": {"region": name}}))
    return [first, side.result(Region, name)]


@scenario(claims, ["admin", "a worker"])
def hooks_see_the_workers_own_writes(side):
    side.create(Claim, "stamped", "read")
    return side.result(Claim, "stamped")


@scenario(claims, [(422, Containing("spec.do: cannot be that")), 500])
def hooks_refuse_and_have_only_their_own_permissions(side):
    invalid, prying = (
        refusal(lambda: side.create(Claim, "refused", do))  # noqa: B023
        for do in ("invalid", "pry")
    )
    return [invalid, prying[0]]


@scenario(claims, [(403, Containing("not yours")), ["tenant", "a worker"]])
def an_author_is_checked_and_known(side):
    user = tenant(side.plane, side.here.namespace, Claim)
    greedy = Claim(metadata={"name": "greedy"}, spec=Spec(given=VAULT))
    refused = refusal(lambda: user.create(greedy))
    user.create(Claim(metadata={"name": "modest"}, spec=Spec()))
    return [refused, side.result(Claim, "modest")]


@scenario(claims, [403, Containing("it is kept"), ['299 - "someone wants this"']])
def a_hook_warns_and_refuses_a_deletion(side):
    side.here.create(ConfigMap(metadata={"name": "kept", "labels": {"parity": "keep"}}))
    path = ConfigMap.kind.path(side.here.namespace, "kept")
    reply = side.here.api.transport.send("DELETE", path, {}, None, 30)
    return [reply.status, json.loads(reply.data)["message"], [reply.headers["warning"]]]


@scenario(claims, [200, 403, 200])
def an_optional_hook_judges_a_subresource_in_chosen_namespaces(side):
    def answer(name):
        patch = {"metadata": {"annotations": {"at": str(time.time())}}}
        try:
            return side.there.patch(Service, name, patch, "status") and 200
        except ApiError as error:
            return error.status

    for name in ("judged", "crashing"):
        spec = {"type": "ExternalName", "externalName": "example.invalid"}
        side.there.create(Service(metadata={"name": name}, spec=spec))
    before = answer("judged")
    side.there.patch(Namespace, side.there.namespace, {"metadata": {"labels": {"parity": ""}}})
    eventually(lambda: answer("judged") != before)
    return [before, answer("judged"), answer("crashing")]
