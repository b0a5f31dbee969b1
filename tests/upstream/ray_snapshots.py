"""All that an operator made in a namespace, ready to be compared."""

import base64
from itertools import groupby

from tests.ray.driver import label, name_of
from tests.ray.fleets import KINDS
from tests.upstream.snapshots import snapshot
from trimtab import Job, Pod, Secret, Service, ServiceAccount
from trimtab.kinds import Ingress, Role, RoleBinding
from trimtab.kube.builtin import Event

_CHILDREN = (Pod, Job, Service, Secret, Ingress, ServiceAccount, Role, RoleBinding)
WATCHED = (*KINDS, *_CHILDREN, Event)
_OWNERS = ("RayCluster", "RayJob", "RayService", "RayCronJob", "Job")


def describe(bodies):
    made = [_without_chance(body) for body in bodies if _is_rays(body)]
    aliases = dict(pair for body in made for pair in _aliases(body))
    aliases |= dict(_numbered_workers(made))
    return snapshot(made, aliases) | {"Events": _reasons(bodies)}


def _numbered_workers(bodies):
    """For those that have no index, because its gate is off."""
    pods = (
        each for each in bodies if each["kind"] == "Pod" and label(each, "node-type") == "worker"
    )
    names = sorted(name_of(pod) for pod in pods if not label(pod, "worker-group-replica-index"))
    for prefix, alike in groupby(names, lambda name: name[:-5]):
        yield from ((name, f"{prefix}<#{number}>") for number, name in enumerate(alike))


def _is_rays(body):
    owners = body["metadata"].get("ownerReferences", [])
    return any(each["kind"] in _OWNERS for each in (body, *owners))


def _reasons(bodies):
    events = (e for e in bodies if e.get("regarding", {}).get("kind", "").startswith("Ray"))
    return {_gist(event): event["type"] for event in events}


def _gist(event):
    """An operator that reads a stale cache now and then creates a child a second time."""
    again = " (exists)" if "already exists" in event.get("note", "") else ""
    return f"{event['regarding']['kind']} {event['reason']}{again}"


def _aliases(body):
    status = body.get("status", {})
    # A status or a selector may name what has been deleted since.
    if head := status.get("rayClusterStatus", status).get("head", {}).get("podName"):
        yield head, f"{head[:-5]}<>"
    if body["kind"] == "Pod":
        index, host = label(body, "worker-group-replica-index"), label(body, "replica-host-index")
        yield name_of(body), f"{body['metadata'].get('generateName')}<{index or ''}{host or ''}>"
        if replica := label(body, "worker-group-replica-name"):
            yield replica, f"{replica[:-5]}<replica {index}>"
    elif body["kind"] == "RayCluster":
        yield f"ca-secret-{body['metadata']['uid'][:8]}", "ca-secret-<uid>"
    elif body["kind"] == "Service":
        for port in body["spec"].get("ports", []):
            if "nodePort" in port:
                yield f'"{port["nodePort"]}"', '"<node port>"'
        if label(body, "originated-from-crd") == "RayJob":
            name = body["spec"]["selector"]["ray.io/cluster"]
            yield name, f"{name[:-5]}<cluster>"
    elif body["kind"] == "RayJob":
        if status.get("jobId") and not body["spec"].get("jobId"):
            yield status["jobId"], f"{status['jobId'][:-5]}<id>"
        if status.get("rayClusterName") and not body["spec"].get("clusterSelector"):
            yield status["rayClusterName"], f"{status['rayClusterName'][:-5]}<cluster>"
    elif body["kind"] == "RayService":
        for which in ("active", "pending"):
            if name := status.get(f"{which}ServiceStatus", {}).get("rayClusterName"):
                yield name, f"{name[:-5]}<{which}>"


def _without_chance(body):
    """Tokens and node ports are drawn at random, and so is the node that the scheduler takes."""
    if body["kind"] == "Secret":
        sizes = {name: len(base64.b64decode(text)) for name, text in body["data"].items()}
        return body | {"data": sizes}
    if body["kind"] == "Pod" and "nodeName" in body["spec"]:
        body["spec"]["nodeName"] = "<node>"
        # A scheduler may still complain of a pod that the story has bound.
        conditions = body["status"].get("conditions", [])
        body["status"]["conditions"] = [e for e in conditions if e["type"] != "PodScheduled"]
    if body["kind"] == "Certificate":  # How often it was issued depends on when pods got addresses.
        body.pop("status", None)
    for port in body["spec"].get("ports", []) if body["kind"] == "Service" else []:
        if "nodePort" in port:
            port["nodePort"] = str(port["nodePort"])  # As in a cluster's status.
    return body
