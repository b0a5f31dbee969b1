"""The recipe for steps in docs/moving.md."""

from unittest.mock import Mock, call

import pytest

from tests.test_docs import module_of
from trimtab import TerminalError
from trimtab.testing import Harness


def test_a_retry_goes_on_from_the_failed_step_and_the_third_error_is_final(cluster):
    recipes = module_of("docs/moving.md")
    provider = recipes.provider = Mock()
    provider.create.side_effect = [None, *[ConnectionError()] * 3, None]
    harness = Harness(cluster, recipes.setup)
    cluster.create(recipes.Database(metadata={"name": "db"}, spec={"size": 1}))
    for error in (ConnectionError, ConnectionError, TerminalError):
        with pytest.raises(error):
            harness.reconcile("db")
    harness.reconcile("db")
    assert provider.mock_calls == [call.create("db", "schema"), *[call.create("db", "users")] * 4]
    assert cluster.get(recipes.Database, "db")["status"]["done"] == ["schema", "users"]
