"""Rewords the refusal to grant rights that one does not hold.

The API server lists every such right, hundreds for `admin`, and does not name the role.
"""

import re
from http import HTTPStatus

from trimtab.errors import ApiError

_REFUSAL = re.compile(
    r"(\w+\.rbac\.authorization\.k8s\.io .*?) \(groups=.*\) "
    r"(is attempting to grant RBAC permissions not currently held):\n([\s\S]+)"
)


def reword(error: ApiError, sent: object) -> None:
    """Any other error is left as it is."""
    if not (error.status == HTTPStatus.FORBIDDEN and (refusal := _REFUSAL.match(str(error)))):
        return
    who, what, rules = refusal.groups()
    role = sent.get("roleRef") if isinstance(sent, dict) else None
    how = f' by binding {role.get("kind")} "{role.get("name")}"' if role else ""
    first, *others = rules.strip().splitlines()
    more = f" and {len(others)} more" if others else ""
    error.args = (f"{who} {what}{how}: {first}{more}",)
