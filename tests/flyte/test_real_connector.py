import pytest
from flyteidl2.core.literals_pb2 import LiteralMap

from tests.flyte.manifests import literals, template
from tests.flyte.real import SCRIPTS, SDK, needs_isolation, needs_sdk, sdk_environment
from tests.flyte.scenarios import INTERFACE
from trimtab.controllers.flyte import TaskAction
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process

pytestmark = [pytest.mark.slow, needs_isolation, needs_sdk]


@pytest.fixture(scope="module")
def doubler(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("doubler"), f"127.0.0.1:{free_port()}"
    command = [str(SDK / "bin" / "python"), str(SCRIPTS / "doubler.py"), address]
    process = Process("doubler", command, folder / "log", sdk_environment(folder))
    yield address, process.log
    process.kill()


@pytest.fixture(scope="module")
def overrides(doubler):
    """It is not the default connector, so it must be found by what it lists."""
    connectors = {"doubler": {"endpoint": doubler[0], "insecure": True}}
    return {
        "plugins": {
            "connector-service": {"connectors": connectors, "supportedTaskTypes": ["double"]}
        }
    }


def test_a_connector_on_the_sdks_servicers_runs_a_job_to_its_end(
    run, doubler, services, store, cluster
):
    action = run(template(type="double", interface=INTERFACE), inputs=literals(x=21))
    action.await_success(120)
    written = store.read(services.events.of()[-1].outputs.output_uri)
    assert LiteralMap.FromString(written).literals["o0"] == literals(o0=42).literals["o0"]
    cluster.delete(TaskAction, action.name)
    action.await_gone()
    calls = [line for line in doubler[1].read_text().splitlines() if line.endswith(" 21")]
    assert (calls, services.connector.created) == (["create 21", "delete 21"], [])
