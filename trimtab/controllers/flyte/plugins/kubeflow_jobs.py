"""A task's PyTorchJob, TFJob or MPIJob. Pure.

Version 0 of each task type only counts the replicas. Version 1 describes each role.
"""

from flyteidl2.plugins import mpi_pb2 as mpi_v0
from flyteidl2.plugins import pytorch_pb2 as pytorch_v0
from flyteidl2.plugins import tensorflow_pb2 as tensorflow_v0
from flyteidl2.plugins.common_pb2 import (
    RESTART_POLICY_ALWAYS,
    RESTART_POLICY_ON_FAILURE,
    CommonReplicaSpec,
)
from flyteidl2.plugins.kubeflow import mpi_pb2, pytorch_pb2, tensorflow_pb2
from flyteidl2.plugins.kubeflow.common_pb2 import (
    CLEANPOD_POLICY_ALL,
    CLEANPOD_POLICY_RUNNING,
    RunPolicy,
)

from trimtab import JSON
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.plugins.roles import Pods, Role, replica_count

Replicas = (
    pytorch_pb2.DistributedPyTorchTrainingReplicaSpec
    | tensorflow_pb2.DistributedTensorflowTrainingReplicaSpec
    | mpi_pb2.DistributedMPITrainingReplicaSpec
)
_RESTARTS = {RESTART_POLICY_ON_FAILURE: "OnFailure", RESTART_POLICY_ALWAYS: "Always"}
_CLEAN_UPS = {CLEANPOD_POLICY_RUNNING: "Running", CLEANPOD_POLICY_ALL: "All"}


def pytorch(pods: Pods) -> JSON:
    if _is_version_0(pods):
        old = pods.attempt.custom_as(pytorch_v0.DistributedPyTorchTrainingTask)
        asked = pytorch_pb2.DistributedPyTorchTrainingTask()
        asked.worker_replicas.common.replicas = old.workers
        if old.HasField("elastic_config"):  # Its fields have the same numbers in both.
            asked.elastic_config.MergeFromString(old.elastic_config.SerializeToString())
    else:
        asked = pods.attempt.custom_as(pytorch_pb2.DistributedPyTorchTrainingTask)

    roles = {"Worker": _replicas(pods, "pytorch", asked.worker_replicas, least=1)}
    spec = {"pytorchReplicaSpecs": roles, "runPolicy": _run_policy(asked)}
    if asked.HasField("elastic_config"):
        elastic = asked.elastic_config
        policy = {
            "rdzvBackend": elastic.rdzv_backend,
            "minReplicas": elastic.min_replicas,
            "maxReplicas": elastic.max_replicas,
            "nProcPerNode": elastic.nproc_per_node,
        }
        spec["elasticPolicy"] = _given(policy) | {"maxRestarts": elastic.max_restarts}
    else:
        roles["Master"] = _replicas(pods, "pytorch", asked.master_replicas, count=1)
    return _job(roles, spec)


def tensorflow(pods: Pods) -> JSON:
    if _is_version_0(pods):
        old = pods.attempt.custom_as(tensorflow_v0.DistributedTensorflowTrainingTask)
        asked = tensorflow_pb2.DistributedTensorflowTrainingTask()
        asked.worker_replicas.common.replicas = old.workers
        for field in ("chief_replicas", "ps_replicas", "evaluator_replicas"):
            getattr(asked, field).common.replicas = getattr(old, field)
    else:
        asked = pods.attempt.custom_as(tensorflow_pb2.DistributedTensorflowTrainingTask)

    roles = {"Worker": _replicas(pods, "tensorflow", asked.worker_replicas, least=1)}
    optional = {
        "Chief": asked.chief_replicas,
        "PS": asked.ps_replicas,
        "Evaluator": asked.evaluator_replicas,
    }
    for role, wishes in optional.items():
        if _common(wishes).replicas:
            roles[role] = _replicas(pods, "tensorflow", wishes)
    return _job(roles, {"tfReplicaSpecs": roles, "runPolicy": _run_policy(asked)})


def mpi(pods: Pods) -> JSON:
    is_old = _is_version_0(pods)
    if is_old:
        old = pods.attempt.custom_as(mpi_v0.DistributedMPITrainingTask)
        if old.num_launcher_replicas > 1:
            raise BadTask("custom.num_launcher_replicas: an MPIJob has one launcher")
        asked = mpi_pb2.DistributedMPITrainingTask(slots=old.slots)
        asked.worker_replicas.common.replicas = old.num_workers
        words = pods.attempt.template.config.get("worker_spec_command", "").split()
        asked.worker_replicas.command.extend(words)
    else:
        asked = pods.attempt.custom_as(mpi_pb2.DistributedMPITrainingTask)

    roles = {
        "Launcher": _replicas(pods, "mpi", asked.launcher_replicas, count=1),
        "Worker": _replicas(pods, "mpi", asked.worker_replicas, least=1),
    }
    launcher, worker = (each["template"]["spec"]["containers"][0] for each in roles.values())
    if is_old:  # Without a command, the operator has a worker wait for the launcher.
        worker.pop("command", None)
        worker.pop("args", None)
    for container, wishes in ((launcher, asked.launcher_replicas), (worker, asked.worker_replicas)):
        if wishes.command:
            container["args"] = list(wishes.command)
    spec = {"mpiReplicaSpecs": roles, "runPolicy": _run_policy(asked)}
    return _job(roles, spec | {"slotsPerWorker": max(asked.slots, 1)})


def _is_version_0(pods: Pods) -> bool:
    version: int = pods.attempt.template.task_type_version
    if version not in (0, 1):
        raise BadTask(f"task_type_version: must be 0 or 1, not {version}")
    return version == 0


def _common(wishes: Replicas) -> CommonReplicaSpec | Replicas:
    return wishes.common if wishes.HasField("common") else wishes


def _replicas(
    pods: Pods, container: str, wishes: Replicas, *, count: int = 0, least: int = 0
) -> JSON:
    common = _common(wishes)
    counted = "the number of workers" if least else "a number of replicas"
    return {
        "replicas": count or replica_count(common.replicas, counted, least),
        "restartPolicy": _RESTARTS.get(common.restart_policy, "Never"),
        "template": pods.of(Role(container, image=common.image, resources=common.resources)),
    }


def _run_policy(
    asked: pytorch_pb2.DistributedPyTorchTrainingTask
    | tensorflow_pb2.DistributedTensorflowTrainingTask
    | mpi_pb2.DistributedMPITrainingTask,
) -> JSON:
    if not asked.HasField("run_policy"):
        return {}
    policy: RunPolicy = asked.run_policy
    limits = {
        "backoffLimit": policy.backoff_limit,
        "activeDeadlineSeconds": policy.active_deadline_seconds,
        "ttlSecondsAfterFinished": policy.ttl_seconds_after_finished,
    }
    return _given(limits) | {"cleanPodPolicy": _CLEAN_UPS.get(policy.clean_pod_policy, "None")}


def _job(roles: JSON, spec: JSON) -> JSON:
    return {"metadata": roles["Worker"]["template"]["metadata"], "spec": spec}


def _given(fields: JSON) -> JSON:
    return {name: value for name, value in fields.items() if value}
