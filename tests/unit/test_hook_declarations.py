import re

import pytest

from tests.support import gates
from tests.support.gates import GROUP, Gate
from trimtab import ConfigError, Controller, Permission, Resource
from trimtab.admission.registration import configurations
from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.kinds import ConfigMap, Node, Pod, PodSpec, ValidatingWebhookConfiguration
from trimtab.sdk.controller import declaration_of
from trimtab.spec.controller import specs_of
from trimtab.spec.installation import Home
from trimtab.spec.settings import Settings

NAME = "a.example.com"


class Plain(Resource, group="example.com", version="v1"):
    spec: PodSpec


def webhooks_of(controller, **settings):
    specs = specs_of(declaration_of(controller), Settings(**settings), Home())
    found = configurations(Setup(Config(), specs))
    return {each["name"]: each for one in found for each in one.to_json()["webhooks"]}


def paths_of(controller):
    webhooks = webhooks_of(controller).items()
    return {name: each["clientConfig"]["service"].get("path") for name, each in webhooks}


@pytest.fixture
def plain():
    controller = Controller("plain", Plain)
    controller.reconcile(lambda obj, ctx: None)
    return controller


def allow(obj, review):
    pass


@pytest.mark.parametrize(
    ("action", "kind", "options", "remedy"),
    [
        ("validate", Pod, {"name": "pods"}, "three or more parts"),
        ("validate", Pod, {"name": "A.example.com"}, "lower-case"),
        ("validate", Pod, {"operations": "DELETE"}, "takes a list"),
        ("validate", Pod, {"operations": []}, "takes a list"),
        ("validate", Pod, {"operations": ["delete"]}, "did you mean DELETE?"),
        ("validate", Pod, {"operations": ["CONNECT"]}, "needs a subresource"),
        ("mutate", Pod, {"operations": ["CREATE", "DELETE"]}, "use `validate`"),
        ("mutate", Pod, {"subresource": "exec"}, "use `validate`"),
        ("validate", Pod, {"subresource": "evict"}, "did you mean eviction?"),
        ("validate", Pod, {"subresource": "scale"}, "choose from status"),
        ("validate", Pod, {"subresource": ["status"]}, "takes one name"),
        ("validate", Pod, {"subresource": "exec", "operations": ["CREATE"]}, "always CONNECT"),
        ("validate", Pod, {"subresource": "eviction", "selector": "a"}, "review.get(Pod, review"),
        ("validate", ConfigMap, {"subresource": "status"}, "has no subresources"),
        ("validate", Plain, {"subresource": "scale"}, "ScalePaths"),
        ("validate", Node, {"namespace_selector": "a"}, "use `selector`"),
        ("validate", Pod, {"namespace_selector": "a b"}, "cannot read 'a b'"),
        ("validate", Pod, {"selector": ["a"]}, "as kubectl"),
        ("validate", Pod, {"timeout": 31}, "from 1 to 30"),
        ("validate", Pod, {"timeout": 0.5}, "whole seconds"),
        ("validate", Pod, {"timeout": "5s"}, "whole seconds"),
        ("validate", Pod, {"required": "Ignore"}, "or False"),
        ("validate", Pod, {"failure_policy": "Ignore"}, "required=False"),
        ("mutate", Pod, {"subresources": ["status"]}, "did you mean subresource?"),
        ("validate", Pod, {"permissions": Permission(Pod, "get")}, "takes a list"),
        ("validate", ValidatingWebhookConfiguration, {}, "calls no hook"),
    ],
)
def test_a_misdeclared_hook_fails_with_its_remedy(plain, action, kind, options, remedy):
    with pytest.raises(ConfigError, match=f"controller plain: hook .*{re.escape(remedy)}"):
        getattr(plain, action)(kind, **{"name": NAME} | options)(allow)


def test_two_hooks_of_one_configuration_need_two_names(plain):
    plain.mutate(Pod, NAME)(allow)
    plain.validate(Pod, NAME)(allow)
    with pytest.raises(ConfigError, match="rename one"):
        plain.validate(Node, NAME)(allow)


def test_the_first_hook_on_a_kind_keeps_the_path_that_released_servers_answer_on():
    paths = paths_of(gates.gates)
    by_kind = GROUP.replace(".", "-")
    assert paths[f"first.{GROUP}"] == f"/gates/validate-{by_kind}-v1-gate"
    assert paths[f"one.{GROUP}"] == f"/gates/mutate-{by_kind}-v1-gate"
    assert paths[f"verify.author.{GROUP}"] == f"/gates/verify-{by_kind}-v1-gate"
    assert paths[f"scale.validate.first.{GROUP}"] == f"/gates/validate-scale-gates-{by_kind}"
    assert paths[f"namespaced.{GROUP}"] == "/gates/validate--v1-configmap"
    assert paths[f"system.namespaced.{GROUP}"] == "/gates/validate--v1-configmap"
    own = [path for name, path in paths.items() if not name.startswith("system.")]
    assert len(set(own)) == len(own)


def test_the_webhook_for_a_scale_has_the_terms_of_its_hook():
    webhooks = webhooks_of(gates.gates)
    for name in ("lenient", "production"):
        hook, scale = webhooks[f"{name}.{GROUP}"], webhooks[f"scale.validate.{name}.{GROUP}"]
        for term in ("failurePolicy", "timeoutSeconds", "namespaceSelector"):
            assert scale[term] == hook[term]
    assert webhooks[f"scale.verify.author.{GROUP}"]["failurePolicy"] == "Fail"


@pytest.mark.parametrize(
    ("kind", "options", "settings", "is_split"),
    [
        (Pod, {}, {}, True),
        (Pod, {"selector": "!skip", "namespace_selector": "a!=b"}, {}, True),
        (Node, {}, {"namespaces": ["a"]}, True),
        (Pod, {"selector": "chosen"}, {}, False),
        (Pod, {"namespace_selector": "chosen"}, {}, False),
        (Pod, {}, {"namespaces": ["kube-system"]}, False),
        (Pod, {"required": False}, {}, False),
        (Gate, {}, {}, False),
    ],
)
def test_only_a_hook_that_nobody_opted_into_spares_the_system(
    plain, kind, options, settings, is_split
):
    plain.validate(kind, NAME, **options)(allow)
    assert (f"system.{NAME}" in webhooks_of(plain, **settings)) == is_split


def test_a_check_of_authors_spares_nobody():
    pods = Controller("pods", Pod)
    pods.reconcile(lambda obj, ctx: None)
    pods.authorize(NAME, fields=lambda pod: pod.spec)(allow)
    policies = {name: each["failurePolicy"] for name, each in webhooks_of(pods).items()}
    assert policies == {f"sign.{NAME}": "Ignore", f"verify.{NAME}": "Fail"}


@pytest.mark.parametrize(
    "options", [{"operations": ["DELETE"]}, {"subresource": "status"}, {"selector": "a"}]
)
def test_typos_are_still_refused_beside_a_hook_that_sees_only_some_writes(plain, options):
    plain.validate(Plain, NAME, **options)(allow)
    paths = paths_of(plain)
    assert paths["fields.plains.example.com"] != paths[NAME]
