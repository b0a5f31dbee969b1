"""The privilege guard, and the operator's ConfigMap."""

import pytest
import yaml

from tests.codeflare.manifests import config_map, item, reserving, template, wrapper
from tests.codeflare.ocm import Ocm
from tests.codeflare.site import CONFIG, Wrapped
from trimtab import ApiError, ConfigMap, Key, Secret
from trimtab.controllers.codeflare import AppWrapper
from trimtab.kube.client import Api
from trimtab.kube.transport import Transport
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.testing import Cluster, eventually

RBAC = "rbac.authorization.k8s.io"
SECRET = template("v1", "Secret", "s")


def binding(name, kind, role):
    subjects = [{"kind": "ServiceAccount", "name": "user"}]
    reference = {"apiGroup": RBAC, "kind": kind, "name": role}
    return template(f"{RBAC}/v1", "RoleBinding", name, subjects=subjects, roleRef=reference)


def refusal(action, *arguments):
    with pytest.raises(ApiError) as refused:
        action(*arguments)
    assert refused.value.status == 403
    assert "guard.appwrappers" in str(refused.value)
    return str(refused.value)


class Guard:
    @pytest.fixture
    def user(self, site, cluster, tmp_path):
        """May write AppWrappers, ConfigMaps, Roles and RoleBindings, in one namespace."""
        site.configure()
        rule = {
            "apiGroups": ["", RBAC, AppWrapper.kind.group],
            "resources": ["appwrappers", "configmaps", "roles", "rolebindings"],
            "verbs": ["create", "get", "list", "patch"],
        }
        cluster.create(template("v1", "ServiceAccount", "user"))
        cluster.create(template(f"{RBAC}/v1", "Role", "user", rules=[rule]))
        cluster.create(binding("user", "Role", "user"))
        path = write_kubeconfig(site.plane, Key(cluster.namespace, "user"), tmp_path / "kubeconfig")
        user = Cluster(Api(Transport(str(path))), cluster.namespace)
        eventually(lambda: user.list(AppWrapper) == [])
        return user

    def test_nobody_wraps_what_they_may_not_create(self, user):
        said = refusal(user.create, wrapper("w", item(config_map("c")), item(SECRET)))
        assert f"GenericItems[1]: system:serviceaccount:{user.namespace}:user may not" in said
        assert said.endswith(f"create secrets in {user.namespace}")
        Wrapped(user, wrapper("w", item(config_map("c")))).runs()

    def test_nor_edits_it_in_later(self, user, submit):
        Wrapped(user, reserving("w", 5))
        edit = {"spec": wrapper("w", item(SECRET))["spec"]}
        assert "may not create secrets" in refusal(user.patch, AppWrapper, "w", edit)

    def test_an_edit_that_leaves_the_items_alone_needs_no_rights_to_them(self, user, submit):
        submit(wrapper("w", item(SECRET))).runs()
        assert user.patch(AppWrapper, "w", {"spec": {"priority": 3}})["spec"]["priority"] == 3

    @pytest.mark.parametrize(
        ("wrapped", "said"),
        [
            (binding("b", "ClusterRole", "admin"), "may not bind clusterroles"),
            (template(f"{RBAC}/v1", "Role", "r", rules=[]), "may not escalate roles"),
            (template("example.com/v1", "NotYetInstalled", "x"), "may not create *.example.com"),
            (wrapper("inner", item(SECRET)), "cannot wrap another"),
        ],
    )
    def test_nor_gains_rights_in_another_way(self, user, wrapped, said):
        assert said in refusal(user.create, wrapper("w", item(wrapped)))

    def test_an_item_cannot_be_dropped_while_it_runs(self, user):
        Wrapped(user, wrapper("w", item(config_map("c")))).runs()
        edit = {"spec": wrapper("w", item(config_map("d")))["spec"]}
        assert "ConfigMap c cannot be dropped" in refusal(user.patch, AppWrapper, "w", edit)

    def test_nothing_is_dispatched_where_the_guard_does_not_reach(self, site, user):
        home = Cluster(site.api, CONFIG.namespace)
        waiting = Wrapped(home, wrapper("w", item(SECRET))).is_refused("AwaitingApproval")
        assert "trimtab approve" in waiting.condition("Backoff")["message"]
        assert not home.exists(Secret, "s")


class Configuration:
    def test_an_absent_config_map_is_created(self, site):
        site.store_config(None)
        site.restart()
        ((key, text),) = site.api.get(ConfigMap.kind, CONFIG)["data"].items()
        assert key == "config.yaml"
        assert yaml.safe_load(text)["mcad"]["backoffTime"] == 20

    @pytest.mark.parametrize(
        ("role", "data", "said"),
        [
            ("worker", {"a": "", "b": ""}, "must hold exactly one key, not 2"),
            ("watch", {"a": "mcad: {backoffTime: soon}"}, "mcad.backoffTime: Input should be"),
            ("worker", {"a": "mcad: ["}, "a: line 1: "),
        ],
    )
    def test_a_bad_one_stops_start_up(self, site, role, data, said):
        site.store_config(data)
        ended = site.trimtab(role)
        assert ended.returncode == 2
        assert ended.stderr.startswith(f"trimtab: ConfigMap {CONFIG}: {said}")

    def test_ocm_without_its_token_stops_start_up(self, site):
        with Ocm() as ocm:
            site.store_config({"a": yaml.safe_dump({"instascale": ocm.settings("absent")})})
            ended = site.trimtab("worker")
            site.store_config(None)
            ocm.shutdown()
        assert ended.returncode == 2
        assert "Secret trimtab-system/absent: must exist, and have the key token" in ended.stderr

    def test_the_flag_and_the_variable_name_another(self, site, cluster):
        cluster.create(config_map("mine"))
        ended = site.trimtab("worker", "--config", "mine", NAMESPACE=cluster.namespace)
        assert f"ConfigMap {cluster.namespace}/mine: must hold exactly one key" in ended.stderr
