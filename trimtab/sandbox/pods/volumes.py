"""A pod's volumes, each a folder that the node fills and keeps current."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from trimtab.errors import TrimtabError
from trimtab.kube.builtin import ConfigMap, Pod, Secret
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.kinds import Kind
from trimtab.sandbox.pods.references import CannotRun, References
from trimtab.sandbox.pods.settings import listed_in

_ACCOUNTS = Kind("", "v1", "ServiceAccount", "serviceaccounts")
_FILLED = ("configMap", "secret", "downwardAPI", "projected")
_TOKEN_LIFE_USED = 0.8


class File(NamedTuple):
    content: bytes
    mode: int


class Mount(NamedTuple):
    source: Path
    target: str
    read_only: bool


class Volumes:
    def __init__(self, api: Api, folder: Path, host_paths: Sequence[Path] = ()) -> None:
        self._api = api
        self._host_paths = host_paths
        self._folder = folder
        self._written: dict[str, dict[str, File]] = {}
        self._tokens: dict[tuple[str, int], tuple[bytes, float]] = {}

    def fill(self, references: References) -> Iterator[str]:
        """Yields what is wrong with each volume that cannot be brought up to date."""
        for volume in listed_in(references.pod, "volumes"):
            try:
                self._write(volume["name"], self._files_of(volume, references))
            except (TrimtabError, OSError) as error:
                yield f'MountVolume.SetUp failed for volume "{volume["name"]}" : {error}'

    def mounts(self, pod: Pod, container: JSON, sub_paths: list[str]) -> list[Mount]:
        """`sub_paths` has an entry for each of the container's `volumeMounts`."""
        volumes = {each["name"]: each for each in listed_in(pod, "volumes")}
        mounts = []
        for mount, sub_path in zip(container.get("volumeMounts", []), sub_paths, strict=True):
            volume = volumes[mount["name"]]
            root = self._on_host(volume) if "hostPath" in volume else self._folder / mount["name"]
            source = within(root, sub_path)
            if not source.exists():
                source.mkdir(parents=True, exist_ok=True)
            read_only = mount.get("readOnly", False) or not volume.keys().isdisjoint(_FILLED)
            mounts.append(Mount(source, mount["mountPath"], read_only))
        return mounts

    def _on_host(self, volume: JSON) -> Path:
        path = Path(volume["hostPath"]["path"]).resolve()
        if not any(path.is_relative_to(each.resolve()) for each in self._host_paths):
            raise CannotRun("the sandbox supports hostPath volumes only within its shared files")
        return path

    def _files_of(self, volume: JSON, references: References) -> dict[str, File]:
        type = next(field for field in volume if field != "name")
        if type == "emptyDir" or (type == "hostPath" and self._on_host(volume)):
            return {}
        if type not in _FILLED:
            raise CannotRun(f"the sandbox does not support {type} volumes")
        mode = volume[type].get("defaultMode", 0o644)
        sources = (volume[type].get("sources") or []) if type == "projected" else [volume]
        files: dict[str, File] = {}
        for source in sources:
            if token := source.get("serviceAccountToken"):
                files[token["path"]] = File(self._token(references.pod, token), mode)
            else:
                files |= projected(source, mode, references)
        return files

    def _token(self, pod: Pod, source: JSON) -> bytes:
        audience, seconds = source.get("audience", ""), source.get("expirationSeconds", 3600)
        token, renew_at = self._tokens.get((audience, seconds), (b"", 0.0))
        if time.time() >= renew_at:
            spec = {
                "audiences": [audience] if audience else [],
                "expirationSeconds": seconds,
                "boundObjectRef": {"kind": "Pod", "name": pod.name, "uid": pod.uid},
            }
            path = _ACCOUNTS.path(pod.namespace, pod.spec.get("serviceAccountName", ""), "token")
            token = self._api.request("POST", path, {"spec": spec})["status"]["token"].encode()
            self._tokens[audience, seconds] = token, time.time() + seconds * _TOKEN_LIFE_USED
        return token

    def _write(self, name: str, files: dict[str, File]) -> None:
        """Each file is replaced whole, so a reader never sees half, and a subPath never changes."""
        folder, written = self._folder / name, self._written.get(name, {})
        folder.mkdir(parents=True, exist_ok=True)
        for path in written.keys() - files.keys():
            (folder / path).unlink(missing_ok=True)
        for path, file in files.items():
            if written.get(path) != file:
                draft = self._folder / ".draft"
                draft.write_bytes(file.content)
                draft.chmod(file.mode)
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                draft.replace(folder / path)
        self._written[name] = files


def projected(source: JSON, default_mode: int, references: References) -> dict[str, File]:
    """The files of one ConfigMap, Secret or downward API source, by their path in the volume."""
    if "downwardAPI" in source:
        return {
            item["path"]: File(references.downward(item).encode(), item.get("mode", default_mode))
            for item in source["downwardAPI"].get("items", [])
        }
    kind = Secret.kind if "secret" in source else ConfigMap.kind
    spec = source.get("secret") or source.get("configMap")
    if not spec:
        raise CannotRun(f"the sandbox does not support projecting {', '.join(source)}")
    data = references.data(kind, spec.get("name") or spec.get("secretName", ""), spec, binary=True)
    files = {}
    for item in spec.get("items") or [{"key": key, "path": key} for key in data]:
        if item["key"] in data:
            files[item["path"]] = File(data[item["key"]], item.get("mode", default_mode))
        elif not spec.get("optional"):
            raise CannotRun(f"{kind.name.lower()} references non-existent key: {item['key']}")
    return files


def within(folder: Path, relative: str) -> Path:
    """A container may have left a link in a volume, which here would lead to the host's files."""
    path = (folder / relative).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise CannotRun(f'path "{relative}" leads out of its volume')
    return path
