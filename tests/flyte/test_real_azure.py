"""The scenarios that use the data store, with Azurite as Azure's."""

import base64

import pytest

from tests.flyte.emulators import needs
from tests.flyte.manifests import template
from tests.flyte.on_a_store import OnAStore
from tests.flyte.stores import Azurite
from tests.flyte.tenants import Tenants
from trimtab import Pod, merged
from trimtab.controllers.flyte import PluginError
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.storage import DataStore

pytestmark = needs("azurite-blob")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Azurite(tmp_path_factory.mktemp("azurite")) as store:
        yield store


class TestOnAzure(OnAStore):
    test_grants = Tenants.test_g10_an_author_needs_the_project_and_the_folders


def test_no_pod_starts_for_another_account_or_an_unknown_store(run, cluster):
    assert "is not in the account" in run(template(), base="abfs://bucket@other/x").await_failure()
    assert "no store for gs://" in run(template(), "a1", base="gs://bucket/x").await_failure()
    assert cluster.list(Pod) == []


def test_a_wrong_key_is_an_error_that_does_not_show_it(store):
    key = base64.b64encode(b"the-wrong-key").decode()
    storage = merged(store.settings, {"stow": {"config": {"key": key}}})
    with pytest.raises(PluginError, match="abfs://bucket/probe") as refusal:
        DataStore(FlyteSettings(storage=storage)).read_bytes(Location("abfs", "bucket", ("probe",)))
    assert key not in str(refusal.value)
