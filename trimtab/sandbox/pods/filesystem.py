"""What a container sees, as bubblewrap's arguments: the host's programs, and its own mounts.

Its root is in memory. Homes, /run, /tmp and most of /etc stay out: they hold credentials, and
sockets that a read-only mount would not protect.
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import trimtab
from trimtab.sandbox.pods.volumes import Mount, within

_SYSTEM = ("usr", "bin", "sbin", "lib*", "sys")
_SETTINGS = (
    *("ld.so.*", "alternatives", "os-release", "localtime", "protocols", "services"),
    *("mime.types", "terminfo", "fonts", "python3*", "java*", "perl"),
    *("ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "ca-certificates"),
)
_STANDARD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_EXTRA_PROGRAMS = "/run/sandbox/bin"
_SKELETON = (
    *("--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--dir", "/tmp"),
    *("--dir", "/root", "--dir", "/run", "--dir", "/var/tmp", "--symlink", "../run", "/var/run"),
)


class HostFiles:
    """What stands in for every image. `secret` stays hidden, even within a folder that is shown."""

    def __init__(self, paths: Sequence[Path], kubectl: Path, secret: Path) -> None:
        prefixes = [*paths, Path(sys.prefix)]
        bins = [str(each / "bin" if (each / "bin").is_dir() else each) for each in prefixes]
        self.search_path = ":".join([*bins, _EXTRA_PROGRAMS, _STANDARD_PATH])
        system = [path for pattern in _SYSTEM for path in Path("/").glob(pattern)]
        settings = [path for pattern in _SETTINGS for path in Path("/etc").glob(pattern)]
        # An editable install keeps Trimtab outside its Python's folder.
        ours = [Path(sys.base_prefix), Path(trimtab.__file__).parent]
        bases = [base for each in prefixes for base in _base_python(each)]
        wanted = {each for each in (*system, *settings, *prefixes, *ours, *bases) if each.exists()}
        self._shown = sorted(each for each in wanted if wanted.isdisjoint(each.parents))
        self._kubectl = Mount(kubectl, f"{_EXTRA_PROGRAMS}/kubectl", read_only=True)
        self._hidden = [
            each / secret.resolve().relative_to(each.resolve())
            for each in self._shown
            if secret.resolve().is_relative_to(each.resolve())
        ]

    def arguments(self, mounts: Iterable[Mount]) -> list[str]:
        """Of two mounts at one path, the later wins."""
        by_target = {self._real(each.target): each for each in (self._kubectl, *mounts)}
        words = list(_SKELETON)
        for path in self._shown:
            if path.is_symlink() and path.parent == Path("/") and self._shows(path.resolve()):
                words += "--symlink", str(path.readlink()), str(path)
            else:
                words += _show(path, list(by_target))
        for path in self._hidden:
            words += "--tmpfs", str(path)
        for target, mount in sorted(by_target.items()):
            if outer := next((each for each in target.parents if each in by_target), None):
                _make_mount_point(by_target[outer].source, str(target.relative_to(outer)), mount)
            words += "--ro-bind" if mount.read_only else "--bind", str(mount.source), str(target)
        return words

    def _shows(self, path: Path) -> bool:
        return any(path.is_relative_to(each) for each in self._shown if not each.is_symlink())

    def _real(self, target: str) -> Path:
        """Where a mount lands, given the links at the top of the container's root."""
        path = Path(os.path.normpath("/" + target.lstrip("/")))
        if path.is_relative_to("/var/run"):
            return "/run" / path.relative_to("/var/run")
        top = Path(*path.parts[:2])
        if top in self._shown and self._shows(top.resolve()):
            return top.resolve() / path.relative_to(top)
        return path


def _show(path: Path, targets: Sequence[Path]) -> Iterator[str]:
    """No mount point can be made in a read-only folder, so one that needs any is rebuilt."""
    if path in targets:
        return
    if not (path.is_dir() and any(path in target.parents for target in targets)):
        yield from ("--ro-bind-try", str(path), str(path))
        return
    yield from ("--dir", str(path))
    for entry in sorted(path.iterdir()):
        if entry.is_symlink() and not any(target.is_relative_to(entry) for target in targets):
            yield from ("--symlink", str(entry.readlink()), str(entry))
        else:
            yield from _show(entry, targets)


def _make_mount_point(volume: Path, relative: str, mount: Mount) -> None:
    point = within(volume, relative)
    if not point.exists():
        (point if mount.source.is_dir() else point.parent).mkdir(parents=True, exist_ok=True)
        point.touch()


def _base_python(prefix: Path) -> Iterator[Path]:
    """A virtual environment works only beside the Python that it was made from."""
    settings = prefix / "pyvenv.cfg"
    if not settings.is_file():
        return
    homes = re.findall(r"(?m)^home *= *(.*)", settings.read_text())
    for folder in (*map(Path, homes), (prefix / "bin" / "python").resolve().parent):
        # Not a launcher's folder, such as ~/.local, which holds much else.
        if any(folder.parent.glob("lib*/python3*/os.py")) and folder.parent != Path("/"):
            yield folder.parent


def account_files(user: int, group: int) -> dict[str, str]:
    users, groups = "root:x:0:0::/root:/bin/sh\n", "root:x:0:\n"
    return {
        "passwd": users + (f"user:x:{user}:{group}::/root:/bin/sh\n" if user else ""),
        "group": groups + (f"user:x:{group}:\n" if group else ""),
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    }
