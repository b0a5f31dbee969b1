"""A controller that could lend its rights: it copies a ConfigMap from any namespace."""

from trimtab import ConfigMap, Controller, Denied, Model, Permission, Resource


class CopySpec(Model):
    source: str | None = None
    note: str | None = None


class CopyStatus(Model):
    source: str
    author: str


class Copy(Resource, group="test.trimtab.example", version="v1"):
    spec: CopySpec
    status: CopyStatus | None = None


copies = Controller(
    "copier", Copy, owns=[ConfigMap], permissions=[Permission(ConfigMap, "get", namespace="")]
)


@copies.authorize(
    "copies.test.trimtab.example",
    fields=lambda copy: copy.spec.source,
    begun=lambda copy: copy.status is not None,
    describe=lambda copy: f"reads {copy.spec.source}",
)
def may_read_the_source(copy, review):
    if not review.author.may("get", ConfigMap, namespace=copy.spec.source, name="source"):
        raise Denied(f"{review.author.name} may not read {copy.spec.source}")


@copies.reconcile
def reconcile(copy, ctx):
    if copy.spec.source:
        source = ctx.get(ConfigMap, "source", namespace=copy.spec.source, live=True)
        ctx.apply(ConfigMap(metadata={"name": copy.name}, data=source.data))
        ctx.set_status(copy, CopyStatus(source=copy.spec.source, author=ctx.author(copy).name))
