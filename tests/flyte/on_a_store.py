"""The scenarios that use the data store, for each module that supplies another."""

from tests.flyte.outages import StoreFailures
from tests.flyte.scenarios import Scenarios as All
from trimtab.controllers.flyte.locations import Location
from trimtab.controllers.flyte.settings import FlyteSettings
from trimtab.controllers.flyte.storage import DataStore


class OnAStore(StoreFailures):
    test_arguments = All.test_arguments_are_filled_in
    test_success = All.test_a_pod_that_succeeds_completes_its_action
    test_retry = All.test_a_task_that_raises_is_retried
    test_missing_outputs = All.test_outputs_that_never_come_exhaust_the_system_failures
    test_cache = All.test_a_cached_task_is_a_hit_the_second_time
    test_connector = All.test_a_connectors_job_outlives_the_workers

    def test_an_object_is_written_read_and_removed(self, store):
        ours = DataStore(FlyteSettings(storage=store.settings))
        location = Location.of(f"{store.top}/a b/é+1", None, "uri")
        assert (ours.read_bytes(location), ours.exists(location)) == (None, False)
        ours.write(location, b"data")
        assert (ours.read_bytes(location), store.read(str(location))) == (b"data", b"data")
        ours.remove(location)
        ours.remove(location)
        assert not ours.exists(location)
