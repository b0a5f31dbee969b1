"""What `check_faults` takes for the same end state."""

from trimtab import Pod
from trimtab.testing import eventually
from trimtab.testing.state_diff import plain


def test_a_pods_node_counts_only_if_the_scheduler_did_not_choose_it(cluster):
    def compared_node(name, **spec):
        spec["containers"] = [{"name": "main", "image": "busybox"}]
        cluster.create(Pod(metadata={"name": name}, spec=spec))
        eventually(lambda: cluster.get(Pod, name)["spec"]["nodeName"])
        return plain(cluster.get(Pod, name), cluster.namespace)["spec"]["nodeName"]

    assert compared_node("scheduled") == "<node>"
    assert compared_node("pinned", nodeName="sandbox") == "sandbox"
