"""The controller that Eno's other parts are enabled with, and all that it shows to the outside."""

from pathlib import Path

from trimtab import JSON, Controller, Key
from trimtab.controllers.eno import authorization, bundle, permissions, settings
from trimtab.controllers.eno.models import Composition, ResourceSlice, Symphony, Synthesizer

compositions = Controller(
    "eno",
    Composition,
    owns=[ResourceSlice],
    settings=settings.EnoSettings,
    defines=[Synthesizer, Composition, ResourceSlice, Symphony],
    permissions=permissions.to_apply_output,
)
compositions.upstream_config(*settings.FLAGS, variables=list(settings.VARIABLES))(
    settings.translate
)
compositions.installs(permissions.executor_account)


@compositions.command
def install_executor(folder: str = bundle.MOUNT, confined: bool = False) -> None:
    """Copy the executor and its runtime into a folder. Synthesizer pods begin with this.

    --confined asks for an executor that can keep output to one namespace, as this one always can.
    """
    bundle.install(Path(folder))


@compositions.dev_settings
def defaults(folder: Path, url: str) -> JSON:
    return {
        "executor_image": "trimtab",
        "synthesizer_pod_namespace": "default",
        "synthesizer_pod_service_account": "eno-executor",
        "create_service_account": True,
    }


@compositions.index(Composition)
def by_synthesizer(composition: Composition) -> list[str]:
    return [composition.spec.synthesizer.name]


@compositions.index(Composition)
def by_dependency(composition: Composition) -> list[str]:
    return [str(each.key) for each in composition.spec.depends_on]


@compositions.watch(Synthesizer, changes=lambda synthesizer: synthesizer.generation)
def its_compositions(synthesizer: Synthesizer) -> list[Key]:
    return [by_synthesizer.having(synthesizer.name)]


@compositions.index(Composition)
def by_symphony(composition: Composition) -> list[str]:
    return [each["uid"] for each in composition.symphonies]


@compositions.watch(Symphony, changes=authorization.as_checked)
def its_members(symphony: Symphony) -> list[Key]:
    return [by_symphony.having(symphony.uid)]


@compositions.watch(Composition)
def its_neighbours(composition: Composition) -> list[Key]:
    needed = [each.key for each in composition.spec.depends_on if all(each.key)]
    return [by_dependency.having(str(composition.key)), *needed]
