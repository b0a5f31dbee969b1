"""What a controller brings to a chaos run: its users' doings, and what must hold throughout.

To add one, subclass `Subject` in `tests/NAME/test_chaos.py`, as `workload.py` does, and write:

    @pytest.mark.slow
    @pytest.mark.chaos
    @pytest.mark.timeout(1800)
    def test_it_survives(tmp_path):
        survive(YourSubject, tmp_path, count=12, always=["worker paused"])

`survive` is in `run.py`, and the faults' names in `faults.py`. It starts a control plane of its
own, so take no `control_plane` fixture. `make chaos ARGS="-k NAME"` runs that test alone.
"""

import random
from contextlib import suppress
from typing import ClassVar

from trimtab import AlreadyExists, Key, NotFound
from trimtab.testing import eventually


class Subject:
    """One is made for the run without faults, and another for the run with them."""

    controllers = ()
    """Names of installed ones. `load` holds files or modules, as for `--load`."""
    load = ()
    kinds = ()
    """Those whose writes are audited. A resync at the end must write none of them."""
    faults: ClassVar = {}
    """Its own, by name: each a context manager that takes the run."""
    failovers: ClassVar = {}
    """More of them, for runs in which Redis has a replica."""
    costly = ()
    """Names of faults that take several times the usual CPU. They come up a third as often."""
    polls = False
    """Whether keys stay delayed, by `Requeue`, when all has ended."""

    def __init__(self, run):
        self.run, self.cluster = run, run.cluster
        self.random = random.Random(f"workload {run.seed}")

    def settings(self):
        """Each controller's section of the config file, over `namespaces` and a 4 s `timeout`."""
        return {name: {} for name in self.controllers}

    def prepare(self):
        """Runs once the CRDs are installed, before any role. Clean up with `run.callback`."""

    def step(self):
        """Change something. It must follow from `self.random` alone, whatever the faults."""
        raise NotImplementedError

    def has_converged(self):
        """Awaited after each fault. Never becoming true is lost work."""
        raise NotImplementedError

    def has_ended(self):
        """Awaited once, before the end state is taken."""
        return self.has_converged()

    def end_state(self):
        """Parts by name, which must equal those of the run without faults."""
        raise NotImplementedError

    def violations(self):
        """A sentence for each broken invariant. `run.writes()` is the audit log's evidence."""
        return ()

    def facts(self):
        """Figures that show how hard the run was."""
        return {}

    def insist(self, action, *arguments):
        """Call a method of the cluster through any outage. An earlier try may have gone through."""

        def attempt():
            with suppress(AlreadyExists):
                action(*arguments)
            return True

        eventually(attempt, timeout=120)

    def delete(self, kind, name):
        """Without a precondition, the API server may overlook a finalizer that is being added."""

        def at_its_version():
            with suppress(NotFound):
                version = self.cluster.get(kind, name)["metadata"]["resourceVersion"]
                options = {
                    "propagationPolicy": "Background",
                    "preconditions": {"resourceVersion": version},
                }
                self.cluster.api.delete(kind.kind, Key(self.cluster.namespace, name), options)

        self.insist(at_its_version)
