"""Runs a kubeconfig's credential plugin, and keeps its answer until that expires or is refused."""

import json
import os
import subprocess
import sys
import threading
import time
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from trimtab.errors import ApiError, ConfigError, field_path
from trimtab.kube.kubeconfig import Plugin, bearer
from trimtab.kube.tls import ClientCertificate

UNATTENDED_SECONDS = 120
REST_SECONDS = 1.0
"""Between runs. Every thread would otherwise start a plugin that fails, one after the other."""


class Credential(NamedTuple):
    authorization: str
    certificate: ClientCertificate | None
    expires: float = float("inf")


class _Status(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: AwareDatetime | None = None


class _Answer(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    api_version: str
    kind: Literal["ExecCredential"]
    status: _Status


class PluginCache:
    """Shared between threads. A failure is an `ApiError`, and never an anonymous request."""

    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self._lock = threading.Lock()
        self._credential: Credential | None = None
        self._failure = ""
        self._rests_until = 0.0

    def credential(self, timeout: float) -> Credential:
        if (held := self._credential) and time.time() < held.expires:
            return held
        name = f"the exec plugin {self._plugin.settings.command}"
        if not self._lock.acquire(timeout=timeout):
            raise ApiError(f"{name} has not answered yet", 401)
        try:
            # Another thread may have run it while this one waited.
            if self._credential is held and time.monotonic() >= self._rests_until:
                self._refresh()
            if self._credential is None:
                raise ApiError(f"{name} {self._failure}", 401)
            return self._credential
        finally:
            self._lock.release()

    def refused(self, credential: Credential) -> None:
        """The server has answered 401 to it. A newer one is kept."""
        if self._credential is credential:
            self._credential = credential._replace(expires=0)

    def _refresh(self) -> None:
        is_first = self._credential is None
        try:
            self._credential = _run(self._plugin)
        except ConfigError as error:
            self._credential, self._failure = None, str(error)
        # A first answer may be stale, and is replaced at once if it is refused.
        if self._credential is None or not is_first:
            self._rests_until = time.monotonic() + REST_SECONDS


_caches: dict[str, PluginCache] = {}
os.register_at_fork(after_in_child=_caches.clear)


def cache_for(plugin: Plugin, server: str) -> PluginCache:
    """One for the process, so that a person logs in once."""
    return _caches.setdefault(repr((plugin, server)), PluginCache(plugin))


def _run(plugin: Plugin) -> Credential:
    settings = plugin.settings
    has_terminal = bool(sys.stdin and sys.stdin.isatty())
    if settings.interactive_mode == "Always" and not has_terminal:
        raise ConfigError("needs a terminal, since its interactiveMode is Always")
    interactive = has_terminal and settings.interactive_mode != "Never"
    spec = {"interactive": interactive} | ({"cluster": plugin.cluster} if plugin.cluster else {})
    question = {"kind": "ExecCredential", "apiVersion": settings.api_version, "spec": spec}
    variables = {each.name: each.value for each in settings.env}
    try:
        # Its stderr stays ours: that is where a plugin tells a person how to log in.
        ended = subprocess.run(
            [settings.command, *settings.args],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(question)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=None if interactive else UNATTENDED_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ConfigError(f"did not end within {UNATTENDED_SECONDS} s") from None
    except OSError as error:
        hint = " ".join(settings.install_hint.split())
        raise ConfigError(f"cannot be run: {error.strerror}. {hint}".rstrip(". ")) from None
    except (ValueError, TypeError):
        raise ConfigError("cannot be given its args, env or extension") from None
    if ended.returncode:
        raise ConfigError(f"failed with exit status {ended.returncode}")
    return _credential_in(ended.stdout, settings.api_version)


def _credential_in(output: bytes, api_version: str) -> Credential:
    try:
        answer = _Answer.model_validate_json(output)
    except ValidationError as error:
        where = field_path(error.errors()[0]["loc"])
        fault = f"{where} is missing or wrong" if where else "it is not a JSON object"
        raise ConfigError(f"printed no ExecCredential: {fault}") from None
    if answer.api_version != api_version:
        raise ConfigError(f"answered in {answer.api_version!r}, not in {api_version}")
    status = answer.status
    chain, key = status.client_certificate_data or "", status.client_key_data or ""
    if bool(chain) != bool(key) or not (status.token or chain):
        raise ConfigError("gave neither a token nor a certificate with its key")
    return Credential(
        bearer(status.token, "gave a bad status.token") if status.token else "",
        ClientCertificate(chain.encode(), key.encode()) if chain else None,
        status.expiration_timestamp.timestamp() if status.expiration_timestamp else float("inf"),
    )
