"""Tasks for the plugins that hand them to an operator, each with all that it can ask for."""

from tests.flyte.manifests import template

RESOURCES = {
    "requests": [{"name": "CPU", "value": "1500m"}, {"name": "MEMORY", "value": "2Gi"}],
    "limits": [{"name": "GPU", "value": "1"}],
}
RUN_POLICY = {
    "cleanPodPolicy": "CLEANPOD_POLICY_ALL",
    "ttlSecondsAfterFinished": 60,
    "activeDeadlineSeconds": 600,
    "backoffLimit": 2,
}
ELASTIC = {"rdzvBackend": "c10d", "minReplicas": 1, "maxReplicas": 3, "nprocPerNode": 2}


def replicas(count, **more):
    common = {"image": "other", "resources": RESOURCES, "restartPolicy": "RESTART_POLICY_ALWAYS"}
    return {"common": common | {"replicas": count}, **more}


def overlay(container):
    ports = [{"containerPort": 80}]
    spec = {"containers": [{"name": container, "ports": ports}], "nodeSelector": {"pool": "big"}}
    return {"metadata": {"labels": {"team": "a"}}, "podSpec": spec}


SPARK = {
    "mainApplicationFile": "local:///entrypoint.py",
    "executorPath": "/opt/python",
    "hadoopConf": {"fs.s3a.fast.upload": "true"},
    "sparkConf": {
        "spark.driver.cores": "2",
        "spark.driver.memory": "1000M",
        "spark.executor.instances": "3",
        "spark.batchScheduler": "volcano",
    },
}
CUSTOM = {
    "pytorch-0": {"workers": 2},
    "pytorch-0-elastic": {"workers": 2, "elasticConfig": ELASTIC},
    "pytorch-1": {
        "workerReplicas": replicas(2),
        "masterReplicas": replicas(5),
        "runPolicy": RUN_POLICY,
    },
    "pytorch-1-elastic": {"workerReplicas": {"replicas": 2}, "elasticConfig": ELASTIC},
    "tensorflow-0": {"workers": 2, "psReplicas": 1, "chiefReplicas": 1},
    "tensorflow-1": {
        **{f"{role}Replicas": replicas(1) for role in ("worker", "ps", "chief", "evaluator")},
        "runPolicy": RUN_POLICY,
    },
    "mpi-0": {"numWorkers": 2, "slots": 4},
    "mpi-1": {
        "workerReplicas": replicas(2, command=["sshd", "-D"]),
        "launcherReplicas": replicas(1),
        "slots": 4,
        "runPolicy": RUN_POLICY,
    },
    "dask-0": {
        "scheduler": {"image": "other"},
        "workers": {"numberOfWorkers": 2, "resources": RESOURCES},
    },
    "spark-0": SPARK,
    "spark-0-pods": SPARK | {"driverPod": overlay("primary"), "executorPod": overlay("primary")},
    "ray-0": {
        "runtimeEnvYaml": "pip: [numpy]",
        "rayCluster": {
            "enableAutoscaling": True,
            "autoscalerOptions": {
                "upscalingMode": "UPSCALING_MODE_CONSERVATIVE",
                "idleTimeoutSeconds": 30,
                "resources": RESOURCES | {"limits": []},
            },
            "headGroupSpec": {"k8sPod": overlay("ray-head")},
            "workerGroupSpec": [
                {"groupName": "a", "replicas": 2, "k8sPod": overlay("ray-worker")},
                {"groupName": "b", "maxReplicas": 4, "rayStartParams": {"num-cpus": "9"}},
            ],
        },
    },
}
"""By task type, its version, and what else sets the sample apart."""


def sample(name, **fields):
    type, version, *_ = name.split("-")
    usual = {"type": type, "task_type_version": int(version), "custom": CUSTOM[name]}
    return template(**usual | fields)
