"""The pod that runs one synthesis. All pure."""

import hashlib
from collections.abc import Collection
from itertools import count
from typing import Final

from trimtab import Pod, merged
from trimtab.controllers.eno.bundle import INSTALLER, MOUNT
from trimtab.controllers.eno.models import Composition, Synthesizer
from trimtab.controllers.eno.portable import keys
from trimtab.controllers.eno.settings import EnoSettings
from trimtab.kinds import (
    Affinity,
    Container,
    EnvVar,
    NodeSelectorRequirement,
    PodAffinityTerm,
    SecurityContext,
    Toleration,
)

OURS = {keys.MANAGED_BY: "eno"}
EXECUTOR = "executor"

_PREFIX = "synthesis-"
_PREFERRED: Final = "preferredDuringSchedulingIgnoredDuringExecution"
_REQUIRED: Final = "requiredDuringSchedulingIgnoredDuringExecution"
_LOCKED_DOWN: SecurityContext = {
    "runAsUser": 65532,
    "runAsGroup": 65532,
    "runAsNonRoot": True,
    "readOnlyRootFilesystem": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def name_for(uuid: str, taken: Collection[str]) -> str:
    """The same on every worker, so that a repeated create cannot make a second pod."""
    digests = (hashlib.sha256(f"{uuid}/{n}".encode()).hexdigest() for n in count())
    return next(name for digest in digests if (name := _PREFIX + digest[:10]) not in taken)


def pod_for(
    composition: Composition,
    synthesizer: Synthesizer,
    uuid: str,
    name: str,
    settings: EnoSettings,
    *,
    confined: bool = False,
) -> Pod:
    overrides = synthesizer.spec.pod_overrides
    identity = {
        keys.COMPOSITION_NAME: composition.name,
        keys.COMPOSITION_NAMESPACE: composition.namespace,
        keys.SYNTHESIS_UUID: uuid,
        keys.SYNTHESIZER_NAME: synthesizer.name,
    }
    shared: Container = {"volumeMounts": [{"name": "sharedfs", "mountPath": MOUNT}]}
    installer: Container = {
        "name": "synth-installer",
        "image": settings.executor_image,
        "command": _installer_command(settings, confined),
        "securityContext": _LOCKED_DOWN,
    }
    executor: Container = {
        "name": EXECUTOR,
        "image": synthesizer.spec.image,
        "command": settings.executor_command,
        "env": _variables(composition, synthesizer, uuid, confined),
        "resources": overrides.resources,
        "securityContext": _LOCKED_DOWN,
    }
    return Pod(
        metadata={
            "name": name,
            "generateName": _PREFIX,
            "namespace": settings.synthesizer_pod_namespace,
            "labels": settings.synthesizer_pod_labels | overrides.labels | OURS | identity,
            "annotations": settings.synthesizer_pod_annotations | overrides.annotations,
        },
        spec={
            "restartPolicy": "OnFailure",
            "serviceAccountName": settings.synthesizer_pod_service_account,
            "initContainers": [installer | shared],
            "containers": [executor | shared],
            "volumes": [{"name": "sharedfs", "emptyDir": {}}],
            "tolerations": _tolerations(settings.taint_toleration),
            "affinity": _affinity(settings.node_affinity, overrides.affinity),
        },
    )


def _installer_command(settings: EnoSettings, confined: bool) -> list[str]:
    """`executor_image` may be a release that would ignore the variable. It refuses the option."""
    command = list(settings.installer_command)
    return [*command, "--confined"] if confined and tuple(command) == INSTALLER else command


def _variables(
    composition: Composition, synthesizer: Synthesizer, uuid: str, confined: bool
) -> list[EnvVar]:
    ours = {
        "COMPOSITION_NAME": composition.name,
        "COMPOSITION_NAMESPACE": composition.namespace,
        "SYNTHESIS_UUID": uuid,
        "IMAGE": synthesizer.spec.image,
        **({keys.CONFINED: "true"} if confined else {}),
    }
    theirs = [(e.name, e.value or "") for e in composition.spec.synthesis_env if e.name not in ours]
    return [{"name": name, "value": value} for name, value in (*ours.items(), *theirs)]


def _tolerations(flag: str) -> list[Toleration]:
    key, _, value = flag.partition("=")
    test: Toleration = {"operator": "Equal", "value": value} if value else {"operator": "Exists"}
    return [{"key": key, **test, "effect": "NoSchedule"}] if key else []


def _affinity(flag: str, override: Affinity) -> Affinity:
    apart: PodAffinityTerm = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchLabels": OURS},
    }
    spread = override.get("podAntiAffinity", {}).get(_PREFERRED, [])
    ours: Affinity = {
        "podAntiAffinity": {_PREFERRED: [{"weight": 100, "podAffinityTerm": apart}, *spread]}
    }

    key, _, value = flag.partition("=")
    if key:
        test: NodeSelectorRequirement = (
            {"operator": "In", "values": [value]} if value else {"operator": "Exists"}
        )
        terms = override.get("nodeAffinity", {}).get(_REQUIRED, {}).get("nodeSelectorTerms", [])
        terms = [{"matchExpressions": [{"key": key, **test}]}, *terms]
        ours["nodeAffinity"] = {_REQUIRED: {"nodeSelectorTerms": terms}}
    return merged(override, ours)
