"""The scenarios that use the data store, with fake-gcs-server as GCS."""

import pytest

from tests.flyte.emulators import needs
from tests.flyte.on_a_store import OnAStore
from tests.flyte.stores import FakeGcs

pytestmark = needs("fake-gcs-server")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with FakeGcs(tmp_path_factory.mktemp("gcs")) as store:
        yield store


class TestOnGcs(OnAStore):
    pass
