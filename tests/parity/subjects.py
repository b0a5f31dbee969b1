"""Controllers that touch each place where a Harness could differ from a fleet."""

import asyncio
import time
from typing import Any

from trimtab import (
    ConfigMap,
    Controller,
    Denied,
    Duration,
    Fault,
    Invalid,
    Key,
    Limit,
    Model,
    Node,
    Permission,
    Pod,
    Resource,
    Secret,
    Service,
    ServiceAccount,
    Settings,
    TerminalError,
    View,
)
from trimtab.kinds import (
    ClusterRole,
    ClusterRoleBinding,
    PodTemplate,
    Role,
    RoleBinding,
)

GROUP = "parity.trimtab.example"
VAULT = "parity-vault"
HELD_OFF_SECONDS = 3
COPY_TO, WAKES, REVISION = f"{GROUP}/copy-to", f"{GROUP}/wakes", f"{GROUP}/revision"


class Spec(Model):
    do: str = "nothing"
    given: Any = None


class Status(Model):
    result: Any = None


class Trial(Resource, group=GROUP, version="v1"):
    spec: Spec
    status: Status | None = None


class Grant(Resource, group=GROUP, version="v1"):
    spec: Spec
    status: Status | None = None


class Chore(Resource, group=GROUP, version="v1"):
    spec: Spec
    status: Status | None = None


class Claim(Resource, group=GROUP, version="v1"):
    spec: Spec
    status: Status | None = None


class Order(Resource, group=GROUP, version="v1"):
    spec: Spec
    status: Status | None = None


class Region(Resource, group=GROUP, version="v1", namespaced=False):
    spec: Spec
    status: Status | None = None


class Unserved(View, group=f"absent.{GROUP}", version="v1"):
    pass


ACTIONS = {}


def action(function):
    ACTIONS[function.__name__] = function
    return function


def act(obj, ctx):
    ctx.set_status(obj, Status(result=ACTIONS[obj.spec.do](obj, ctx)))


copier = Controller(
    "secret-copier",
    Secret,
    when=lambda secret: COPY_TO in secret.annotations,
    permissions=[Permission(Secret, "create", "patch")],
)


@copier.reconcile
def copy(secret, ctx):
    metadata = {"name": secret.name, "namespace": secret.annotations[COPY_TO]}
    ctx.apply(Secret(metadata=metadata, data=secret.data), owned=False)


trials = Controller(
    "trials",
    Trial,
    owns={ConfigMap: "parity=child"},
    selector="parity!=ignored",
    when=lambda trial: "skip" not in trial.annotations,
    changes=lambda trial: trial.generation,
    permissions=[
        Permission(ServiceAccount, "get", namespace=VAULT),
        Permission(PodTemplate, "get", "patch"),
    ],
)
trials.reconcile(act)
trials.cache(Service, when=lambda service: "kept" in service.labels, fields=["spec.type"])


@trials.finalize(f"{GROUP}/farewell", when=lambda trial, _: trial.spec.do == "linger")
def farewell(trial, ctx):
    ctx.ensure(ConfigMap(metadata={"name": f"{trial.name}-was-here"}), owned=False)


@trials.watch(Secret, changes=lambda secret: secret.annotations.get(REVISION))
def woken_by_secret(secret):
    return [Key(secret.namespace, secret.annotations[WAKES])] if WAKES in secret.annotations else []


@trials.watch(Service)
def woken_by_service(service):
    return [Key(service.namespace, service.labels.get("wakes", ""))]


@trials.index(Secret)
def by_what_is_seen(secret):
    seen = [*secret.stored_json(), *secret.metadata, *secret.annotations]
    return [f"{secret.name} {each}" for each in seen]


@trials.index(Service)
def by_type(service):
    return [service.spec["type"]]


@trials.index(Trial)
def kinds_followed(trial):
    return [trial.spec.given] if trial.spec.do == "follow" else []


@trials.watch_kinds_in(
    kinds_followed,
    permissions=lambda _: [
        Permission(PodTemplate, "list", "watch"),
        Permission("limitranges", "list"),
    ],
)
def woken_by_any_kind(obj):
    return [Key(obj.namespace, obj.name)]


@action
def nothing(obj, ctx):
    return "done"


@action
def linger(obj, ctx):
    return "done"


@action
def echo(obj, ctx):
    return obj.annotations.get("say", "")


@action
def follow(obj, ctx):
    template = ctx.get(PodTemplate, obj.name)
    return template.labels["say"] if template else "absent"


@action
def read_secret(obj, ctx):
    return ctx.get(Secret, obj.name).annotations["say"]


@action
def find_secrets(obj, ctx):
    return [each for each in obj.spec.given if ctx.find(by_what_is_seen, f"{obj.name} {each}")]


@action
def see_managed_fields(obj, ctx):
    ctx.apply(ConfigMap(metadata={"name": obj.name, "labels": {"parity": "child"}}))
    reads = {
        "primary": [obj],
        "get": [ctx.get(ConfigMap, obj.name)],
        "list": ctx.list(ConfigMap, "parity=child"),
        "owned": ctx.owned(ConfigMap),
        "live": [ctx.get(ConfigMap, obj.name, live=True)],
    }
    return [how for how, found in reads.items() if "managedFields" in found[0].metadata]


@action
def read_services(obj, ctx):
    names = [f"{obj.name}-kept", f"{obj.name}-other"]
    return {
        "cached": [sorted(ctx.get(Service, name).spec) for name in names],
        "live": "ports" in ctx.get(Service, names[0], live=True).spec,
        "found": [each.name for each in ctx.find(by_type, "ExternalName") if each.name in names],
    }


@action
def read_past_a_selector(obj, ctx):
    return [ctx.get(ConfigMap, obj.name).name, len(ctx.owned(ConfigMap))]


@action
def read_no_name(obj, ctx):
    return [ctx.get(Secret if obj.spec.given else type(obj), "") is None]


@action
def read_account(obj, ctx):
    return ctx.get(ServiceAccount, "absent", namespace=obj.spec.given) is None


@action
def read_elsewhere(obj, ctx):
    ctx.get(ConfigMap, "absent", namespace="default")


@action
def read_node(obj, ctx):
    ctx.get(Node, "absent")


@action
def read_unserved(obj, ctx):
    ctx.get(Unserved, "absent")


@action
def apply_without_create(obj, ctx):
    template = {"spec": {"containers": [{"name": "a", "image": "example.invalid/a"}]}}
    ctx.apply(PodTemplate(metadata={"name": obj.name}, template=template), owned=False)


@action
def call_a_pod(obj, ctx):
    return ctx.proxy(Pod(metadata={"name": "absent"}), 80, "GET", "/")[0]


@action
def share_too_much(obj, ctx):
    ctx.share("large", "x" * (2 << 20), seconds=1)


@action
def give_up(obj, ctx):
    if obj.spec.given:
        raise TerminalError(obj.spec.given, reason=f"GaveUp-{obj.name}")
    return "done"


@action
def grant(obj, ctx):
    kind, role = obj.spec.given["kind"], obj.spec.given.get("role")
    model = {e.kind.name: e for e in (Role, RoleBinding, ClusterRole, ClusterRoleBinding)}[kind]
    fields = {"rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["delete"]}]}
    if role:
        fields = {"roleRef": {"apiGroup": Role.kind.group, "kind": "ClusterRole", "name": role}}
    ctx.apply(model(metadata={"name": f"{obj.namespace}-{obj.name}"}, **fields), owned=False)
    return "done"


@action
def join(obj, ctx):
    subject = {"apiGroup": Role.kind.group, "kind": "Group", "name": "friends"}
    ctx.patch(ctx.get(RoleBinding, obj.name), {"subjects": [subject]})


def granting(*more):
    kinds = (Role, RoleBinding, ClusterRole, ClusterRoleBinding)
    writes = [Permission(each, "get", "create", "patch") for each in kinds]
    made = Controller("grants", Grant, permissions=[*writes, *more])
    made.reconcile(act)
    return made


grants = granting(Permission(ClusterRole, "bind", names=["view"]))


VENDOR = Limit("parity-vendor", qps=100)
orders = Controller("orders", Order, owns=[ConfigMap], spec_only=True, limits=[VENDOR])
orders.reconcile(act)


@action
def count_passes(obj, ctx):
    passes = (obj.status.result if obj.status else 0) + 1
    ctx.apply(ConfigMap(metadata={"name": obj.name}, data={"passes": str(passes)}))
    return passes


@action
def fail_until(obj, ctx):
    if ctx.attempt < obj.spec.given:
        raise ConnectionError("not yet")
    return ctx.attempt


@action
def be_held_off(obj, ctx):
    with ctx.limit(VENDOR, obj.namespace) as call:
        if not ctx.shared(obj.uid):
            ctx.share(obj.uid, True, seconds=60)
            call.hold_off(HELD_OFF_SECONDS)
    with ctx.limit(VENDOR, obj.namespace):
        return ctx.attempt


class Hurried(Settings):
    timeout: Duration = 1


chores = Controller("chores", Chore, settings=Hurried)


@chores.reconcile
async def dawdle(chore, ctx):
    if chore.spec.do == "await":
        await asyncio.sleep(3600)
    await asyncio.to_thread(ctx.set_status, chore, Status(result="done"))


regions = Controller("regions", Region, settings=Hurried)


@regions.reconcile
def survey(region, ctx):
    if region.spec.do != "nothing":
        time.sleep(1)
    if region.spec.do == "call":
        ctx.may("call another system")
    ctx.set_status(region, Status(result=len(ctx.list(ConfigMap, {"region": region.name}))))


@regions.watch(ConfigMap, selector="region")
def by_a_key_with_a_namespace(config):
    return [Key(config.namespace, config.labels["region"])]


claims = Controller("claims", Claim, owns=[ConfigMap])


@claims.reconcile
def honour(claim, ctx):
    child = ctx.apply(ConfigMap(metadata={"name": claim.name, "labels": {"parity": "stamp"}}))
    author = ctx.author(claim).name
    ctx.set_status(claim, Status(result=[author.rpartition(":")[2], child.annotations["by"]]))


@claims.mutate(ConfigMap, f"stamp.{GROUP}", selector="parity=stamp")
def stamp(config, review):
    by = "a worker" if "-worker" in review.user["username"] else "someone else"
    config.metadata.setdefault("annotations", {})["by"] = by
    return config


@claims.validate(Claim, f"claims.{GROUP}", permissions=[Permission(ConfigMap, "get")])
def check(claim, review):
    if claim.spec.do == "invalid":
        raise Invalid([Fault("spec.do", "cannot be that")])
    if claim.spec.do == "read":
        review.get(ConfigMap, "absent")
    if claim.spec.do == "pry":
        review.get(Secret, "absent")


@claims.validate(ConfigMap, f"keep.{GROUP}", operations=["DELETE"], selector="parity=keep")
def keep(config, review):
    review.warn("someone wants this")
    raise Denied("it is kept")


@claims.validate(
    Service, f"status.{GROUP}", subresource="status", namespace_selector="parity", required=False
)
def judge_status(service, review):
    raise Denied("not here") if service.name == "judged" else ZeroDivisionError


@claims.authorize(f"authors.{GROUP}", fields=lambda claim: claim.spec.given or "")
def may_ask(claim, review):
    if claim.spec.given and not review.author.may("get", Secret, namespace=claim.spec.given):
        raise Denied("spec.given: not yours")
