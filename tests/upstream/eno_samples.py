"""All of Eno's samples in the namespace that they name, and edits to make to them."""

import json

from tests.eno import manifests
from tests.upstream.eno_operator import COMPILED
from tests.upstream.snapshots import at_rest, bodies_in, snapshot
from tests.upstream.stories import REST_SECONDS
from trimtab import ConfigMap, Deployment, View
from trimtab.controllers.eno import Composition, ResourceSlice, Symphony, Synthesizer
from trimtab.testing import Cluster, eventually

PATIENCE = 300
COMPOSITIONS = len(manifests.SHELL_SAMPLES) + len(COMPILED) + 1  # The Symphony has two.
_INPUTS = {"02-go-synthesizer": ["example-input"], "03-helm-shim": ["myinput"]}


class Example(View, group="example.azure.io", version="v1"):
    pass


class Samples:
    def __init__(self, api):
        self.cluster = Cluster(api, "default")

    def apply(self):
        self.create()
        self.await_ready()

    def create(self):
        for name in (*manifests.SHELL_SAMPLES, *COMPILED):
            documents = manifests.upstream_sample(name)
            if name in COMPILED:
                refs = [manifests.ref(key) for key in _INPUTS.get(name, [])]
                named = documents[-1]["spec"]["synthesizer"]["name"]
                spec = {"image": f"run/{name}", "refs": refs}
                documents.insert(
                    0, manifests.item(manifests.API_VERSION, "Synthesizer", named, spec=spec)
                )
            for each in documents:
                each["metadata"].pop("namespace", None)
                self.cluster.create(each)

    def await_ready(self):
        def states():
            return [
                each["status"]["simplified"]["status"] for each in self.cluster.list(Composition)
            ]

        eventually(lambda: states() == ["Ready"] * COMPOSITIONS, PATIENCE)

    def scale(self, replicas):
        """One Composition follows its input, and the other ignores side effects."""
        for name in ("eno-input-example", "ignore-side-effects-config"):
            self.cluster.patch(ConfigMap, name, {"data": {"replicas": str(replicas)}})

        def scaled():
            return self.cluster.get(Deployment, "example-nginx-deployment")["spec"]["replicas"]

        eventually(lambda: scaled() == replicas, PATIENCE)
        self.await_ready()

    def rewrite(self, old, new):
        """Changes the output of the minimal sample's synthesizer."""
        command = self.cluster.get(Synthesizer, "minimal-example")["spec"]["command"]
        change = {"spec": {"command": [word.replace(old, new) for word in command]}}
        self.cluster.patch(Synthesizer, "minimal-example", change)
        generation = self.cluster.get(Synthesizer, "minimal-example")["metadata"]["generation"]

        def applied():
            current = self.cluster.get(Composition, "minimal-example")["status"]["currentSynthesis"]
            return current["observedSynthesizerGeneration"] == generation and current["ready"]

        eventually(applied, PATIENCE)

    def delete(self):
        for kind in (Symphony, Composition):
            self.cluster.api.request("DELETE", kind.kind.path("default"))
            eventually(lambda kind=kind: not self.cluster.list(kind), PATIENCE)
        eventually(lambda: not self.cluster.list(ResourceSlice), PATIENCE)

    def syntheses(self):
        """For each Composition, the UUIDs of its current synthesis and of any that has begun."""
        return {
            each["metadata"]["name"]: [
                each["status"].get(which, {}).get("uuid")
                for which in ("currentSynthesis", "inFlightSynthesis")
            ]
            for each in self.cluster.list(Composition)
        }

    def outputs(self):
        has_crd = self.cluster.list(Composition)
        return bodies_in(self.cluster, [ConfigMap, Deployment, *[Example] * bool(has_crd)])

    def snapshot(self):
        return at_rest(self._describe, REST_SECONDS)

    def _describe(self):
        outputs = [_with_managers(each) for each in self.outputs()]
        enos = bodies_in(self.cluster, [Symphony, Composition, ResourceSlice])
        aliases = {}
        for each in (body for body in enos if body["kind"] == "Composition"):
            name = each["spec"]["synthesizer"]["name"]
            aliases[each["metadata"]["name"]] = name
            for which in ("previousSynthesis", "currentSynthesis"):
                for slice in each["status"].get(which, {}).get("resourceSlices", []):
                    aliases[slice["name"]] = f"{which} of {name}"
        found = snapshot([_comparable(each) for each in (*outputs, *enos)], aliases)
        return {key: body for key, body in found.items() if key != "ConfigMap/kube-root-ca.crt"}


def _with_managers(body):
    entries = (
        each for each in body["metadata"].get("managedFields", []) if not each.get("subresource")
    )
    managers = {f"{each['manager']} {each['operation']}": each["fieldsV1"] for each in entries}
    return body | {"managers": managers}


def _comparable(value):
    """With each slice's manifests parsed, and no version that the API server counted."""
    if isinstance(value, list):
        return [_comparable(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: json.loads(item) if key == "manifest" else _comparable(item)
        for key, item in value.items()
        if key not in ("resourceVersion", "generateName")
    }
