"""Eno's two programs, on a control plane whose pods run its executor and sample synthesizers."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.eno.driver import HOME
from tests.eno.manifests import item, upstream_crds
from tests.eno.stage import running_plane
from tests.upstream.operators import Operator, binary
from trimtab import Pod
from trimtab.controllers.eno import Composition
from trimtab.kinds import ServiceAccount
from trimtab.kube.discovery import await_served
from trimtab.testing import Cluster, Fleet, eventually

COMPILED = ("02-go-synthesizer", "03-helm-shim", "05-crd")
"""The samples whose synthesizer is a program of that name in ENO_SYNTHESIZERS."""
THEIR_EXECUTOR = {
    "installer_command": ["/eno-controller", "install-executor"],
    "executor_command": ["/eno/executor"],
}
_LEASES = ["eno-controller", "eno-reconciler"]
_SHARED = {
    "executor_image": "run/eno",
    "synthesizer_pod_namespace": HOME,
    "synthesizer_pod_service_account": "executor",
    "pod_timeout": "3m",
    "container_creation_ttl": "3m",
    "rollout_cooldown": "1s",
}
_POLICIES = {
    "feature-gates": "MutatingAdmissionPolicy=true",
    "runtime-config": "admissionregistration.k8s.io/v1beta1=true",
}


@contextmanager
def eno_plane(directory):
    images = _unpacked_images(directory / "images")
    with running_plane(directory, _POLICIES, host_paths=[images]) as plane:
        home = Cluster(plane.api, HOME)
        for each in (*upstream_crds(), *_executors_account(), *_mounting(images)):
            home.create(each)
        await_served(plane.api, Composition.kind.resource)
        eventually(lambda: _mounts_images(plane.api))
        yield plane


def eno_fleet(plane, directory, **settings):
    election = {"leader_election": {"names": _LEASES, "namespace": HOME}}
    config = {"controllers": {"eno": _SHARED | election | settings}}
    return Fleet(plane, directory, controllers=["eno"], config=config)


def eno_program(name, flags, plane, directory):
    common = ["--health-probe-addr=0", "--metrics-addr=0", "--leader-election"]
    arguments = [*common, f"--leader-election-id={name}", *flags]
    program = binary(name.upper().replace("-", "_"))
    return Operator(program, arguments, plane, directory, {"POD_NAMESPACE": HOME})


class EnoOperator:
    """The controller and the reconciler, as one `Operator`."""

    def __init__(self, plane, directory):
        flags = [f"--{key.replace('_', '-')}={value}" for key, value in _SHARED.items()]
        self._programs = [
            eno_program("eno-controller", flags, plane, directory),
            eno_program("eno-reconciler", [], plane, directory),
        ]

    def start(self):
        return self._each(Operator.start)

    def stop(self):
        self._each(Operator.stop)

    def await_working(self):
        self._each(Operator.await_working)

    def await_candidacy(self):
        self._each(Operator.await_candidacy)

    @property
    def is_working(self):
        return any(each.is_working for each in self._programs)

    def _each(self, method):
        for each in self._programs:
            method(each)
        return self

    def __enter__(self):
        self._cleanup = ExitStack()
        return self._each(self._cleanup.enter_context)

    def __exit__(self, *_):
        self._cleanup.close()


def _unpacked_images(folder):
    controller, _ = binary("ENO_CONTROLLER"), binary("ENO_RECONCILER")
    if not (os.environ.get("ENO_SOURCE") and os.environ.get("ENO_SYNTHESIZERS")):
        pytest.skip("Eno's samples need ENO_SOURCE and ENO_SYNTHESIZERS")
    examples = Path(os.environ["ENO_SOURCE"], "examples")
    shutil.copytree(examples / "03-helm-shim" / "chart", folder / "chart")
    shutil.copytree(examples / "05-crd" / "config", folder / "config")
    shutil.copytree(os.environ["ENO_SYNTHESIZERS"], folder / "run")
    shutil.copy(controller, folder / "eno-controller")
    return folder


def _executors_account():
    rbac, name = "rbac.authorization.k8s.io", _SHARED["synthesizer_pod_service_account"]
    yield ServiceAccount(metadata={"name": name}).to_json()
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"}
    account = {"kind": "ServiceAccount", "name": name, "namespace": HOME}
    yield item(f"{rbac}/v1", "ClusterRoleBinding", name, roleRef=role, subjects=[account])


def _mounting(images):
    """The sandbox has no images, so a policy mounts their files in each synthesizer's pod."""

    def mount(containers, path, source):
        value = f"Object.spec.{containers}.volumeMounts"
        fields = f"name: 'images', mountPath: '{path}', subPath: {source}"
        target = f"/spec/{containers}/0/volumeMounts/-"
        return f"JSONPatch{{op: 'add', path: '{target}', value: {value}{{{fields}}}}}"

    volume = f"name: 'images', hostPath: Object.spec.volumes.hostPath{{path: '{images}'}}"
    always = [
        f"JSONPatch{{op: 'add', path: '/spec/volumes/-', value: Object.spec.volumes{{{volume}}}}}",
        mount("initContainers", "/eno-controller", "'eno-controller'"),
    ]
    image = "object.spec.containers[0].image"
    compiled = [
        mount("containers", "/chart", "'chart'"),
        mount("containers", "/config", "'config'"),
        mount("containers", "/usr/local/bin/synthesize", image),
    ]
    patches = [
        f"[{', '.join(always)}]",
        f"{image}.startsWith('run/0') ? [{', '.join(compiled)}] : []",
    ]
    pods = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    spec = {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": HOME}},
            "resourceRules": [pods | {"operations": ["CREATE"]}],
        },
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": p}} for p in patches],
    }
    version = "admissionregistration.k8s.io/v1beta1"
    yield item(version, "MutatingAdmissionPolicy", "images", spec=spec)
    yield item(version, "MutatingAdmissionPolicyBinding", "images", spec={"policyName": "images"})


def _mounts_images(api):
    def containers(name):
        return [{"name": name, "image": "x", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}]

    spec = {"initContainers": containers("a"), "containers": containers("b")}
    probe = item("v1", "Pod", "probe", spec=spec | {"volumes": [{"name": "v"}]})
    reply = api.request("POST", Pod.kind.path(HOME), probe, query={"dryRun": "All"})
    return any(each["name"] == "images" for each in reply["spec"]["volumes"])
