"""An API that has evolved: each Database is a StatefulSet, and `kubectl scale` resizes it.

v1 renames v1alpha1's `spec.size` to `spec.replicas`, and adds `spec.resources`.

trimtab dev --load examples/database.py
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from trimtab import (
    JSON,
    Column,
    Context,
    Controller,
    Model,
    Resource,
    Rule,
    ScalePaths,
    moved,
)
from trimtab.kinds import Container, ResourceRequirements, Service, StatefulSet

Engine = Annotated[Literal["redis", "valkey"], Rule("self == oldSelf", "cannot change")]
IMAGES = {"redis": "redis:8", "valkey": "valkey/valkey:8"}
PORT = 6379


class DatabaseSpec(Model):
    engine: Engine = "valkey"
    replicas: int = Field(default=1, ge=0)
    resources: ResourceRequirements | None = None


class DatabaseStatus(Model):
    replicas: int = 0
    ready_replicas: int = 0
    selector: str = ""
    """Of its pods, for autoscalers."""


class Database(Resource, group="example.com", version="v1"):
    scale = ScalePaths(".spec.replicas", ".status.replicas", ".status.selector")
    selectable_fields = (".spec.engine",)
    columns: ClassVar[Sequence[Column]] = [
        Column("Engine", ".spec.engine"),
        Column("Ready", ".status.readyReplicas", "integer"),
    ]

    spec: DatabaseSpec
    status: DatabaseStatus | None = None


class AlphaDatabaseSpec(Model):
    engine: Engine = "valkey"
    size: int = Field(default=1, ge=0)


class AlphaDatabase(Resource, group="example.com", version="v1alpha1", kind="Database"):
    scale = ScalePaths(".spec.size", ".status.replicas", ".status.selector")
    deprecated = True

    spec: AlphaDatabaseSpec
    status: DatabaseStatus | None = None


databases = Controller(
    "database",
    Database,
    defines=[Database, AlphaDatabase],
    owns=[Service, StatefulSet],
    demo=Database(metadata={"name": "demo"}, spec=DatabaseSpec(replicas=3)),
)


@databases.convert(AlphaDatabase, Database)
def to_v1(body: JSON) -> JSON:
    return moved(body, "spec.size", "spec.replicas")


@databases.convert(Database, AlphaDatabase, keep=["spec.resources"])
def to_v1alpha1(body: JSON) -> JSON:
    return moved(body, "spec.replicas", "spec.size")


@databases.reconcile
def reconcile(database: Database, ctx: Context) -> None:
    ctx.apply(service_for(database))
    pods = ctx.apply(stateful_set_for(database)).status
    status = DatabaseStatus(
        replicas=pods.get("replicas", 0),
        ready_replicas=pods.get("readyReplicas", 0),
        selector=",".join(f"{name}={value}" for name, value in labels_of(database).items()),
    )
    ctx.set_status(database, status)


def labels_of(database: Database) -> dict[str, str]:
    return {"example.com/database": database.name}


def service_for(database: Database) -> Service:
    return Service(
        metadata={"name": database.name},
        spec={"clusterIP": "None", "selector": labels_of(database), "ports": [{"port": PORT}]},
    )


def stateful_set_for(database: Database) -> StatefulSet:
    server: Container = {"name": "server", "image": IMAGES[database.spec.engine]}
    if database.spec.resources:
        server["resources"] = database.spec.resources
    return StatefulSet(
        metadata={"name": database.name},
        spec={
            "replicas": database.spec.replicas,
            "serviceName": database.name,
            "selector": {"matchLabels": labels_of(database)},
            "template": {
                "metadata": {"labels": labels_of(database)},
                "spec": {"containers": [server]},
            },
        },
    )
