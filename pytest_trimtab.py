"""The pytest plugin.

Every run of pytest imports it, in every project. Inside `trimtab` it would bring the SDK along.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from trimtab.sandbox.control_plane import ControlPlane
    from trimtab.testing.cluster import Cluster
    from trimtab.testing.named_cluster import NamedCluster

_NAMED = pytest.StashKey[tuple[Path, str]]()
_OPTIONS = {
    "kubeconfig": ("FILE", "Test on a cluster of this kubeconfig, in place of the sandbox."),
    "context": ("NAME", "That cluster's context. The file's current context is never used."),
}
_BOTH = "--trimtab-kubeconfig=FILE and --trimtab-context=NAME"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("trimtab")
    for name, (metavar, help) in _OPTIONS.items():
        group.addoption(f"--trimtab-{name}", metavar=metavar, help=help)
        parser.addini(f"trimtab_{name}", help)


def pytest_configure(config: pytest.Config) -> None:
    file, context = (_setting(config, name) for name in _OPTIONS)
    if not (file or context):
        return
    if not (file and context):
        raise pytest.UsageError(f"to name a cluster, give both {_BOTH}")
    ini = None if config.getoption("trimtab_kubeconfig") else config.inipath
    base = ini.parent if ini else config.invocation_params.dir
    config.stash[_NAMED] = base / Path(file).expanduser(), context


def _setting(config: pytest.Config, name: str) -> str:
    given = config.getoption(f"trimtab_{name}")
    # As from a shell variable that is unset. The ini file may well name another cluster.
    if given == "":
        raise pytest.UsageError(f"--trimtab-{name}: must not be empty")
    return str(given or config.getini(f"trimtab_{name}"))


def pytest_report_header(config: pytest.Config) -> list[str]:
    named = config.stash.get(_NAMED, None)
    return [f"trimtab: context {named[1]} of {named[0]}"] if named else []


@pytest.fixture(scope="session")
def control_plane(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> "Iterator[ControlPlane | NamedCluster]":
    """The sandbox's control plane, with simulated pods, unless a cluster is named."""
    from trimtab.errors import KnownError

    folder = tmp_path_factory.mktemp("control-plane")
    with ExitStack() as running:
        try:
            plane = _start(running, pytestconfig.stash.get(_NAMED, None), folder)
        except KnownError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield plane


def _start(
    running: ExitStack, named: tuple[Path, str] | None, folder: Path
) -> "ControlPlane | NamedCluster":
    from trimtab.errors import ConfigError
    from trimtab.sandbox.programs import find_programs
    from trimtab.testing.named_cluster import NamedCluster
    from trimtab.testing.plugin import running_control_plane

    if named:
        return running.enter_context(closing(NamedCluster(*named, folder)))
    try:
        find_programs()
    except ConfigError as error:
        raise ConfigError(f"{error}. Or test on a cluster such as kind's, with {_BOTH}") from None
    return running.enter_context(running_control_plane(folder))


@pytest.fixture
def cluster(control_plane: "ControlPlane | NamedCluster") -> "Iterator[Cluster]":
    """A new namespace."""
    from trimtab.testing.cluster import Cluster
    from trimtab.testing.named_cluster import NamedCluster

    with ExitStack() as afterwards:
        if isinstance(control_plane, NamedCluster):
            afterwards.enter_context(control_plane.cleaning_up())
        made = Cluster.in_new_namespace(control_plane.api)
        afterwards.enter_context(made.cleanups)
        yield made
