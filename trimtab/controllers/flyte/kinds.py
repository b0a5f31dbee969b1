"""Other projects' kinds that tasks run as."""

from trimtab import View


class JobSet(View, group="jobset.x-k8s.io", version="v1alpha2"):
    pass


class RayJob(View, group="ray.io", version="v1"):
    pass


class SparkApplication(View, group="sparkoperator.k8s.io", version="v1beta2"):
    pass


class DaskJob(View, group="kubernetes.dask.org", version="v1"):
    pass


class PyTorchJob(View, group="kubeflow.org", version="v1"):
    pass


class TFJob(View, group="kubeflow.org", version="v1"):
    pass


class MPIJob(View, group="kubeflow.org", version="v1"):
    pass


OPERATOR_KINDS: dict[str, type[View]] = {
    "ray": RayJob,
    "spark": SparkApplication,
    "dask": DaskJob,
    "pytorch": PyTorchJob,
    "tensorflow": TFJob,
    "mpi": MPIJob,
}
"""By task type. Most clusters have none of them."""
