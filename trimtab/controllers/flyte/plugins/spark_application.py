"""A task's SparkApplication. Pure."""

import re

from flyteidl2.core.tasks_pb2 import K8sPod
from flyteidl2.plugins.spark_pb2 import SparkApplication, SparkJob

from trimtab import JSON, merged
from trimtab.controllers.flyte.attempt import Attempt
from trimtab.controllers.flyte.errors import BadTask
from trimtab.controllers.flyte.plugins.roles import Pods, Role
from trimtab.controllers.flyte.pods.containers import literally, with_variables
from trimtab.controllers.flyte.settings.operators import Spark

DRIVER, EXECUTOR = "spark-kubernetes-driver", "spark-kubernetes-executor"
_ROLES = {"driver": DRIVER, "executor": EXECUTOR}
_TYPES = {SparkApplication.JAVA: "Java", SparkApplication.SCALA: "Scala", SparkApplication.R: "R"}
_FEATURE = re.compile(r"spark\.(?:flyteorg|flyte)\.(.+)\.enabled")
_OF_POD = ("affinity", "dnsConfig", "tolerations", "schedulerName", "nodeSelector", "hostNetwork")
_SUBMISSION_RETRIES = 14
"""A submission fails for as long as a quota has no room for the driver."""


def manifest(pods: Pods, name: str) -> JSON:
    attempt = pods.attempt
    asked, settings = attempt.custom_as(SparkJob), attempt.settings.plugins.spark
    if not (asked.mainApplicationFile or asked.mainClass):
        raise BadTask("custom: a Spark task needs mainApplicationFile or mainClass")
    conf = _conf(asked, settings) | {"spark.kubernetes.executor.podNamePrefix": name}
    driver = pods.of(Role(DRIVER, overlay=asked.driverPod, is_interruptible=False))
    executor = pods.of(Role(EXECUTOR, overlay=asked.executorPod))
    spec = {
        "type": _TYPES.get(asked.applicationType, "Python"),
        "sparkVersion": "3.0.0",  # The least for which the operator takes pod templates.
        "image": executor["spec"]["containers"][0].get("image"),
        "arguments": driver["spec"]["containers"][0].get("args"),
        "mainApplicationFile": asked.mainApplicationFile,
        "mainClass": asked.mainClass or None,
        "sparkConf": conf | {_container_key(role): each for role, each in _ROLES.items()},
        "hadoopConf": dict(asked.hadoopConf) or None,
        "batchScheduler": conf.get("spark.batchScheduler"),
        "restartPolicy": {"type": "OnFailure", "onSubmissionFailureRetries": _SUBMISSION_RETRIES},
        "driver": _role("driver", driver, conf, attempt),
        "executor": _role("executor", executor, conf, attempt)
        | {"instances": _count(conf.get("spark.executor.instances"))},
    }
    body = merged({}, {"metadata": driver["metadata"], "spec": spec})
    return body if settings.enable_pod_template else without_templates(body, attempt)


def without_templates(body: JSON, attempt: Attempt) -> JSON:
    """For operators before 2.1, whose webhook adds the rest of a pod from fields of its own."""
    asked = attempt.custom_as(SparkJob)
    overlays: dict[str, K8sPod] = {"driverPod": asked.driverPod, "executorPod": asked.executorPod}
    for field, overlay in overlays.items():
        if overlay.pod_spec.fields:
            raise BadTask(
                f"custom.{field}: it needs plugins.spark.enable-pod-template, and a "
                "SparkApplication CRD that has spec.driver.template"
            )
    changes: JSON = {"sparkConf": dict.fromkeys(map(_container_key, _ROLES))}
    for role in _ROLES:
        pod = body["spec"][role]["template"]["spec"]
        main, *sidecars = pod["containers"]
        changes[role] = {
            "template": None,
            "sidecars": sidecars or None,
            **{field: pod.get(field) or None for field in ("volumes", "initContainers")},
            **{field: main.get(field) or None for field in ("volumeMounts", "envFrom")},
        }
        changes["volumes"] = changes[role].pop("volumes")
        changes["imagePullSecrets"] = [e["name"] for e in pod.get("imagePullSecrets", [])] or None
    return merged(body, {"spec": changes})


def _conf(asked: SparkJob, settings: Spark) -> dict[str, str]:
    conf = dict(settings.spark_config_default)
    if asked.executorPath:
        pythons = "spark.pyspark.python", "spark.pyspark.driver.python"
        conf |= dict.fromkeys(pythons, asked.executorPath)
    features = {each.name: each.spark_config for each in reversed(settings.features)}
    own = {}
    for key, value in sorted(asked.sparkConf.items()):
        named = _FEATURE.fullmatch(key)
        if named and named[1] in features and value.strip().lower() == "true":
            conf |= features[named[1]]
        else:
            own[key] = value
    conf |= own
    for role in _ROLES:
        limit, request = (f"spark.kubernetes.{role}.{side}.cores" for side in ("limit", "request"))
        if cores := conf.get(limit) or conf.get(request) or conf.get(f"spark.{role}.cores"):
            conf[limit] = cores
    return conf


def _role(role: str, pod: JSON, conf: dict[str, str], attempt: Attempt) -> JSON:
    """Spark gives the container its command, and the operator's fields outrank the template."""
    spec, (main, *sidecars) = pod["spec"], pod["spec"]["containers"]
    attempts = {"FLYTE_MAX_ATTEMPTS": str(attempt.template.metadata.retries.retries + 1)}
    bare = merged(main, {"command": None, "args": None})
    return {
        **pod["metadata"],
        **{field: spec.get(field) for field in _OF_POD},
        "image": main.get("image"),
        "env": with_variables(main["env"], literally(attempts)),
        "podSecurityContext": spec.get("securityContext"),
        "serviceAccount": spec.get("serviceAccountName") or "spark",
        "cores": _count(conf.get(f"spark.{role}.cores")),
        "memory": conf.get(f"spark.{role}.memory") or None,
        "template": {"spec": spec | {"containers": [bare, *sidecars]}},
    }


def _container_key(role: str) -> str:
    return f"spark.kubernetes.{role}.podTemplateContainerName"


def _count(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"[1-9][0-9]{0,8}", text) else None
