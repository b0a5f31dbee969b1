"""Where the serving certificate comes from: our own Secret, or a mounted folder."""

import base64
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from trimtab.admission.certificates import Bundle, context_for, renewed
from trimtab.config.schema import Config, Tls
from trimtab.errors import AlreadyExists, ConfigError, Conflict
from trimtab.kube.builtin import Secret
from trimtab.kube.client import Api
from trimtab.kube.kinds import Key
from trimtab.kube.startup import create_with_namespace
from trimtab.logs import log


class Serving(NamedTuple):
    context: ssl.SSLContext
    ca_bundle: bytes


class Issued:
    """Every replica renews what is due. Compare-and-swap on the Secret makes them agree."""

    def __init__(self, api: Api, config: Config) -> None:
        self._api = api
        self._tls = config.tls
        self._name = Key(config.namespace, config.webhook.secret)
        self._lifetime = timedelta(seconds=config.webhook.certificate_lifetime)
        service = f"{config.webhook.service}.{config.namespace}.svc"
        direct = urlsplit(config.webhook.url).hostname
        self._hosts = [service, f"{service}.cluster.local", *([direct] if direct else [])]

    def current(self) -> Serving:
        while True:
            try:
                files = self._agreed_files()
            except (AlreadyExists, Conflict):
                continue  # Another replica was first, so its certificates are the ones.
            context = context_for(self._tls, files["tls.crt"], files["tls.key"])
            return Serving(context, files["ca.crt"])

    def _agreed_files(self) -> dict[str, bytes]:
        secret = self._api.get(Secret.kind, self._name)
        stored = {
            name: base64.b64decode(text) for name, text in (secret or {}).get("data", {}).items()
        }
        files = renewed(
            Bundle.from_files(stored), self._hosts, datetime.now(UTC), self._lifetime
        ).to_files()
        if files.items() <= stored.items():
            return files

        data = {name: base64.b64encode(content).decode() for name, content in files.items()}
        if secret is None:
            namespace, name = self._name
            body = Secret(metadata={"namespace": namespace, "name": name}, data=data).to_json()
            create_with_namespace(self._api, Secret.kind, body)
        else:
            guard = {"resourceVersion": secret["metadata"]["resourceVersion"]}
            self._api.patch(Secret.kind, self._name, {"metadata": guard, "data": data})
        log.info("issued certificates", secret=str(self._name))
        return files


class Mounted:
    """`tls.crt`, `tls.key` and perhaps `ca.crt`, kept up to date by someone else."""

    def __init__(self, directory: Path, tls: Tls) -> None:
        self._directory = directory
        self._tls = tls
        try:
            self._files = self._read()
            self._serving = self._load(self._files)
        except OSError as error:
            problem = (
                "not a matching PEM pair" if isinstance(error, ssl.SSLError) else error.strerror
            )
            raise ConfigError(f"{directory}: cannot load tls.crt and tls.key: {problem}") from None

    def current(self) -> Serving:
        try:
            if (files := self._read()) != self._files:
                self._serving, self._files = self._load(files), files
        except OSError as error:
            # The two files may be halfway through being replaced.
            log.warning("keeping the last good certificate", error=str(error))
        return self._serving

    def _read(self) -> tuple[bytes, bytes, bytes]:
        chain, key, authority = (
            self._directory / name for name in ("tls.crt", "tls.key", "ca.crt")
        )
        return (
            chain.read_bytes(),
            key.read_bytes(),
            authority.read_bytes() if authority.exists() else b"",
        )

    def _load(self, files: tuple[bytes, bytes, bytes]) -> Serving:
        chain, key, ca_bundle = files
        return Serving(context_for(self._tls, chain, key), ca_bundle)
