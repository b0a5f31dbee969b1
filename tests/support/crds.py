"""Test files share a control plane, so one may find what any other has left."""

from contextlib import suppress

from trimtab import NotFound
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.kinds import Key
from trimtab.testing import eventually


def remove_crd(api, kind, timeout=120):
    """Its objects' finalizers go too: their controller has stopped, and they would hold the CRD."""
    crd = CustomResourceDefinition.kind, Key("", kind.resource)
    with suppress(NotFound):
        for body in api.list(kind):
            if body["metadata"].get("finalizers"):
                with suppress(NotFound):
                    api.patch(kind, Key.of(body), {"metadata": {"finalizers": None}})
    with suppress(NotFound):
        api.delete(*crd)
    eventually(lambda: api.get(*crd) is None, timeout)
