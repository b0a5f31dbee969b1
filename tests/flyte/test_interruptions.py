"""A launch that is interrupted as it saves leaves word, so that the next pass loses no job."""

import pytest

from tests.flyte import manifests
from tests.flyte.services import Connector
from tests.flyte.stores import FileStore
from trimtab import DeadlineExceeded
from trimtab.controllers.flyte import Phase, Task, TaskAction
from trimtab.controllers.flyte.plugins.connector import ConnectorPlugin
from trimtab.controllers.flyte.settings import FlyteSettings


class Context:
    """Stores the intent to launch, but not the job. The deadline passes in one of the writes."""

    def __init__(self, settings, action, interrupted_write):
        self._settings, self._interrupted_write = settings, interrupted_write
        self._shared, self._writes = {}, 0
        self.action, self.now = action, action.created_at

    def settings(self, _):
        return self._settings

    def client(self, make):
        return make(self._settings)

    def may(self, action=""):
        return True

    def share(self, name, value, *, seconds):
        self._shared[name] = value

    def shared(self, name):
        return self._shared.get(name)

    def set_status(self, action, status):
        self._writes += 1
        if self._writes == 1:
            self.action = action.model_copy(update={"status": status})
        if self._writes == self._interrupted_write:
            raise DeadlineExceeded("too late")
        return self.action


@pytest.mark.parametrize("write", [1, 2], ids=["saving the intent", "saving the job"])
def test_an_interrupted_launch_ends_with_exactly_one_job(tmp_path, write):
    store = FileStore(tmp_path)
    body = manifests.action(manifests.template(type="batch"), base=store.top)
    body["metadata"] |= {"namespace": "n", "uid": "u", "creationTimestamp": "2026-01-01T00:00:00Z"}
    with Connector("batch") as connector:
        service = {"defaultConnector": {"endpoint": connector.endpoint}}
        settings = FlyteSettings(storage=store.settings, plugins={"connector-service": service})
        plugin, ctx = (
            ConnectorPlugin(settings),
            Context(settings, TaskAction.from_json(body), write),
        )
        with pytest.raises(DeadlineExceeded):
            plugin.step(Task.of(ctx.action, ctx))
        report = plugin.step(Task.of(ctx.action, ctx))
    assert report.phase in (Phase.QUEUED, Phase.RUNNING)
    assert len(connector.created) == 1
