"""Runs `trimtab plan` as its users would: with credentials that can only read, and no Redis."""

import json
import os
import subprocess
import sys

from trimtab import Key
from trimtab.sandbox.accounts import write_kubeconfig
from trimtab.testing import eventually

RBAC = "rbac.authorization.k8s.io"
EVERYTHING = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]


def reader(plane, cluster, folder, rules=EVERYTHING):
    """The kubeconfig of a new account that has only these rules."""
    name = f"reader-{cluster.namespace}"
    metadata = {"name": name}
    subject = {"kind": "ServiceAccount", "name": name, "namespace": cluster.namespace}
    cluster.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    role = {"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": metadata}
    cluster.create(role | {"rules": rules})
    binding = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name}}
    cluster.create(role | binding | {"kind": "ClusterRoleBinding", "subjects": [subject]})

    first = {"group": rules[0]["apiGroups"][0], "resource": rules[0]["resources"][0]}
    question = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "metadata": {},
        "spec": {
            "user": f"system:serviceaccount:{cluster.namespace}:{name}",
            "resourceAttributes": first | {"verb": rules[0]["verbs"][0]},
        },
    }
    eventually(lambda: cluster.create(question)["status"]["allowed"])
    return write_kubeconfig(plane, Key(cluster.namespace, name), folder / f"{name}.kubeconfig")


def run_plan(kubeconfig, *arguments, env=None):
    nowhere = {"KUBECONFIG": str(kubeconfig), "TRIMTAB_REDIS_URL": "redis://127.0.0.1:1"}
    return subprocess.run(
        [sys.executable, "-P", "-m", "trimtab", "plan", *map(str, arguments)],
        env=os.environ | nowhere | (env or {}),
        capture_output=True,
        text=True,
        timeout=200,
    )


def plan_of(kubeconfig, *arguments, env=None):
    """The JSON, with the exit status under `status`."""
    result = run_plan(kubeconfig, *arguments, "-o", "json", env=env)
    assert result.stdout, result.stderr
    return json.loads(result.stdout) | {"status": result.returncode}


def writes_in(plan):
    return [(w["verb"], w["object"]["kind"], w["object"]["name"]) for w in plan["writes"]]
