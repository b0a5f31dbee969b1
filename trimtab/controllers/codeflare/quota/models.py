"""The QuotaSubtree resource."""

from pydantic import Field

from trimtab import JSON, Column, Model, Resource
from trimtab.controllers.codeflare.models import Quantities


class Quotas(Model):
    requests: Quantities = Field(default_factory=dict)
    hard_limit: bool = Field(default_factory=bool)
    """Nothing under this node borrows from above it."""
    disabled: bool = Field(default_factory=bool)


class Child(Model):
    name: str | None = None
    quotas: Quotas = Field(default_factory=Quotas)
    namespace: str | None = None
    path: str | None = None


class SubtreeSpec(Model):
    parent: str | None = None
    """A node of the same tree. Without one, the child is the root."""
    children: list[Child] = Field(default_factory=list)
    parent_namespace: str | None = None


class QuotaSubtree(Resource, group="quota.codeflare.dev", version="v1alpha1"):
    """Some nodes of the tree that its label `tree` names."""

    columns = (Column("Tree", ".metadata.labels.tree"), Column("Parent", ".spec.parent"))

    spec: SubtreeSpec
    status: JSON | None = None
