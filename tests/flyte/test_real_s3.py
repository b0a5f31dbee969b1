"""The scenarios that use the data store, with SeaweedFS as S3."""

import pytest

from tests.flyte.on_a_store import OnAStore
from tests.flyte.real import needs_isolation, needs_seaweedfs
from tests.flyte.stores import SeaweedFS
from trimtab import merged
from trimtab.controllers.flyte import PluginError
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.storage import DataStore

pytestmark = [pytest.mark.slow, needs_isolation, needs_seaweedfs]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with SeaweedFS(tmp_path_factory.mktemp("seaweedfs")) as store:
        yield store


class TestOnS3(OnAStore):
    pass


def test_a_wrong_key_is_an_error_that_does_not_show_it(store):
    storage = merged(store.settings, {"stow": {"config": {"secret_key": "the-wrong-key"}}})
    with pytest.raises(PluginError, match="s3://bucket/probe") as refusal:
        DataStore(FlyteSettings(storage=storage)).read_bytes(Location("s3", "bucket", ("probe",)))
    assert "the-wrong-key" not in str(refusal.value)


def test_a_request_that_the_server_refuses_is_no_outage(store):
    with pytest.raises(PluginError, match="400"):
        DataStore(FlyteSettings(storage=store.settings)).write(Location("s3", "b", ("x",)), b"")
