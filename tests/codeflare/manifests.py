"""AppWrappers and quota trees for tests: our own, and upstream's where they are at hand."""

from pathlib import Path

import pytest
import yaml

from trimtab import merged

UPSTREAM = Path(__file__).parents[3] / "shared" / "upstream" / "codeflare"
needs_upstream = pytest.mark.skipif(
    not UPSTREAM.is_dir(), reason="upstream's CodeFlare data is not beside this checkout"
)

WRAPPER = "appwrapper.mcad.ibm.com"
GPU = "nvidia.com/gpu"
MACHINE_API = "machine.openshift.io"


def pod_spec(cpu="100m", memory="32Mi", gpus=0, **fields):
    requests = {"cpu": cpu, "memory": memory, GPU: gpus}
    resources = {"requests": requests, "limits": {GPU: gpus}}
    container = {"name": "main", "image": "example.invalid/work", "resources": resources}
    return {"containers": [container], **fields}


def template(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def config_map(name):
    return template("v1", "ConfigMap", name)


def pod(name, **requests):
    return template("v1", "Pod", name, spec=pod_spec(**requests))


def job(name, pods=1, **requests):
    pods_of = {"spec": pod_spec(**requests, restartPolicy="Never")}
    spec = {"parallelism": pods, "completions": pods, "template": pods_of}
    return template("batch/v1", "Job", name, spec=spec)


def replicated(name, replicas=1, kind="Deployment", **requests):
    labels = {"app": name}
    pods_of = {"metadata": {"labels": labels}, "spec": pod_spec(**requests)}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": pods_of}
    return merged(template("apps/v1", kind, name, spec=spec), {"metadata": {"labels": labels}})


def needing(cpu, replicas=1, **more):
    return {"replicas": replicas, "requests": {"cpu": cpu, **more}}


def item(template, *needs, done=None):
    fields = {"custompodresources": list(needs) or None, "completionstatus": done}
    return merged({"generictemplate": template}, fields)


def wrapper(name, *items, labels=None, **spec):
    return {
        "apiVersion": "workload.codeflare.dev/v1beta1",
        "kind": "AppWrapper",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"resources": {"GenericItems": list(items)}, **spec},
    }


def reserving(name, cpu, **fields):
    """It makes no pods, so its whole demand stays a reservation."""
    return wrapper(name, item(config_map(name), needing(cpu)), **fields)


def ordering(name, types, *counts, cpu=4):
    needs = (needing(cpu, count) for count in counts)
    return wrapper(name, item(config_map(name), *needs), labels={"orderedinstance": types})


def node(name, hard=False, **requests):
    return {"name": name, "quotas": {"hardLimit": hard, "requests": requests}}


def subtree(tree, parent, *children):
    return {
        "apiVersion": "quota.codeflare.dev/v1alpha1",
        "kind": "QuotaSubtree",
        "metadata": {
            "name": f"{tree}-{parent}".lower().replace("_", "-"),
            "labels": {"tree": tree},
        },
        "spec": merged({"children": list(children)}, {"parent": parent}),
    }


def machine_set(name, instance_type, replicas=0):
    labels = {f"{MACHINE_API}/cluster-api-machineset": name}
    machine = {"providerSpec": {"value": {"instanceType": instance_type}}}
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": machine},
    }
    return template(f"{MACHINE_API}/v1beta1", "MachineSet", name, spec=spec)


def open_crd(view):
    """For someone else's kind. It checks nothing."""
    kind = view.kind
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": kind.version, "served": True, "storage": True}
    spec = {
        "group": kind.group,
        "names": {"kind": kind.name, "plural": kind.plural},
        "scope": "Namespaced" if kind.namespaced else "Cluster",
        "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
    }
    return template("apiextensions.k8s.io/v1", "CustomResourceDefinition", kind.resource, spec=spec)


def _trees():
    def sized(name, cpu, gpus, hard=False):
        return node(name, hard, cpu=cpu, **{GPU: gpus})

    teams = sized("gold", 1, 8), sized("silver", 1, 8), sized("bronze", "900m", 8, hard=True)
    return [
        subtree("quota_context", None, sized("all", 1, 16)),
        subtree("quota_context", "all", *teams, node("default")),
        subtree("quota_service", None, sized("all", 1, 16)),
        subtree("quota_service", "all", sized("gold", 1, 16), node("default")),
    ]


def ours(sample):
    """What each of upstream's samples is there to show."""

    def of_team(team, name, one, **spec):
        return wrapper(name, one, labels={"quota_context": team, "quota_service": "gold"}, **spec)

    def server(name):
        return item(replicated(name, kind="StatefulSet", cpu="600m"))

    def training(name, replicas):
        return item(job(name, cpu="500m", gpus=8), needing("500m", replicas, **{GPU: 8}))

    relabelled = {"spec": {"template": {"metadata": {"labels": {"app": "other"}}}}}
    one, batch = "no-quota-deployment-01", item(job("batch"), needing("900m"), done="Complete")
    ray = template("ray.io/v1alpha1", "RayCluster", "ray", spec={})
    slow = {"minAvailable": 3, "requeuing": {"timeInSeconds": 60}}
    return {
        "deployment": [wrapper("web", item(replicated("web", 3)))],
        "deployment-label-override": [wrapper(one, item(merged(replicated(one), relabelled)))],
        "job": [wrapper("batch", batch, schedulingSpec={"minAvailable": 1})],
        "job-no-completionstatus": [wrapper("batch", item(job("batch", cpu="500m")), priority=9)],
        "job-slow-init": [
            wrapper("slow", item(job("slow", 3), done="Complete"), schedulingSpec=slow)
        ],
        "raycluster": [wrapper("ray", item(ray, needing(1), needing(2)))],
        "quota-trees": _trees(),
        "quota-unknown-leaf": [of_team("tin", "lost", server("lost"))],
        "quota-gold-low": [of_team("gold", "low", server("low"))],
        "quota-gold-high": [of_team("gold", "high", server("high"), priority=1000)],
        "quota-bronze-job": [of_team("bronze", "batch", batch)],
        "quota-borrower": [of_team("silver", "my-job-1", training("my-job-1", 2))],
        "quota-owner": [of_team("gold", "my-job-2", training("my-job-2", 1))],
        "machineset": [machine_set("test-instascale", "test.instance1")],
        "instascale-two-types": [ordering("aw-batch-1", "m5.4xlarge_g4dn.xlarge", 1, 1)],
    }[sample]


MISPLACED = {
    "job-slow-init": ("restartPolicy", "terminationGracePeriodSeconds"),
    "instascale-two-types": ("affinity",),
}


def upstream(sample):
    """Unchanged, except that they name no namespace, and lack the misplaced fields of two."""
    documents = _load(UPSTREAM / "samples" / f"{sample}.yaml")
    for document in documents:
        for each in document["spec"].get("resources", {}).get("GenericItems", []):
            each["generictemplate"]["metadata"].pop("namespace", None)
            for field in MISPLACED.get(sample, ()):
                del each["generictemplate"]["spec"][field]
    return documents


def upstream_crds():
    return [crd for path in sorted((UPSTREAM / "crds").glob("*.yaml")) for crd in _load(path)]


def _load(path):
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [each for each in yaml.load_all(path.read_text(), loader) if each]
