"""With the guard off, and workers that may create only some kinds."""

import pytest

from tests.codeflare.manifests import config_map, item, template, wrapper
from tests.codeflare.site import Wrapped
from trimtab import ConfigMap
from trimtab.testing import Cluster, Fleet, eventually


@pytest.mark.slow
def test_it_needs_no_webhook_and_a_forbidden_kind_fails_only_its_wrapper(control_plane, tmp_path):
    cluster = Cluster.in_new_namespace(control_plane.api)
    section = {"guard": False, "register_webhooks": False, "item_resources": ["configmaps"]}
    config = {"controllers": {"codeflare": section | {"namespaces": [cluster.namespace]}}}
    with Fleet(control_plane, tmp_path, controllers=["codeflare"], config=config) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("watch", "worker")
        items = item(config_map("first")), item(template("v1", "Secret", "s"))
        failed = eventually(lambda: Wrapped(cluster, wrapper("failed", *items))).reaches("Failed")
        assert "secrets is forbidden" in failed.condition("Failed")["message"]
        misspelt = item(config_map("unmade")), item(config_map("typo") | {"dta": {}})
        refused = Wrapped(cluster, wrapper("misspelt", *misspelt)).reaches("Failed")
        assert "[1].generictemplate.dta: unknown field" in refused.condition("Failed")["message"]
        Wrapped(cluster, wrapper("fine", item(config_map("fine")))).runs()
        eventually(lambda: not cluster.exists(ConfigMap, "first"))
