"""Chooses the cluster and the user that kubectl would, and refuses what we cannot honour."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from trimtab.errors import ConfigError, field_path, unknown
from trimtab.kube.forward_proxy import is_loopback, proxy_for
from trimtab.kube.tls import ClientCertificate
from trimtab.kube.yaml_reader import load_documents

CONTEXT_VARIABLE = "TRIMTAB_CONTEXT"
SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
MAX_BYTES = 16 << 20
MAX_VALUES = 1_000_000
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class _Fields(BaseModel):
    """As in kubectl, an unknown key is ignored and a null is a key not given."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.replace("_", "-"), coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None}
        return given


class _Variable(_Fields):
    name: str
    value: str = ""


class Exec(_Fields):
    api_version: Literal[
        "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
    ] = Field(alias="apiVersion")
    command: str = Field(min_length=1)
    args: list[str] = []
    env: list[_Variable] = []
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] = Field(
        "", alias="interactiveMode"
    )


class _AuthProvider(_Fields):
    name: str
    config: dict[str, str | None] = {}


class _User(_Fields):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}
    auth_provider: _AuthProvider | None = None
    exec: Exec | None = None


class _Extension(_Fields):
    name: str = ""
    extension: Any = None


class _Cluster(_Fields):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[_Extension] = []


class _Context(_Fields):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Named(_Fields):
    """Only the entries in use are looked into, so that a fault in another stops nothing."""

    name: str = ""
    cluster: dict[str, Any] = {}
    user: dict[str, Any] = {}
    context: dict[str, Any] = {}


class _File(_Fields):
    current_context: str = ""
    clusters: list[_Named] = []
    users: list[_Named] = []
    contexts: list[_Named] = []


FieldsT = TypeVar("FieldsT", bound=_Fields)


class Server(NamedTuple):
    url: str
    authority: bytes = b""
    """PEM. Without it, the system's authorities are trusted."""
    name: str = ""
    """What its certificate is for, if not the URL's host."""
    verified: bool = True
    proxy: str = ""


class Plugin(NamedTuple):
    settings: Exec
    cluster: dict[str, Any] | None
    """What it is told about the cluster, if it asks."""


@dataclass(frozen=True)
class Access:
    """One context, with every file that it names read."""

    server: Server = field(repr=False)
    context: str = ""
    namespace: str = ""
    authorization: str = field(default="", repr=False)
    certificate: ClientCertificate | None = field(default=None, repr=False)
    plugin: Plugin | None = field(default=None, repr=False)
    impersonation: Sequence[tuple[str, str]] = ()
    """Each attribute (`User`, `Uid`, `Group` or `Extra-KEY`) with a value. Some repeat."""


def read_access(paths: str, context: str) -> Access:
    """`paths` is a list, as in KUBECONFIG. Either may be empty, for the default."""
    # Unlike pathlib's, this does not fail in a pod whose user has no home.
    source = paths or os.path.expanduser("~/.kube/config")  # noqa: PTH111
    found = [Path(each) for each in dict.fromkeys(source.split(os.pathsep)) if each]
    files = {path: file for path in found if (file := _read(path))}
    is_chosen = paths or context or any(each.current_context for each in files.values())
    if not is_chosen and "KUBERNETES_SERVICE_HOST" in os.environ:
        return _in_cluster()
    try:
        if not files:
            raise ConfigError("no such file; set KUBECONFIG")
        return _chosen(files, context)
    except ConfigError as error:
        raise ConfigError(f"kubeconfig {source}: {error}") from None


def default_namespace() -> str:
    """The one that kubectl would use."""
    try:
        access = read_access(os.getenv("KUBECONFIG", ""), os.getenv(CONTEXT_VARIABLE, ""))
    except ConfigError:  # Whatever is wrong with the file is reported when it is used.
        return "default"
    return access.namespace or "default"


def _in_cluster() -> Access:
    host, port = (os.getenv(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not (host and port):
        raise ConfigError("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT must both be set")
    url = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    token = _content(SERVICE_ACCOUNT / "token", "the pod's token")
    authority = _content(SERVICE_ACCOUNT / "ca.crt", "the pod's authority")
    namespace = SERVICE_ACCOUNT / "namespace"
    return Access(
        Server(url, authority, proxy=proxy_for(url, "")),
        namespace=namespace.read_text().strip() if namespace.is_file() else "",
        authorization=bearer(token.decode(errors="replace"), "the pod's token"),
    )


def _read(path: Path) -> _File | None:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ConfigError(f"larger than {MAX_BYTES >> 20} MiB")
        first = next(iter(load_documents(data, MAX_VALUES)), None)
        if not isinstance(first, dict | None):
            raise ConfigError("must hold a mapping of keys to values")
        return _checked(_File, first or {})
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"kubeconfig {path}: {error.strerror}") from None
    except ConfigError as error:
        raise ConfigError(f"kubeconfig {path}: {error}") from None


def _checked(model: type[FieldsT], values: object, where: str = "") -> FieldsT:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = "must be a mapping" if first["type"] == "model_type" else first["msg"]
        raise ConfigError(f"{where}{field_path(first['loc'])}: {problem}") from None


def _entry(
    files: dict[Path, _File], what: str, name: str, model: type[FieldsT]
) -> tuple[FieldsT, Path]:
    """Whole, from the first file that has it, and the folder that its paths start from."""
    for path, file in files.items():
        matches = [getattr(each, what) for each in getattr(file, f"{what}s") if each.name == name]
        if len(matches) > 1:
            raise ConfigError(f"{what} {name} is defined twice in {path}")
        if matches:
            return _checked(model, matches[0], f"{what} {name}: "), path.absolute().parent
    known = sorted({each.name for file in files.values() for each in getattr(file, f"{what}s")})
    raise ConfigError(f"{what} {name!r}: {unknown(what, name, known)}")


def _chosen(files: dict[Path, _File], name: str) -> Access:
    name = name or next(filter(None, (each.current_context for each in files.values())), "")
    if not name:
        raise ConfigError("no current-context is set; give --context")
    context, _ = _entry(files, "context", name, _Context)
    cluster, folder = _entry(files, "cluster", context.cluster, _Cluster)
    try:
        server = _server(cluster, folder)
    except ConfigError as error:
        raise ConfigError(f"cluster {context.cluster}: {error}") from None
    if not context.user:
        return Access(server, name, context.namespace)

    user, folder = _entry(files, "user", context.user, _User)
    try:
        authorization, certificate = _authorization(user, folder), _certificate(user, folder)
        # As in kubectl, credentials that are written down make a plugin needless.
        plugin = None if authorization or certificate else _plugin(user, folder, cluster, server)
        address = urlsplit(server.url)
        is_exposed = address.scheme == "http" and not is_loopback(address.hostname or "")
        if is_exposed and (authorization or plugin):
            raise ConfigError("credentials are not sent over plain HTTP; use an https:// server")
        return Access(
            server, name, context.namespace, authorization, certificate, plugin, _acting_as(user)
        )
    except ConfigError as error:
        raise ConfigError(f"user {context.user}: {error}") from None


def _server(cluster: _Cluster, folder: Path) -> Server:
    try:
        url = urlsplit(cluster.server.strip())
        if url.scheme not in ("https", "http") or not url.hostname or url.port == 0:
            raise ValueError
    except ValueError:
        raise ConfigError("server: must be an https:// URL") from None
    if url.username:
        raise ConfigError("server: a login belongs in the user's entry, not in the URL")
    path, data = cluster.certificate_authority, cluster.certificate_authority_data
    authority = _file_or_data("certificate-authority", path, data, folder)
    if authority and cluster.insecure_skip_tls_verify:
        raise ConfigError("insecure-skip-tls-verify cannot be set beside a certificate authority")
    address = f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"
    verified, proxy = not cluster.insecure_skip_tls_verify, proxy_for(address, cluster.proxy_url)
    return Server(address, authority, cluster.tls_server_name, verified, proxy)


def _authorization(user: _User, folder: Path) -> str:
    if user.exec and user.auth_provider:
        raise ConfigError("auth-provider cannot be set beside exec")
    if user.username or user.password:
        if user.token or user.token_file:
            raise ConfigError("username and password cannot be set beside a token")
        return "Basic " + base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
    if user.token_file and (not user.token or (folder / user.token_file).is_file()):
        token = _content(folder / user.token_file, "tokenFile")
        return bearer(token.decode(errors="replace"), "tokenFile")
    if user.token:
        return bearer(user.token, "token")
    if provider := user.auth_provider:
        if provider.name != "oidc":
            raise ConfigError(f"auth-provider {provider.name} is not supported; use an exec plugin")
        # Refreshing it would use up the refresh token that kubectl keeps in the file.
        if not (id_token := provider.config.get("id-token")):
            raise ConfigError("auth-provider oidc has no id-token; run kubectl once to get one")
        return bearer(id_token, "id-token")
    return ""


def bearer(token: str, source: str) -> str:
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ConfigError(f"{source}: must hold one token, on one line")
    return f"Bearer {token}"


def _certificate(user: _User, folder: Path) -> ClientCertificate | None:
    path, data = user.client_certificate, user.client_certificate_data
    if not (chain := _file_or_data("client-certificate", path, data, folder)):
        return None
    if not (key := _file_or_data("client-key", user.client_key, user.client_key_data, folder)):
        raise ConfigError("a client certificate needs client-key or client-key-data")
    return ClientCertificate(chain, key)


def _plugin(user: _User, folder: Path, cluster: _Cluster, server: Server) -> Plugin | None:
    if not (settings := user.exec):
        return None
    if not settings.interactive_mode and settings.api_version.endswith("/v1"):
        raise ConfigError(f"exec.interactiveMode: must be set for {settings.api_version}")
    if os.sep in settings.command:
        settings.command = str(folder / settings.command)
    if not settings.provide_cluster_info:
        return Plugin(settings, None)
    extensions = {each.name: each.extension for each in cluster.extensions}
    told = {
        "server": cluster.server,
        "tls-server-name": server.name,
        "insecure-skip-tls-verify": not server.verified,
        "certificate-authority-data": base64.b64encode(server.authority).decode(),
        "proxy-url": server.proxy,
        "disable-compression": cluster.disable_compression,
    }
    given = {key: value for key, value in told.items() if value}
    return Plugin(settings, given | {"config": extensions.get(_EXEC_EXTENSION)})


def _acting_as(user: _User) -> list[tuple[str, str]]:
    attributes = [
        *([("Uid", user.as_uid)] if user.as_uid else []),
        *(("Group", group) for group in user.as_groups),
        *((f"Extra-{key}", each) for key, values in user.as_user_extra.items() for each in values),
    ]
    if not user.as_user:
        if attributes:
            raise ConfigError("as-uid, as-groups and as-user-extra need a user in `as`")
        return []
    attributes.insert(0, ("User", user.as_user))
    if not all(value.isprintable() for _, value in attributes):
        raise ConfigError("as, as-uid, as-groups and as-user-extra cannot hold control characters")
    return attributes


def _file_or_data(key: str, path: str, data: str, folder: Path) -> bytes:
    if path and data:
        raise ConfigError(f"{key} cannot be set beside {key}-data")
    try:
        encoded = "".join(data.split())
        return _content(folder / path, key) if path else base64.b64decode(encoded, validate=True)
    except ValueError:
        raise ConfigError(f"{key}-data: is not base64") from None


def _content(path: Path, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES)
    except OSError as error:
        raise ConfigError(f"{what} {path}: {error.strerror}") from None
    if not content:
        raise ConfigError(f"{what} {path}: is empty")
    return content
