"""A controller that refuses every subresource that only some kinds have, and says what it got."""

from trimtab import Controller, Denied
from trimtab.kinds import CertificateSigningRequest, Namespace, Pod, ServiceAccount
from trimtab.spec.hooks import SUBRESOURCES

KINDS = [Pod, ServiceAccount, Namespace, CertificateSigningRequest]

refuser = Controller("refuser", Pod)
refuser.reconcile(lambda pod, ctx: None)


def refuse(obj, review):
    raise Denied(f"{review.operation} of {review.name}: {obj.kind.name}={obj.to_json()['kind']}")


for name, subresource in SUBRESOURCES.items():
    for kind in (each for each in KINDS if each.kind.resource in subresource.resources):
        refuser.validate(kind, f"{name}.test.example", subresource=name)(refuse)
