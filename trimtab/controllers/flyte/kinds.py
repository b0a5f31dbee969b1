"""Other projects' kinds that tasks run as."""

from trimtab import View


class JobSet(View, group="jobset.x-k8s.io", version="v1alpha2"):
    pass
