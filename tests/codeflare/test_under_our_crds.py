import re
from pathlib import Path

import pytest
import yaml

from tests.codeflare.scenarios.everything import *  # noqa: F403
from tests.codeflare.scenarios.quotas import OVER_QUOTA
from tests.jobset.driver import script_pods
from trimtab.controllers.codeflare import wrappers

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
    demo = submit(wrappers.demo.to_json()).is_refused(OVER_QUOTA)
    script_pods(cluster, run_seconds="0")
    training.reaches("Completed", Succeeded=2)
    demo.reaches("Completed", Succeeded=2)
