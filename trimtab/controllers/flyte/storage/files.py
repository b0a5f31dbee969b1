"""Files under `storage.root`. Tasks write there too, so no link is ever followed."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from trimtab.controllers.flyte.errors import BadTask, PluginError, Unreachable
from trimtab.controllers.flyte.locations import Location


class Files:
    def read(self, location: Location, at_most: int | None) -> bytes | None:
        with (
            _translated(location),
            suppress(FileNotFoundError),
            _beside(location) as (folder, name),
            open(name, "rb", opener=partial(_open, folder)) as file,
        ):
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise PluginError(f"{location} is not a regular file")
            return file.read(at_most)
        return None

    def exists(self, location: Location) -> bool:
        return self.read(location, 0) is not None

    def write(self, location: Location, data: bytes) -> None:
        """Readers see all of it or nothing."""
        draft = f".draft-{secrets.token_hex(8)}"
        with _translated(location), _beside(location, create=True) as (folder, name):
            with open(draft, "xb", opener=partial(_open, folder)) as file:
                file.write(data)
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)

    def remove(self, location: Location) -> None:
        with (
            _translated(location),
            suppress(FileNotFoundError),
            _beside(location) as (folder, name),
        ):
            os.unlink(name, dir_fd=folder)

    def make_folder(self, location: Location) -> None:
        with _translated(location), _entered(location.bucket, location.steps, create=True):
            pass


def _open(folder: int, name: str, flags: int) -> int:
    """Without blocking, which a named pipe would."""
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)


@contextmanager
def _beside(location: Location, *, create: bool = False) -> Iterator[tuple[int, str]]:
    *folders, name = location.steps or (".",)
    with _entered(location.bucket, folders, create=create) as folder:
        yield folder, name


@contextmanager
def _entered(root: str, steps: Sequence[str], *, create: bool) -> Iterator[int]:
    """Step by step, so that nothing can be swapped for a link between a check and its use."""
    with ExitStack() as opened:
        try:
            folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise Unreachable(f"storage.root: {root}: {error.strerror}") from None
        opened.callback(os.close, folder)
        for step in steps:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(step, dir_fd=folder)
            folder = _open(folder, step, os.O_RDONLY)
            opened.callback(os.close, folder)
        yield folder


@contextmanager
def _translated(location: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise BadTask(f"{location} goes through a link, which may leave storage.root") from None
        raise PluginError(f"{location}: {error.strerror}") from None
