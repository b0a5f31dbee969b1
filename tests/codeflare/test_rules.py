"""The pure rules: demand, templates, trees, requeuing, the ledger's orders and the config."""

from contextlib import suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.codeflare import manifests as m
from trimtab import Invalid, Key, Node, Pod, merged
from trimtab.config.options import Options
from trimtab.config.setup import Setup
from trimtab.controllers.codeflare import AppWrapper, QuotaSubtree, keys
from trimtab.controllers.codeflare.amounts import Amount, total
from trimtab.controllers.codeflare.demand import demand_of
from trimtab.controllers.codeflare.instascale.requests import MachineOwner, request_of
from trimtab.controllers.codeflare.progress import Observed, advance, is_done
from trimtab.controllers.codeflare.queueing import status as statuses
from trimtab.controllers.codeflare.queueing.capacity import Capacity
from trimtab.controllers.codeflare.queueing.decision import decide
from trimtab.controllers.codeflare.queueing.orders import Order, still_owed
from trimtab.controllers.codeflare.queueing.snapshot import Observation
from trimtab.controllers.codeflare.queueing.usage import capacity_of
from trimtab.controllers.codeflare.quota.trees import trees_of
from trimtab.controllers.codeflare.settings import CodeFlareSettings, translate
from trimtab.controllers.codeflare.status import Draft
from trimtab.controllers.codeflare.templates import rendered, tolerations_of
from trimtab.controllers.codeflare.validation import check_templates
from trimtab.engine.explanations import note_on, pages_of
from trimtab.errors import ConfigError
from trimtab.kube.names import is_label_value
from trimtab.sandbox.node import node_manifest

NOW = 1_700_000_000
MI = 2**20


def stored(manifest, kind=AppWrapper):
    name = manifest["metadata"]["name"]
    metadata = {"namespace": "n", "uid": name, "resourceVersion": "1", "generation": 1}
    metadata["creationTimestamp"] = "2023-01-01T00:00:00Z"
    return kind.from_json(merged(manifest, {"metadata": metadata}))


def with_status(wrapper, status):
    return AppWrapper.from_json(wrapper.to_json() | {"status": status.to_json()})


def dispatched(wrapper, at):
    draft = Draft(with_status(wrapper, statuses.admitted_status(wrapper, 0, at)), at)
    draft.start()
    return with_status(wrapper, draft.status)


@pytest.mark.parametrize(
    ("item", "demand"),
    [
        (m.item(m.replicated("a", 3), m.needing(1, 2)), Amount(2000)),
        (m.item(m.replicated("a", 3, gpus=1)), Amount(300, 96 * MI, 3)),
        (m.item(m.job("a", 5, initContainers=m.pod_spec(9)["containers"])), Amount(100, 32 * MI)),
        (m.item(m.config_map("a")), Amount()),
        (
            m.item(m.config_map("a"), m.needing(0) | {"limits": {"cpu": 2, "memory": "1G"}}),
            Amount(2000, 10**9),
        ),
    ],
)
def test_demand(item, demand):
    assert demand_of(stored(m.wrapper("w", item))) == demand


FIELDS = "metadata name labels spec template containers replicas resources requests cpu tolerations"
anything = st.recursive(
    st.sampled_from([None, True, -1, 2, 1.5, "", "x", "1e999", "500m"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=3)
    ),
    max_leaves=6,
)


@st.composite
def damaged(draw, value):
    if not (isinstance(value, dict | list) and draw(st.integers(0, 5))):
        return draw(anything)
    if isinstance(value, list):
        return [draw(damaged(value[0]))]
    key = draw(st.sampled_from(sorted(value)))
    return value | {key: draw(damaged(value[key]))}


@given(damaged(m.replicated("a")).filter(lambda template: isinstance(template, dict)))
def test_a_damaged_template_is_refused_or_rendered_and_never_raises_anything_else(template):
    wrapper = stored(m.wrapper("w", {"generictemplate": template}))
    with suppress(Invalid):
        check_templates(wrapper)
        assert min(demand_of(wrapper)) >= 0
        assert all(isinstance(each, dict) for each in tolerations_of(wrapper))
        assert rendered(wrapper.items[0], wrapper, "")["metadata"]["labels"][m.WRAPPER] == "w"


def test_a_long_name_is_cut_and_bare_pod_templates_get_labels():
    wrapper = stored(m.wrapper("w", m.item(m.job("j" * 70))))
    body = rendered(wrapper.items[0], wrapper, "")
    assert body["metadata"]["name"] == "j" * 63
    labels = body["spec"]["template"]["metadata"]["labels"]
    assert labels == {m.WRAPPER: "w", "resourceName": "j" * 63}


@pytest.mark.parametrize(
    ("words", "status", "done"),
    [("Failed, complete", "True", True), ("Complete", "False", False), ("Failed,", "True", False)],
)
def test_completion_words(words, status, done):
    (item,) = stored(m.wrapper("w", m.item(m.job("j"), done=words))).items
    assert (
        is_done(item, {"status": {"conditions": [{"type": "Completed", "status": status}]}}) is done
    )


@pytest.mark.parametrize(
    ("policy", "waits"),
    [
        ({}, [300, 300, 600, 1200]),
        ({"timeInSeconds": 10, "growthType": "linear"}, [10, 10, 20, 30]),
        ({"timeInSeconds": 10, "growthType": "other"}, [10, 10, 10, 10]),
        ({"timeInSeconds": 10, "maxTimeInSeconds": 15}, [10, 10, 15, 15]),
        ({"timeInSeconds": 10, "initialTimeInSeconds": 3}, [3, 10, 20, 40]),
    ],
)
def test_waits_between_requeuings(policy, waits):
    scheduling = {"minAvailable": 1, "requeuing": policy}
    wrapper, nothing = (
        stored(m.reserving("w", 1, schedulingSpec=scheduling)),
        Observed([], False, None),
    )
    for turn, wait in enumerate(waits):
        wrapper = dispatched(wrapper, start := NOW + 10_000 * turn)
        early = advance(wrapper, nothing, start + wait - 1)
        assert (early.status.admitted, early.look_again_in) == (True, 1)
        wrapper = with_status(wrapper, advance(wrapper, nothing, start + wait).status)
        assert wrapper.waiting


def test_min_available_is_checked_every_minute_and_not_between():
    wrapper = dispatched(stored(m.reserving("w", 1, schedulingSpec={"minAvailable": 1})), NOW)
    passed = Observed([], False, last_check=NOW + 300)
    assert advance(wrapper, passed, NOW + 359).status.admitted
    assert not advance(wrapper, passed, NOW + 360).status.admitted


def admitted_among(wrappers, owed=(), now=NOW):
    node = Node.from_json(node_manifest("node", capacity={"cpu": "4"}))
    settings = CodeFlareSettings()
    observation = Observation(wrappers, owed, Capacity([node], [], {}), [], settings, now)
    return [each.key.name for each in decide(observation.snapshot, settings.mcad).admitted]


def test_an_order_holds_capacity_until_it_is_carried_out_or_void():
    chosen, urgent = stored(m.reserving("chosen", 4)), stored(m.reserving("urgent", 4, priority=9))
    order = Order.to("admit", chosen)
    assert admitted_among([chosen, urgent]) == ["urgent"]
    assert admitted_among([chosen, urgent], [order]) == []

    running = dispatched(chosen, NOW)
    evicted = with_status(running, statuses.evicted_status(running, NOW + 1))
    edited = AppWrapper.from_json(merged(chosen.to_json(), {"metadata": {"generation": 2}}))
    owed = [still_owed([order], {"chosen": each}) for each in (chosen, running, evicted, edited)]
    assert owed == [[order], [], [], []]


@pytest.mark.parametrize("labels", [{}, {keys.WRAPPER: "w"}], ids=["unlabelled", "labelled"])
@pytest.mark.parametrize("reads_until_gone", range(4))
def test_a_pod_that_goes_between_two_reads_is_never_taken_to_stay(labels, reads_until_gone):
    metadata = {"labels": labels, "deletionTimestamp": "2023-11-14T22:13:20Z"}
    pod = stored(
        merged(m.pod("p", cpu=3), {"metadata": metadata, "spec": {"nodeName": "node"}}), Pod
    )
    reads = count()

    def present():
        return [pod] if next(reads) < reads_until_gone else []

    ctx = SimpleNamespace(
        list=lambda _: [Node.from_json(node_manifest("node", capacity={"cpu": "4"}))],
        find=lambda index, value: [each for each in present() if value in index.values(each)],
        sums=lambda total: {k: v for each in present() for k, v in total.amounts(each).items()},
    )
    capacity = capacity_of([], ctx)
    (unused,) = capacity.unused.values()
    assert (unused + total(capacity.leaving([], NOW - 60).values())).millicores == 4000
    assert not capacity.leaving([], NOW + 60)


def test_an_evicted_wrapper_waits_its_whole_backoff():
    running = dispatched(stored(m.reserving("w", 1)), NOW)
    evicted = with_status(running, statuses.evicted_status(running, NOW + 1))
    assert [admitted_among([evicted], now=NOW + later) for later in (20, 21)] == [[], ["w"]]


def test_a_tree_leaves_out_what_is_unsound_and_limits_what_any_node_names():
    declared = [
        m.subtree("t", None, m.node("a", cpu=4), m.node("second-root")),
        m.subtree("t", "a", m.node("b", **{"example.com/gpu": 2}), m.node("b")),
        m.subtree("t", "c", m.node("d")),
        m.subtree("t", "d", m.node("c")),
    ]
    (tree,) = trees_of(stored(each, QuotaSubtree) for each in declared)
    quotas = {name: (node.quota.millicores, node.quota.gpus) for name, node in tree.nodes.items()}
    assert (quotas, tree.leaves) == ({"a": (4000, 0), "b": (0, 2)}, {"b"})
    assert tree.nodes["b"].quota.bytes > 2**63
    assert sorted(flaw.node for flaw in tree.flaws) == ["b", "c", "d", "second-root"]


def test_types_pair_with_entries_across_items_and_add_up():
    items = [m.item(m.config_map(name), m.needing(1, 1), m.needing(1, 2)) for name in "ab"]
    wrapper = stored(m.wrapper("w", *items, labels={"orderedinstance": "x_y_x"}))
    assert request_of(wrapper) == {"x": 2, "y": 2}


def test_long_marks_are_labels_and_stay_distinct():
    marks = {MachineOwner(namespace="n" * 60 + end, name="w" * 60, uid="").mark for end in "ab"}
    assert [is_label_value(mark) for mark in marks] == [True, True]


def test_the_config_that_is_created_means_the_defaults():
    section = translate(CodeFlareSettings.first_document, {})["controllers"]["codeflare"]
    assert CodeFlareSettings(**section).model_dump() == CodeFlareSettings().model_dump()


def test_upstreams_file_lies_under_our_section_and_unknown_keys_are_ignored(tmp_path):
    (tmp_path / "theirs.yaml").write_text(
        "kuberay: {a: 1}\nmcad: {preemption: true, backoffTime: 3, agentConfigs: x}\n"
        "clientConnection: {qps: 7}\nhealth: {bindAddress: ':81', livenessEndpointName: alive}"
    )
    ours = tmp_path / "ours.yaml"
    ours.write_text("controllers: {codeflare: {config: theirs.yaml, mcad: {backoffTime: 9}}}")
    setup = Setup.load(Options(["codeflare"], config=ours))
    found = setup.controllers["codeflare"].settings
    assert (found.mcad.preemption, found.mcad.backoff_time, found.qps) == (True, 9, 7)
    assert (found.config_map, setup.config.health.liveness_path) == ("", "/alive")


def test_a_missing_file_is_not_taken_for_a_config_map():
    with pytest.raises(ConfigError, match="No such file"):
        Setup.load(Options(["codeflare"], config=Path("absent.yaml")))


def test_a_token_is_never_sent_in_the_clear():
    with pytest.raises(Invalid, match="ocmURL: must be an https URL"):
        translate({"instascale": {"ocmURL": "http://ocm.invalid"}}, {})


def test_notes_span_pages_and_later_ones_replace_them_all():
    shared = dict(pages_of("c", {Key("n", str(number)): f"#{number}" for number in range(1000)}))
    assert note_on("c", Key("n", "999"), shared.get) == "#999"
    shared |= pages_of("c", {})
    assert note_on("c", Key("n", "999"), shared.get) is None


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_retry_with_the_same_outcome_changes_no_status(dynamic):
    settings = CodeFlareSettings(mcad={"dynamicPriority": dynamic})

    def after_a_try(wrapper, now):
        observation = Observation([wrapper], [], Capacity([], [], {}), [], settings, now)
        (result,) = decide(observation.snapshot, settings.mcad).results
        return with_status(wrapper, statuses.waiting_status(wrapper, result, settings.mcad, now))

    refused = after_a_try(stored(m.reserving("w", 1, priorityslope=1)), NOW)
    assert refused.status.step == "Backoff"
    assert after_a_try(refused, NOW + 100).to_json() == refused.to_json()
