"""Flyte's co-pilot, which moves inputs and outputs for a container that has no SDK."""

import base64
from collections.abc import Iterator

from flyteidl2.core.tasks_pb2 import DataLoadingConfig
from google.protobuf.message import Message
from pydantic import SecretStr

from trimtab import JSON
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask, Unsupported
from trimtab.controllers.flyte.locations import ERROR, INPUTS
from trimtab.controllers.flyte.pods.containers import primary_of
from trimtab.controllers.flyte.settings import FlyteSettings

_CONFIG_VOLUME, _CONFIG_FOLDER = "flyte-copilot-storage-config", "/etc/flyte/copilot"
_SECRET_SETTING = "plugins.k8s.co-pilot.storage-config-secret-name"


def add_copilot(spec: JSON, primary: str, attempt: Attempt) -> None:
    template, pilot = attempt.template, attempt.settings.plugins.k8s.co_pilot
    target = template.container if template.HasField("container") else template.k8s_pod
    wishes, mounts = target.data_config, []
    if wishes.enabled and template.interface.inputs.variables:
        path = wishes.input_path or pilot.default_input_path
        mounts.append({"name": pilot.input_vol_name, "mountPath": path})
        words = _download(attempt, wishes, path)
        spec["initContainers"].append(_container(pilot.downloader, words, mounts[-1], attempt))
    if wishes.enabled and attempt.declares_outputs:
        path = wishes.output_path or pilot.default_output_path
        mounts.append({"name": pilot.output_vol_name, "mountPath": path})
        uploader = _container(pilot.uploader, _upload(attempt, path), mounts[-1], attempt)
        # It uploads when it is told to stop, so it starts first and has the grace period to work.
        spec["initContainers"].insert(0, uploader | {"restartPolicy": "Always"})
        spec["terminationGracePeriodSeconds"] = round(pilot.timeout)
    if not mounts:
        return
    primary_of(spec, primary).setdefault("volumeMounts", []).extend(mounts)
    volumes = spec.setdefault("volumes", [])
    volumes += [{"name": each["name"], "emptyDir": {}} for each in mounts]
    if secret := pilot.storage_config_secret_name:
        volumes.append({"name": _CONFIG_VOLUME, "secret": {"secretName": secret}})


def _download(attempt: Attempt, wishes: DataLoadingConfig, path: str) -> list[str]:
    try:
        form = DataLoadingConfig.LiteralMapFormat.Name(wishes.format)
        layout = DataLoadingConfig.FileInputLayout.Name(wishes.file_input_layout)
    except ValueError:
        raise BadTask("data_config: its format or file_input_layout is not known") from None
    return [
        "download",
        f"--from-remote={attempt.input_folder / INPUTS}",
        f"--to-local-dir={path}",
        f"--format={form}",
        f"--file-input-layout={layout}",
        f"--input-interface={_encoded(attempt.template.interface.inputs)}",
    ]


def _upload(attempt: Attempt, path: str) -> list[str]:
    return [
        "sidecar",
        f"--from-local-dir={path}",
        f"--to-raw-output={attempt.output_folder}",
        f"--timeout={round(attempt.settings.plugins.k8s.co_pilot.timeout)}s",
        f"--interface={_encoded(attempt.template.interface)}",
    ]


def _container(name: str, words: list[str], mount: JSON, attempt: Attempt) -> JSON:
    k8s = attempt.settings.plugins.k8s
    amounts = {"cpu": k8s.co_pilot.cpu, "memory": k8s.co_pilot.memory}
    config = {"name": _CONFIG_VOLUME, "mountPath": _CONFIG_FOLDER, "readOnly": True}
    security = {"securityContext": k8s.default_security_context}
    return {
        "name": name,
        "image": k8s.co_pilot.image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["/bin/flyte-copilot", *_storage_flags(attempt.settings)],
        # By default it gives its error a name that no executor looks for.
        "args": [
            *words,
            f"--to-output-prefix={attempt.output_folder}",
            f"--err-output-name={ERROR}",
        ],
        "workingDir": "/",
        "env": [],
        "resources": {"requests": amounts, "limits": amounts},
        "volumeMounts": [mount, config] if k8s.co_pilot.storage_config_secret_name else [mount],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        **(security if k8s.default_security_context else {}),
    }


def _storage_flags(settings: FlyteSettings) -> Iterator[str]:
    pilot = settings.plugins.k8s.co_pilot
    storage = pilot.storage_config_override or settings.storage
    yield "--storage.limits.maxDownloadMBs=0"
    yield f"--storage.type={storage.type}"
    if storage.container:
        yield f"--storage.container={storage.container}"
    if storage.enable_multicontainer:
        yield "--storage.enable-multicontainer"
    if pilot.storage_config_secret_name:
        yield f"--config={_CONFIG_FOLDER}/*.yaml"
        if not pilot.storage_config_override:
            return
    if not storage.stow.kind:
        raise Unsupported(f"data_config: co-pilot needs storage.stow, or {_SECRET_SETTING}")
    yield f"--storage.stow.kind={storage.stow.kind}"
    for key, value in storage.stow.config.model_dump(by_alias=True, exclude_unset=True).items():
        if isinstance(value, SecretStr) and value:
            raise Unsupported(
                f"data_config: the pod's spec would show the store's {key}. "
                f"Give co-pilot its storage settings only through {_SECRET_SETTING}"
            )
        yield f"--storage.stow.config={key}={str(value).lower() if type(value) is bool else value}"


def _encoded(message: Message) -> str:
    return base64.b64encode(message.SerializeToString(deterministic=True)).decode()
