"""One sound controller, and several with one mistake each. All reconcile Databases."""

import secrets
import uuid

from trimtab import (
    ApiError,
    Condition,
    ConfigMap,
    Controller,
    Model,
    Permission,
    Requeue,
    Resource,
    Secret,
    with_condition,
)


class DatabaseSpec(Model):
    size: int = 1


class DatabaseStatus(Model):
    phase: str | None = None
    id: str | None = None
    conditions: list[Condition] | None = None


class Database(Resource, group="authoring.trimtab.example", version="v1"):
    spec: DatabaseSpec
    status: DatabaseStatus | None = None


def database(name="main", **spec):
    return Database(metadata={"name": name}, spec=DatabaseSpec(**spec))


def status_of(db):
    return db.status or DatabaseStatus()


def controller_of(reconcile, name="databases", **declared):
    made = Controller(name, Database, **{"owns": [ConfigMap, Secret], **declared})
    made.reconcile(reconcile)
    return made


@controller_of
def simple(db, ctx):
    ctx.apply(ConfigMap(metadata={"name": db.name}, data={"size": str(db.spec.size)}))
    ctx.set_status(db, DatabaseStatus(phase="Ready"))


@controller_of
def full_of_chance(db, ctx):
    """Sound, although nearly all that it writes differs from run to run."""
    if not (status_of(db).id):
        ctx.set_status(db, DatabaseStatus(id=str(uuid.uuid4())))
        return
    data = {
        "password": secrets.token_urlsafe(24),
        "url": f"db://{db.name}.{db.namespace}.svc/{db.status.id}",
        "born": f"{ctx.now:%Y-%m-%d %H:%M}",
        "epoch": str(int(ctx.now.timestamp())),
        db.uid: "owner",
    }
    if "login" not in (slots := ctx.slots(ConfigMap)):
        made = ConfigMap(metadata={"generateName": "login-"}, data=data)
        slots["login"] = ctx.fill_slot("login", made)
    ready = Condition(type="Ready", status="True", reason="Made", message=slots["login"].name)
    conditions = with_condition(db.status.conditions or [], ready, ctx.now)
    ctx.set_status(db, DatabaseStatus(id=db.status.id, conditions=conditions))


@controller_of
def random_names(db, ctx):
    """Only its status knows that the child exists."""
    if not status_of(db).id:
        child = ctx.create(ConfigMap(metadata={"name": f"data-{secrets.token_hex(6)}"}))
        ctx.set_status(db, DatabaseStatus(id=child.name))


@controller_of
def status_first(db, ctx):
    """It says that the work is done before it does it."""
    if status_of(db).phase != "Ready":
        ctx.set_status(db, DatabaseStatus(phase="Ready"))
        ctx.create(ConfigMap(metadata={"name": db.name}))


@controller_of
def gives_up(db, ctx):
    """It takes a write with no answer for one that failed."""
    if status_of(db).phase is None:
        try:
            ctx.apply(ConfigMap(metadata={"name": db.name}))
        except ApiError:
            ctx.set_status(db, DatabaseStatus(phase="Failed"))
        else:
            ctx.set_status(db, DatabaseStatus(phase="Ready"))


@controller_of
def creates_twice(db, ctx):
    """It cannot get past a child that it has already made."""
    if status_of(db).phase is None:
        ctx.create(ConfigMap(metadata={"name": db.name}))
        ctx.set_status(db, DatabaseStatus(phase="Ready"))


@controller_of
def edge_triggered(db, ctx):
    """It counts on seeing the first size."""
    if db.spec.size == 1:
        ctx.apply(ConfigMap(metadata={"name": db.name}))


@controller_of
def two_passwords(db, ctx):
    """A second try keeps the first one's child, and reports another id."""
    if not status_of(db).id:
        id = secrets.token_hex(8)
        if not ctx.get(ConfigMap, db.name):
            ctx.create(ConfigMap(metadata={"name": db.name}, data={"id": id}))
        ctx.set_status(db, DatabaseStatus(id=id))


@controller_of
def restless(db, ctx):
    ctx.set_status(db, DatabaseStatus(id=secrets.token_hex(8)))


def renting_from(cloud, name_of):
    """Keeps a disk in `cloud`, a set that plays a service outside Kubernetes."""

    @controller_of
    def renting(db, ctx):
        if not status_of(db).id:
            cloud.add(id := name_of(db))
            ctx.set_status(db, DatabaseStatus(id=id))

    @renting.finalize("authoring.trimtab.example/disk")
    def release(db, ctx):
        cloud.discard(status_of(db).id or name_of(db))

    return renting


def polling(cloud):
    def reconcile(db, ctx):
        ctx.set_status(db, DatabaseStatus(phase=cloud["phase"]))
        return Requeue(after=3600)

    return controller_of(reconcile)


def reading_secrets(*verbs):
    permissions = [Permission(Secret, *verbs)]
    return controller_of(lambda db, ctx: ctx.get(Secret, "key"), owns=[], permissions=permissions)
