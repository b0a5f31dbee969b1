"""Which objects a fleet would find approved. A plan records nothing, and asks for no review."""

from functools import lru_cache
from typing import Any

from trimtab.engine.approval.author import Author
from trimtab.engine.approval.secret import PART, ApprovalSecret
from trimtab.engine.approval.verifier import Approvals
from trimtab.errors import ApiError
from trimtab.kube.builtin import Secret
from trimtab.kube.client import Api
from trimtab.kube.objects import Object
from trimtab.kube.transport import Transport
from trimtab.spec.annotations import APPROVAL_ANNOTATION
from trimtab.spec.declarations import Authorization
from trimtab.spec.installation import Home


class ForeseenApprovals(Approvals):
    def record_begun(self) -> None:
        pass

    def author_of(self, declared: Authorization[Any], obj: Object, fields: object) -> Author | None:
        secret, is_readable = _secret(self._api.transport, self._spec.home)
        if secret:
            goes_on = secret.vouches_for(self._spec.root, declared, obj, fields)
        else:
            goes_on = declared.begun(obj) or (
                not is_readable and APPROVAL_ANNOTATION in obj.annotations
            )
        return Author(self._api, None) if goes_on else None

    def signature_for(self, *_: object) -> None:
        pass


@lru_cache(maxsize=1)
def _secret(transport: Transport, home: Home) -> tuple[ApprovalSecret | None, bool]:
    """A plan needs only to read objects. Without the key it takes signatures on trust."""
    try:
        body = Api(transport).get(Secret.kind, home.key(PART))
        return ApprovalSecret(body) if body else None, True
    except ApiError:
        return None, False
