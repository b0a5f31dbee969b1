"""More seeds for `apply`, and for a plan's idea of it, than `make test` has time for."""

import pytest

from tests.engine.histories import check_random_history
from tests.engine.intents import INTENTS
from tests.engine.passes import Passes, install_gadgets

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", INTENTS)
def test_g11_apply_and_plan_agree_with_the_server(cluster, kind):
    install_gadgets(cluster.api)
    passes = Passes(cluster)
    assert sum(check_random_history(passes, kind, seed) for seed in range(3, 26)) > 0
