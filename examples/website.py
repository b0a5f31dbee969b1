"""An operator that owns children: each Website is a page, served by nginx.

trimtab dev --load examples/website.py
"""

import hashlib
from collections.abc import Sequence
from typing import ClassVar

from pydantic import Field

from trimtab import Column, Condition, Context, Controller, Model, Resource, with_condition
from trimtab.kinds import ConfigMap, Deployment, HTTPIngressPath, Ingress, PodSpec, Service


class WebsiteSpec(Model):
    html: str = Field(max_length=200_000)
    replicas: int = Field(default=1, ge=0)
    host: str | None = None
    """Publishes the site through an Ingress."""


class WebsiteStatus(Model):
    url: str
    conditions: list[Condition]


class Website(Resource, group="example.com", version="v1"):
    columns: ClassVar[Sequence[Column]] = [
        Column("URL", ".status.url"),
        Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
    ]

    spec: WebsiteSpec
    status: WebsiteStatus | None = None


websites = Controller(
    "website",
    Website,
    owns=[ConfigMap, Deployment, Service, Ingress],
    demo=Website(metadata={"name": "demo"}, spec=WebsiteSpec(html="<h1>Hello</h1>")),
)


@websites.reconcile
def reconcile(site: Website, ctx: Context) -> None:
    ctx.apply(ConfigMap(metadata={"name": site.name}, data={"index.html": site.spec.html}))
    deployment = ctx.apply(deployment_for(site))
    ctx.apply(service_for(site))
    if site.spec.host:
        ctx.apply(ingress_for(site, site.spec.host))
    else:
        for ingress in ctx.owned(Ingress):
            ctx.delete(ingress)

    earlier = site.status.conditions if site.status else []
    conditions = with_condition(earlier, readiness(site, deployment), ctx.now)
    host = site.spec.host or f"{site.name}.{site.namespace}.svc"
    ctx.set_status(site, WebsiteStatus(url=f"http://{host}/", conditions=conditions))


def labels_of(site: Website) -> dict[str, str]:
    return {"example.com/website": site.name}


def deployment_for(site: Website) -> Deployment:
    # A new page changes the template, and so rolls the pods.
    annotations = {"example.com/page": hashlib.sha256(site.spec.html.encode()).hexdigest()}
    pod: PodSpec = {
        "containers": [
            {
                "name": "nginx",
                "image": "nginx:stable",
                "volumeMounts": [{"name": "page", "mountPath": "/usr/share/nginx/html"}],
            }
        ],
        "volumes": [{"name": "page", "configMap": {"name": site.name}}],
    }
    return Deployment(
        metadata={"name": site.name},
        spec={
            "replicas": site.spec.replicas,
            "selector": {"matchLabels": labels_of(site)},
            "template": {
                "metadata": {"labels": labels_of(site), "annotations": annotations},
                "spec": pod,
            },
        },
    )


def service_for(site: Website) -> Service:
    return Service(
        metadata={"name": site.name}, spec={"selector": labels_of(site), "ports": [{"port": 80}]}
    )


def ingress_for(site: Website, host: str) -> Ingress:
    root: HTTPIngressPath = {
        "path": "/",
        "pathType": "Prefix",
        "backend": {"service": {"name": site.name, "port": {"number": 80}}},
    }
    return Ingress(
        metadata={"name": site.name}, spec={"rules": [{"host": host, "http": {"paths": [root]}}]}
    )


def readiness(site: Website, deployment: Deployment) -> Condition:
    status, wanted = deployment.status, site.spec.replicas
    is_ready = status.get("observedGeneration") == deployment.generation and all(
        status.get(count, 0) == wanted for count in ("replicas", "updatedReplicas", "readyReplicas")
    )
    return Condition(
        type="Ready",
        status="True" if is_ready else "False",
        reason="Serving" if is_ready else "RollingOut",
        message=f"{deployment.ready_replicas} of {wanted} pods are ready",
        observed_generation=site.generation,
    )
