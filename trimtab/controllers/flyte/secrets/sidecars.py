"""The managers by which a pod fetches a secret itself, with its own identity. Pure.

A request's words are checked against the form that the service takes, and never join a script.
"""

import re

from flyteidl2.core.security_pb2 import Secret as Request

from trimtab import as_json
from trimtab.controllers.flyte.secrets import injection
from trimtab.controllers.flyte.secrets.names import Declined, is_of_the_service, md5
from trimtab.controllers.flyte.settings.secrets import AzureSidecar, Sidecar, Vault
from trimtab.kinds import Container, PodSpec

_MAX_LENGTH = 512
_ARN_START = r"arn:aws[a-z-]*:secretsmanager:[a-z0-9-]+:\d{12}:secret:*"
_AWS_NAME = r":*[\w+=.@-]+(/[\w+=.@-]+)*"
_GCP_SECRET = r"(?:projects/([a-z0-9][a-z0-9.:-]*)/secrets/)?(\w[\w-]*)"
_AZURE_SECRET = (
    r"(https://[A-Za-z0-9-]+\.vault\.(?:azure\.net|azure\.cn|usgovcloudapi\.net))"
    r"/secrets/([A-Za-z0-9-]+)/*"
)
_VAULT_PATH = r"[\w.@-]+(/[\w.@-]+)*"

_GCLOUD = (
    'file=$1; shift; mkdir -p "${file%/*}";'
    ' gcloud secrets versions access "$@" --out-file="$file"; chmod a+r "$file"'
)
_AZ = (
    'mkdir -p "${1%/*}"; token=$(cat "$AZURE_FEDERATED_TOKEN_FILE");'
    ' az login --service-principal --username "$AZURE_CLIENT_ID" --tenant "$AZURE_TENANT_ID"'
    ' --federated-token "$token" --output none;'
    ' az keyvault secret show --id "$2" --query value --output tsv > "$1"'
)
_VAULT = "vault.hashicorp.com"
_VAULT_FIELDS = {"kv1": ".Data", "kv2": ".Data.data", "db": ""}


def from_aws(request: Request, spec: PodSpec, config: Sidecar) -> None:
    _checked(request, "group", _ARN_START, "an ARN up to its `:secret`")
    _checked(request, "key", _AWS_NAME, "the rest of the ARN")
    file = f"{request.group}/{request.key}".lower()
    puller = _puller("aws", file, config, "/tmp")
    puller["env"] = [
        {"name": "SECRET_ARN", "value": f"{request.group.rstrip(':')}:{request.key.lstrip(':')}"},
        {"name": "SECRET_FILENAME", "value": f"/{file}"},
    ]
    injection.add_writer(spec, puller)
    _point_at(file, request, spec)


def from_gcp(request: Request, spec: PodSpec, config: Sidecar) -> None:
    project, name = _checked(request, "group", _GCP_SECRET, "the name of a secret").groups()
    _checked(request, "group_version", r"\w[\w-]*", "a version, such as `latest`")
    file = f"{request.group}/{request.group_version}".lower()
    puller = _puller("gcp", file, config, injection.FOLDER)
    which = [request.group_version, f"--secret={name}", *([f"--project={project}"] * bool(project))]
    puller["command"] = ["sh", "-ec", _GCLOUD, "sh", f"{injection.FOLDER}/{file}", *which]
    injection.add_writer(spec, puller)
    _point_at(file, request, spec)


def from_azure(request: Request, spec: PodSpec, config: AzureSidecar) -> None:
    vault, name = _checked(request, "group", _AZURE_SECRET, "a secret's URL in Key Vault").groups()
    _checked(request, "group_version", r"[A-Za-z0-9]*", "empty, or a version")
    if config.vault_uris and vault.lower() not in map(str.lower, config.vault_uris):
        raise Declined("its vault is not among webhook.azureSecretManager.vaultURIs")
    which = "/".join(filter(None, [name, request.group_version]))
    file = which.lower()
    puller = _puller("azure", f"{vault}/{file}", config, injection.FOLDER)
    url = f"{vault}/secrets/{which}"
    puller["command"] = ["sh", "-ec", _AZ, "sh", f"{injection.FOLDER}/{file}", url]
    injection.add_writer(spec, puller)
    _point_at(file, request, spec)


def from_vault(request: Request, spec: PodSpec, config: Vault) -> dict[str, str]:
    """Returns the annotations by which Vault's own injector adds its agent to the pod."""
    _checked(request, "group", _VAULT_PATH, "the path of a secret")
    _checked(request, "key", r"[\w.@-]+", "the name of one field")
    file = f"{request.group}/{request.key}"
    id = md5(file)
    annotations = {
        f"{_VAULT}/agent-inject": "true",
        f"{_VAULT}/agent-pre-populate-only": "true",
        f"{_VAULT}/role": config.role,
        f"{_VAULT}/secret-volume-path": injection.FOLDER,
        f"{_VAULT}/agent-inject-secret-{id}": request.group,
        f"{_VAULT}/agent-inject-file-{id}": file,
    }
    if fields := _VAULT_FIELDS.get(request.group_version, _VAULT_FIELDS[f"kv{config.kv_version}"]):
        annotations[f"{_VAULT}/agent-inject-template-{id}"] = (
            f'{{{{- with secret "{request.group}" -}}}}'
            f'{{{{ index {fields} "{request.key}" }}}}{{{{- end -}}}}'
        )
    injection.name_folder(spec)
    _point_at(file, request, spec)
    return annotations | config.annotations


def _checked(request: Request, field: str, form: str, meaning: str) -> re.Match[str]:
    if request.mount_requirement == Request.ENV_VAR:
        raise Declined("it can only mount files")
    text: str = getattr(request, field)
    match = re.fullmatch(form, text, re.ASCII) if len(text) <= _MAX_LENGTH else None
    if not match or {".", ".."} & set(text.split("/")):
        raise Declined(f"its {field} must be {meaning}")
    if is_of_the_service(text.lstrip(":")):
        raise Declined("the secrets of Flyte's projects come only from the embedded manager")
    return match


def _puller(cloud: str, secret: str, config: Sidecar, folder: str) -> Container:
    return {
        "name": f"{cloud}-pull-secret-{md5(secret)[:12]}",
        "image": config.sidecar_image,
        "resources": as_json(config.resources),
        "volumeMounts": [{"name": injection.VOLUME, "mountPath": folder}],
    }


def _point_at(file: str, request: Request, spec: PodSpec) -> None:
    if request.env_var:
        injection.set_text(spec, request.env_var, f"{injection.FOLDER}/{file}")
