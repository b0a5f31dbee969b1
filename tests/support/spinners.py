"""Controllers that keep rewriting a field, and one that is merely busy."""

import secrets

from trimtab import Backoff, ConfigMap, Controller, Deployment, Key, Model, Resource

SOON = Backoff(first=0.02, longest=0.02)


class TopSpec(Model):
    random: str = ""
    size: int = 0


class TopStatus(Model):
    seen: str


class Top(Resource, group="test.trimtab.example", version="v1"):
    spec: TopSpec
    status: TopStatus | None = None


def reconcile(top, ctx):
    def value(where):
        source = ctx.get(ConfigMap, f"{top.name}-source")
        steady = f"{top.spec.size} {source and source.data}"
        return secrets.token_hex(4) if top.spec.random == where else steady

    labels = {"app": top.name}
    container = {"name": "a", "image": "a", "env": [{"name": "V", "value": value("template")}]}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    ctx.apply(Deployment(metadata={"name": top.name}, spec=spec))
    ctx.apply(ConfigMap(metadata={"name": top.name}, data={"v": value("data")}))
    if top.spec.random == "attempt":
        ctx.set_status(top, TopStatus(seen=str(ctx.attempt)))
        raise ConnectionError
    ctx.set_status(top, TopStatus(seen=value("status")))


def spinner(name, **options):
    controller = Controller(
        name, Top, owns=[Deployment, ConfigMap], selector=f"team={name}", backoff=SOON, **options
    )
    controller.reconcile(reconcile)
    controller.watch(ConfigMap, selector="for")(lambda c: [Key(c.namespace, c.labels["for"])])
    return controller


top, specs = spinner("top"), spinner("specs", spec_only=True)
