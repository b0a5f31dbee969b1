"""A test's own hands on the data store."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.flyte.services import Switchable
from trimtab.sandbox.ports import free_port
from trimtab.sandbox.processes import Process
from trimtab.testing import eventually


class FileStore:
    def __init__(self, root):
        self.root = root
        self.settings = {"root": str(root)}
        self.top = f"file://{root}"

    def write(self, uri, data):
        path = Path(uri.removeprefix("file://"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def read(self, uri):
        return Path(uri.removeprefix("file://")).read_bytes()

    @contextmanager
    def down(self):
        away = self.root.rename(self.root.with_suffix(".unmounted"))
        try:
            yield
        finally:
            away.rename(self.root)


class SeaweedFS(Switchable):
    """The bucket `bucket`, behind a key. Only its S3 gateway goes down."""

    top = "s3://bucket"

    def __init__(self, folder):
        from obstore.store import S3Store

        self._folder, self._filer = folder, free_port()
        keys = {"accessKey": "tester", "secretKey": "s3-key-of-the-test"}
        identity = {"name": "tester", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self._filer_grpc = free_port()
        ports = [
            f"-{part}.port{kind}={free_port()}"
            for part in ("master", "volume")
            for kind in ("", ".grpc")
        ]
        self._backend = self._weed(
            "server",
            f"-dir={folder}",
            "-ip=127.0.0.1",
            *ports,
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=64",
            "-filer",
            f"-filer.port={self._filer}",
            f"-filer.port.grpc={self._filer_grpc}",
        )
        self.port = free_port()
        config = {
            "endpoint": f"http://127.0.0.1:{self.port}",
            "region": "us-east-1",
            "access_key_id": keys["accessKey"],
        }
        self.settings = {
            "stow": {"kind": "s3", "config": config | {"secret_key": keys["secretKey"]}}
        }
        self._client = S3Store(
            "bucket",
            **config,
            secret_access_key=keys["secretKey"],
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )
        self.start()

    def _weed(self, command, *flags):
        arguments = [shutil.which("weed"), command, "-ip.bind=127.0.0.1", *flags]
        return Process(
            command, arguments, self._folder / f"{command}.log", {"HOME": str(self._folder)}
        )

    def start(self):
        self._gateway = self._weed(
            "s3",
            f"-filer=127.0.0.1:{self._filer}.{self._filer_grpc}",
            f"-port={self.port}",
            "-port.iceberg=0",
            f"-port.grpc={free_port()}",
            f"-config={self._folder}/s3.json",
        )
        eventually(self._takes_writes, 90)

    def _takes_writes(self):
        from obstore.exceptions import BaseError

        try:
            return self._client.put("probe", b"probe")
        except (BaseError, OSError) as error:
            raise AssertionError(error) from None

    def stop(self):
        self._gateway.kill()

    def __exit__(self, *_):
        self.stop()
        self._backend.kill()

    def write(self, uri, data):
        self._client.put(uri.removeprefix(f"{self.top}/"), data)

    def read(self, uri):
        return bytes(self._client.get(uri.removeprefix(f"{self.top}/")).bytes())
