"""The code of docs/admission.md."""

import pytest

from tests.test_docs import python_in
from trimtab import ApiError, Namespace, Pod, ServiceAccount
from trimtab.testing import Fleet, eventually


@pytest.mark.slow
def test_the_pages_hooks_do_what_it_says(control_plane, cluster, tmp_path):
    (page := tmp_path / "page.py").write_text(python_in("docs/admission.md"))
    config = {"installation": "page", "controllers": {"cache": {"namespaces": [cluster.namespace]}}}
    caches = f"/apis/hooks.example.com/v1/namespaces/{cluster.namespace}/caches"
    cache = {"apiVersion": "hooks.example.com/v1", "kind": "Cache", "spec": {"engine": "Redis"}}
    cache["metadata"] = {"generateName": "a", "labels": {"keep": ""}}
    cluster.patch(Namespace, cluster.namespace, {"metadata": {"labels": {"stage": "production"}}})

    def refusal(method, path, body=None):
        with pytest.raises(ApiError) as refused:
            cluster.api.request(method, path, body, query={"command": "sh", "stdout": "true"})
        return str(refused.value)

    def admitted():
        stored = cluster.api.request("POST", caches, cache)
        return stored["spec"]["engine"] == "redis" and stored

    with Fleet(control_plane, tmp_path, load=[page], config=config) as fleet:
        fleet.install()
        fleet.use_service_accounts()
        fleet.start("webhook")
        stored = eventually(admitted)
        path = f"{caches}/{stored['metadata']['name']}"
        assert "cannot be changed" in refusal("PUT", path, stored | {"spec": {"engine": "other"}})
        assert "remove the label" in refusal("DELETE", path)

        eventually(lambda: cluster.exists(ServiceAccount, "default"))
        spec = {"nodeSelector": {"no": "node"}, "containers": [{"name": "a", "image": "a"}]}
        cluster.create(Pod(metadata={"name": "a", "labels": {"cache": ""}}, spec=spec))
        said = refusal("POST", Pod.kind.path(cluster.namespace, "a", "exec"))
        assert "admin may not run commands" in said
