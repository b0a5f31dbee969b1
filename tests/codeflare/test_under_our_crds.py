import re
from pathlib import Path

import pytest
import yaml

from tests.codeflare.manifests import ordering, reserving
from tests.codeflare.scenarios.everything import *  # noqa: F403
from tests.codeflare.scenarios.quotas import OVER_QUOTA
from tests.jobset.driver import name_of, script_pods
from trimtab.controllers.codeflare.demo import DEMO
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.testing import eventually

pytestmark = pytest.mark.slow
CHECKOUT = Path(__file__).parents[2]


def test_the_pages_examples_and_the_demo_work(site, submit, cluster):
    example, tree = re.findall(
        r"```yaml\n(.*?)```", (CHECKOUT / "docs/codeflare.md").read_text(), re.S
    )
    assert (CHECKOUT / "examples/codeflare.yaml").read_text().endswith(example)
    site.configure(mcad={"quotaEnabled": True})
    for subtree in yaml.safe_load_all(tree):
        cluster.create(subtree)
    site.fleet.await_delivery("codeflare")
    training = submit(yaml.safe_load(example)).runs(running=2)
    demo = submit(DEMO.to_json()).is_refused(OVER_QUOTA)
    script_pods(cluster, run_seconds="0")
    training.reaches("Completed", Succeeded=2)
    demo.reaches("Completed", Succeeded=2)


def test_without_openshift_it_says_so_and_goes_on(site, submit, cluster, crds):
    site.configure(instascale={"enabled": True})
    for crd in crds:
        cluster.delete(CustomResourceDefinition, name_of(crd))
    try:
        eventually(lambda: "openshift" not in str(cluster.names(CustomResourceDefinition)))
        large = submit(ordering("large", "m5.large", 2)).is_refused()
        (event,) = eventually(lambda: cluster.events("NotScaled"))
        assert event["note"].endswith("no MachineSet has the instance type m5.large")
        submit(reserving("small", 1)).runs()
        large.delete()
    finally:
        for crd in crds:
            cluster.create(crd)
