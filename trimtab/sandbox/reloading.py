"""Notices that loaded code was saved, and tries it in a process of its own before any role does."""

import importlib.util
import json
import math
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from trimtab.errors import KnownError
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Key, Kind
from trimtab.sandbox.accounts import Pools
from trimtab.store.workqueue import WorkQueue

TRIAL_SECONDS = 60
RETRY_PAUSES = (2, 5, 15, 30)

_Stamps = dict[Path, tuple[int, int] | None]


class Sources:
    """Polled, which also works through a container's bind mount."""

    def __init__(self, files: set[Path]) -> None:
        self._files = files
        self._with_neighbours = False
        self._known = self._glimpsed = self._stamps()

    def saved(self) -> list[Path]:
        """Those that have changed, once two looks agree: an editor saves in several steps."""
        stamps, before = self._stamps(), self._glimpsed
        self._glimpsed = stamps
        if stamps != before:
            return []
        known, self._known = self._known, stamps
        return sorted(path for path in stamps if stamps[path] != known.get(path))

    def follow(self, files: set[Path] | None) -> None:
        """`None` after a failure, whose cause may be in a neighbour that has never loaded."""
        self._files, self._with_neighbours = files or self._files, files is None
        self._known = {path: self._known.get(path, now) for path, now in self._stamps().items()}

    def _stamps(self) -> _Stamps:
        files = set(self._files)
        for folder in {each.parent for each in files} if self._with_neighbours else ():
            files.update(folder.glob("*.py"))
        return {path: _stamp(path) for path in files}


class Reloader:
    """`env` is that of a role, as an administrator.

    With `webhooks`, their configurations and the roles' RBAC are kept current too.
    """

    def __init__(
        self,
        sources: Sources,
        env: Mapping[str, str],
        say: Callable[[str], None],
        *,
        webhooks: bool,
        allow_data_loss: Sequence[str] = (),
    ) -> None:
        self.is_broken = False
        self.outcome = ""
        """What to say once the roles have started again."""
        self.pools: Pools = {}
        self._sources = sources
        self._env = env
        self._say = say
        self._arguments = [*(["--dev"] if webhooks else []), *allow_data_loss]
        self._primaries: list[JSON] = []
        self._unloaded: list[Path] = []
        self._pauses = iter(RETRY_PAUSES)
        self._retry_at = math.inf

    def has_good_news(self) -> bool:
        """Whether a saved file has loaded, and its CRDs are installed. Call it now and then."""
        if saved := self._sources.saved():
            self._unloaded, self._pauses = saved, iter(RETRY_PAUSES)
        elif time.monotonic() < self._retry_at:
            return False
        for path in saved:
            # Bytecode is dated to the second, and so could pass for that of a quick second save.
            with suppress(OSError):
                Path(importlib.util.cache_from_source(str(path))).unlink()
        report = self._try()
        self.is_broken, self._retry_at = "error" in report, math.inf
        if self.is_broken:
            self._sources.follow(None)
            self._say(f"Not reloaded: {report['error']}\nThe code from before is still running.")
            # Under compose the other roles may have reloaded, and would wait for this one.
            if report.get("may_pass") and (pause := next(self._pauses, None)) is not None:
                self._retry_at = time.monotonic() + pause
                self._say(f"Trying again in {pause} s.")
            return False
        self._sources.follow(set(map(Path, report["files"])))
        self._primaries, self.pools = report["primaries"], report["pools"]
        self._say(f"Reloading after a change to {', '.join(each.name for each in self._unloaded)}")
        for line in report["caveats"]:
            self._say(line)
        self.outcome = "Reloaded"
        if not report["is_whole"]:
            self.outcome = "The new code is running, but under someone else's CRD"
        return True

    def requeue_all(self, api: Api, queue: WorkQueue) -> None:
        """Call it once the old workers have ended. No event would bring objects to the new ones."""
        try:
            for primary in self._primaries:
                for key in map(Key.parse, primary["sweeps"]):
                    queue.requeue(primary["controller"], key)
                for namespace in primary["namespaces"]:
                    for body in api.list(Kind(**primary["kind"]), namespace, primary["selector"]):
                        queue.requeue(primary["controller"], Key.of(body))
        except KnownError as error:
            self._say(f"Existing objects will wait for their next change: {error}")

    def _try(self) -> JSON:
        command = [sys.executable, "-P", "-m", "trimtab.sandbox.load_check"]
        try:
            result = subprocess.run(
                [*command, *self._arguments],
                env=self._env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=TRIAL_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return {"error": f"loading it took more than {TRIAL_SECONDS} s", "may_pass": True}
        with suppress(ValueError, IndexError, TypeError):
            return dict(json.loads(result.stdout.splitlines()[-1]))
        last_words = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return {"error": f"loading it ended Python with status {result.returncode}. {last_words}"}


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
