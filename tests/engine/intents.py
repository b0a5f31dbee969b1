"""Random intents, and random edits of whatever an object holds."""

import copy

from tests.engine.passes import Gadget, GadgetModel
from trimtab import ConfigMap, Deployment, Secret, Service
from trimtab.kinds import NetworkPolicy, Role, RoleBinding, StatefulSet

WORDS = ["a", "b", "c", "d"]


def some(rng, **fields):
    return {name: value for name, value in fields.items() if rng.random() < 0.65}


def words(rng, least=0):
    return rng.sample(WORDS, rng.randint(least, 3))


def table(rng):
    return {word: rng.choice(["", "x", "1"]) for word in words(rng)}


def container(rng, name):
    sources = [
        {"value": ""},
        {"value": "v"},
        {"valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
    ]
    return {"name": name, "image": "example.invalid/app:1"} | some(
        rng,
        args=words(rng),
        env=[{"name": word, **rng.choice(sources)} for word in words(rng)],
        ports=[{"containerPort": 80 + WORDS.index(word)} for word in words(rng)],
        resources={"limits": some(rng, cpu=rng.choice([1, "1000m", 0.5]), memory="1024Mi")},
        securityContext=some(rng, runAsUser=0, allowPrivilegeEscalation=False),
        stdin=rng.random() < 0.5,
        imagePullPolicy=rng.choice(["", "Always"]),
    )


def workload(rng):
    projected = {"sources": [{"serviceAccountToken": {"path": "token"}}]}
    volumes = [{"emptyDir": {}}, {"projected": projected}]
    pod = {"containers": [container(rng, word) for word in words(rng, 1)]} | some(
        rng,
        initContainers=[container(rng, f"init-{word}") for word in words(rng)],
        automountServiceAccountToken=False,
        hostPID=False,
        nodeSelector=table(rng),
        tolerations=[{"key": word, "operator": "Exists"} for word in words(rng)],
        volumes=[{"name": word, **volumes[word > "b"]} for word in words(rng)],
    )
    template = {"metadata": {"labels": {"app": "a"}}, "spec": pod}
    return {"replicas": 0, "selector": {"matchLabels": {"app": "a"}}, "template": template}


def claims():
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}
    return [{"metadata": {"name": "data"}, "spec": spec}]


def service(rng):
    ports = [
        {"name": word, "port": 80 + WORDS.index(word)} | some(rng, targetPort=rng.choice([0, 8080]))
        for word in words(rng, 1)
    ]
    return {"ports": ports} | some(rng, selector=table(rng), publishNotReadyAddresses=False)


def policy(rng):
    peers = [{"podSelector": {}}, {"namespaceSelector": {"matchLabels": {"a": "b"}}}]
    rules = [some(rng, ports=[{"port": 80}], **{"from": [rng.choice(peers)]}) for _ in words(rng)]
    return {"podSelector": some(rng, matchLabels=table(rng))} | some(rng, ingress=rules)


def gadget(rng):
    def ports():
        return [{"name": word} | some(rng, number=rng.randint(0, 2)) for word in words(rng)]

    return some(
        rng,
        size=rng.randint(0, 2),
        on=False,
        atomic=ports(),
        set=words(rng),
        keyed=ports(),
        granular=table(rng),
        whole=table(rng),
        template={"spec": some(rng, inner=table(rng), items=ports(), on=True)},
    )


INTENTS = {
    ConfigMap: lambda rng: some(rng, data=table(rng), immutable=False),
    Secret: lambda rng: some(rng, stringData=table(rng)),
    Service: lambda rng: {"spec": service(rng)},
    Deployment: lambda rng: {"spec": workload(rng)},
    StatefulSet: lambda rng: {"spec": workload(rng) | {"volumeClaimTemplates": claims()}},
    NetworkPolicy: lambda rng: {"spec": policy(rng)},
    Role: lambda rng: {
        "rules": [{"apiGroups": [""], "resources": [w], "verbs": words(rng, 1)} for w in words(rng)]
    },
    RoleBinding: lambda rng: {
        "roleRef": {"kind": "Role", "name": "a"},
        "subjects": [
            {"kind": rng.choice(["User", "ServiceAccount"]), "name": w} for w in words(rng)
        ],
    },
    Gadget: lambda rng: {"spec": gadget(rng)},
    GadgetModel: lambda rng: {"spec": gadget(rng)},
}


def random_intent(rng, kind, name):
    finalizers = [f"example.com/{word}" for word in words(rng)]
    metadata = {"name": name} | some(rng, labels=table(rng), finalizers=finalizers)
    return kind(metadata=metadata, **INTENTS[kind](rng))


def containers_in(value):
    if isinstance(value, dict | list):
        yield value
        for each in value.values() if isinstance(value, dict) else value:
            yield from containers_in(each)


def edit(rng, body, other):
    """In place. `other` is another intent, to borrow from. The server may refuse the result."""
    tops = [name for name in other if name not in ("apiVersion", "kind", "metadata")]
    if tops and rng.random() < 0.15:
        name = rng.choice(tops)
        both_maps = isinstance(body.get(name), dict)
        body[name] = body[name] | other[name] if both_maps else other[name]
        return
    metadata = body["metadata"]
    roots = [metadata.setdefault("labels", {}), metadata.setdefault("finalizers", [])]
    roots += [body[name] for name in body if name not in ("metadata", "status")]
    part = rng.choice([each for root in roots for each in containers_in(root)])
    steps = list(part) if isinstance(part, dict) else range(len(part))
    action = rng.choice(["add", "remove", "change", "reorder"]) if steps else "add"
    if action == "add" and isinstance(part, dict):
        part["z"] = "eA=="
    elif action == "add":
        item = copy.deepcopy(part[0]) if part else rng.choice(["example.com/z", {}])
        if isinstance(item, dict):
            item |= {key: new for key, new in (("name", "z"), ("port", 99)) if key in item}
        part.insert(rng.randint(0, len(part)), "example.com/z" if isinstance(item, str) else item)
    elif action == "remove":
        del part[rng.choice(steps)]
    elif isinstance(part, list):
        part.reverse()
    else:
        step = rng.choice(steps)
        changed = {bool: not part[step], int: 0 if part[step] else 2, str: "eQ=="}
        part[step] = changed.get(type(part[step]), {})
