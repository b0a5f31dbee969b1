"""A cluster that the user names, such as kind's, in place of the sandbox's control plane."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import yaml

from trimtab.errors import ConfigError
from trimtab.kube.client import Api
from trimtab.kube.kubeconfig import read_access
from trimtab.testing.guard import GuardedTransport, skip


class NamedCluster:
    """Of what a `ControlPlane` has, it has only `api`. To ask for the rest skips the test."""

    def __init__(self, kubeconfig: Path, context: str, scratch: Path) -> None:
        if not kubeconfig.is_file() or os.pathsep in str(kubeconfig):
            raise ConfigError(f"kubeconfig {kubeconfig}: must be one file, and exist")
        read_access(str(kubeconfig), context)
        # Of a list of files, the first that has a current context decides.
        chooser = scratch / "context"
        chooser.write_text(yaml.safe_dump({"current-context": context}))
        transport = GuardedTransport(f"{chooser}{os.pathsep}{kubeconfig}")
        self.api = Api(transport, user_agent="trimtab-testing")
        self._leftovers = transport.leftovers
        self._leftovers.remove_abandoned()

    @contextmanager
    def cleaning_up(self) -> Iterator[None]:
        """Removes what is created within it, but for CRDs."""
        since = len(self._leftovers.pending)
        try:
            yield
        finally:
            self._leftovers.remove(since)

    def close(self) -> None:
        if left := self._leftovers.close():
            warnings.warn(
                f"these are still in {self.api.transport.description}, and the next run will try "
                f"again to remove them: {', '.join(left)}",
                stacklevel=1,
            )

    def __getattr__(self, name: str) -> NoReturn:
        __tracebackhide__ = True
        if name in ("kubeconfig", "kubectl", "processes", "network"):
            skip(f"it uses control_plane.{name}")
        raise AttributeError(f"a named cluster has no {name!r}")
