"""A test's own hands on the data store."""

import base64
import hmac
import json
import os
import shutil
import signal
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path

import urllib3

from tests.flyte.emulators import Gateway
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


class ObjectStore(Switchable):
    def _takes_writes(self):
        from obstore.exceptions import BaseError

        try:
            return self._client.put("probe", b"probe")
        except (BaseError, OSError) as error:
            raise AssertionError(error) from None

    def write(self, uri, data):
        self._client.put(uri.removeprefix(f"{self.top}/"), data)

    def read(self, uri):
        return bytes(self._client.get(uri.removeprefix(f"{self.top}/")).bytes())


class SeaweedFS(ObjectStore):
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

    def stop(self):
        self._gateway.kill()

    def __exit__(self, *_):
        self.stop()
        self._backend.kill()


class Emulator(ObjectStore):
    """One process, with the bucket `bucket`."""

    def __init__(self, folder):
        self._folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        self._client = self._connect(**options)
        self.start()

    def start(self):
        program, *flags = self._command()
        env = {"HOME": str(self._folder), "PATH": os.environ["PATH"]}
        log = self._folder / "emulator.log"
        self._process = Process(program, [shutil.which(program), *flags], log, env)
        eventually(self._has_bucket, 90)
        eventually(self._takes_writes, 20)

    def _has_bucket(self):
        try:
            return self._make_bucket().status in (200, 201, 409)
        except urllib3.exceptions.HTTPError as error:
            raise AssertionError(error) from None

    def stop(self):
        self._process.signal(signal.SIGTERM)  # Azurite saves its index only now and then.
        self._process.wait(20)
        self._process.kill()


class FakeGcs(Emulator):
    """It checks no credentials. Of the XML API it has only reads and signed uploads.

    So a gateway passes an upload on as a signed one, and a deletion to the JSON API.
    """

    top = "gs://bucket"
    KEY = json.dumps(
        {"type": "service_account", "disable_oauth": True}
        | {"private_key": "", "private_key_id": "", "client_email": ""}
    )

    @property
    def settings(self):
        config = {"json": self.KEY, "project_id": "p", "endpoint": self._gateway.url}
        return {"container": "bucket", "stow": {"kind": "google", "config": config}}

    def _connect(self, **options):
        from obstore.store import GCSStore

        self._gateway = Gateway(self.url, self._as_it_takes)
        url = self._gateway.url
        return GCSStore("bucket", base_url=url, service_account_key=self.KEY, **options)

    def _as_it_takes(self, method, path):
        if method == "DELETE":
            return path.replace("/bucket/", "/storage/v1/b/bucket/o/", 1)
        return f"{path}?X-Goog-Algorithm=any" if method == "PUT" else path

    def down(self):
        return self._gateway.down()

    def __exit__(self, *_):
        self._gateway.stop()
        self.stop()

    def _command(self):
        return [
            "fake-gcs-server",
            *("-scheme=http", "-host=127.0.0.1", f"-port={self.port}"),
            f"-public-host=127.0.0.1:{self.port}",
            "-backend=memory",
        ]

    def _make_bucket(self):
        url = f"{self.url}/storage/v1/b"
        return urllib3.request("POST", url, json={"name": "bucket"}, retries=False)


class Azurite(Emulator):
    """The account that Azurite always has, with the key that its makers publish."""

    ACCOUNT = "devstoreaccount1"
    KEY = "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="
    top = f"abfs://bucket@{ACCOUNT}.dfs.core.windows.net"

    @property
    def settings(self):
        config = {"account": self.ACCOUNT, "key": self.KEY, "endpoint": self._endpoint}
        return {"container": "bucket", "stow": {"kind": "azure", "config": config}}

    @property
    def _endpoint(self):
        return f"{self.url}/{self.ACCOUNT}"

    def _connect(self, **options):
        from obstore.store import AzureStore

        login = {"account_name": self.ACCOUNT, "account_key": self.KEY}
        return AzureStore("bucket", endpoint=self._endpoint, **login, **options)

    def _command(self):
        return [
            "azurite-blob",
            *("--blobHost", "127.0.0.1", "--blobPort", str(self.port)),
            *("--location", str(self._folder), "--disableTelemetry"),
        ]

    def _make_bucket(self):
        headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2023-11-03"}
        lines = ["PUT", *[""] * 11, *map(":".join, headers.items())]
        lines += [f"/{self.ACCOUNT}/{self.ACCOUNT}/bucket", "restype:container"]
        digest = hmac.digest(base64.b64decode(self.KEY), "\n".join(lines).encode(), "sha256")
        headers["Authorization"] = f"SharedKey {self.ACCOUNT}:{base64.b64encode(digest).decode()}"
        url = f"{self._endpoint}/bucket?restype=container"
        return urllib3.request("PUT", url, headers=headers, retries=False)
