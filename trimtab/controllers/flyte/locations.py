"""Where an action's files are. For `file://` URIs, the configured root plays the bucket."""

import re
import string
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from trimtab.controllers.flyte.encoding import fnv1a
from trimtab.controllers.flyte.errors import BadTask

INPUTS, OUTPUTS, ERROR, REPORT = "inputs.pb", "outputs.pb", "error.pb", "report.html"
CHECKPOINTS = "_flytecheckpoints"

MAX_PATH_LENGTH = 900
"""S3 allows 1,024 bytes, and we add to it."""
_SHARD_DIGITS = string.ascii_lowercase + string.digits
_BUCKET = re.compile(r"[A-Za-z0-9][\w.-]{0,254}", re.ASCII)


class Location(NamedTuple):
    scheme: str
    bucket: str
    """For Azure it may be `container@account`, or `container@host`."""
    steps: tuple[str, ...]

    @classmethod
    def of(cls, uri: str, root: Path | None, field: str) -> "Location":
        """A file's path is taken from the root, unless it starts with the root already."""
        scheme, separator, rest = uri.partition("://")
        scheme = scheme.lower()
        if separator and scheme != "file":
            bucket, _, path = rest.partition("/")
            names = bucket.split("@", 1) if scheme in ("abfs", "abfss") else [bucket]
            if not all(map(_BUCKET.fullmatch, names)):
                raise BadTask(f"{field}: must name a bucket")
            return cls(scheme, bucket, _steps(path, field))
        if root is None:
            raise BadTask(f"{field}: a file needs the setting storage.root")
        steps, of_root = _steps(rest if separator else uri, field), root.parts[1:]
        within = steps[len(of_root) :] if steps[: len(of_root)] == of_root else steps
        return cls("file", str(root), within)

    def __truediv__(self, path: str) -> "Location":
        return self._replace(steps=(*self.steps, *_steps(path, path)))

    def sharded_by(self, name: str) -> "Location":
        """Object stores scale by prefix, so outputs are spread over 1,296 of them."""
        high, low = divmod(fnv1a(name) % len(_SHARD_DIGITS) ** 2, len(_SHARD_DIGITS))
        return self._replace(steps=(_SHARD_DIGITS[high] + _SHARD_DIGITS[low], *self.steps))

    def unsharded(self) -> "Location":
        is_sharded = bool(self.steps) and re.fullmatch("[a-z0-9]{2}", self.steps[0])
        return self._replace(steps=self.steps[1:]) if is_sharded else self

    @property
    def key(self) -> str:
        return "/".join(self.steps)

    def __str__(self) -> str:
        return f"{self.scheme}://{PurePosixPath(self.bucket, *self.steps)}"


def _steps(path: str, field: str) -> tuple[str, ...]:
    steps = tuple(step for step in path.split("/") if step not in ("", "."))
    if len(path) > MAX_PATH_LENGTH:
        raise BadTask(f"{field}: a path may have at most {MAX_PATH_LENGTH} characters")
    # Flyte's services decode a URI's escapes, and Azure takes a backslash for a slash.
    if ".." in re.split(r"[/\\?#]", unquote(path)) or not path.isprintable():
        raise BadTask(f"{field}: a path may hold neither '..' nor control characters")
    return steps
