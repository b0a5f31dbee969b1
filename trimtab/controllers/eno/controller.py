"""The controller that Eno's other parts are enabled with, and all that it shows to the outside."""

from pathlib import Path

from trimtab import JSON, Controller
from trimtab.controllers.eno import access, bundle, config
from trimtab.controllers.eno.models import Composition, ResourceSlice, Symphony, Synthesizer

compositions = Controller(
    "eno",
    Composition,
    owns=[ResourceSlice],
    settings=config.EnoSettings,
    defines=[Synthesizer, Composition, ResourceSlice, Symphony],
    permissions=access.to_apply_output,
)
compositions.upstream_config(*config.FLAGS, variables=list(config.VARIABLES))(config.translate)
compositions.installs(access.executor_account)


@compositions.command
def install_executor(folder: str = bundle.MOUNT) -> None:
    """Copy the executor and its runtime into a folder. Synthesizer pods begin with this."""
    bundle.install(Path(folder))


@compositions.dev_settings
def defaults(folder: Path, url: str) -> JSON:
    return {
        "executor_image": "trimtab",
        "synthesizer_pod_namespace": "default",
        "synthesizer_pod_service_account": "eno-executor",
        "create_service_account": True,
    }
