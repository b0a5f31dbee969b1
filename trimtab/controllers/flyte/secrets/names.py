"""The names under which Flyte's secret service keeps a secret. Pure."""

import base64
import hashlib
import re
from typing import NamedTuple

from trimtab import TrimtabError

_ORGANIZATION = "flyte"
_SCOPE = re.compile(r"(?!_|.*__|.*_$)[-._A-Za-z0-9]*")
"""With no `__`, which separates the parts of a name."""
_OF_THE_SERVICE = re.compile(rf"u__org__|(^|/)1-{_ORGANIZATION}-", re.IGNORECASE)


class Declined(TrimtabError):
    """A manager does not supply a secret. The text reaches the user, and so never holds a value."""


class SecretId(NamedTuple):
    domain: str
    project: str
    key: str

    def __str__(self) -> str:
        scope = f"org__{_ORGANIZATION}__domain__{self.domain}__project__{self.project}"
        return f"u__{scope}__key__{self.key}"

    @property
    def in_key_vault(self) -> str:
        """Key Vault overlooks case, so a scope with capitals could pass for another."""
        scopes = (_ORGANIZATION, self.domain, self.project)
        escaped = "-".join(each.replace("0", "00").replace("-", "01") for each in scopes)
        name = f"1-{escaped}-{base64.b32encode(self.key.encode()).decode().rstrip('=')}"
        if len(name) > 127 or not re.fullmatch(r"[a-z0-9-]+", escaped):
            raise Declined(
                "Key Vault needs a project and a domain of small letters, digits and '-', "
                "and at most 127 characters for these and the encoded key"
            )
        return name

    @property
    def for_image_pulls(self) -> str:
        digest = hashlib.sha256(":".join((_ORGANIZATION, *self)).encode()).hexdigest()
        return f"img-pull-{digest[:16]}"


def ids_of(key: str, project: str, domain: str) -> list[SecretId]:
    """The narrowest scope first."""
    if not (_SCOPE.fullmatch(project) and _SCOPE.fullmatch(domain)):
        allowed = "letters, digits, '-', '.' and single inner '_'"
        raise Declined(f"the project and the domain may hold only {allowed}")
    return [SecretId(domain, project, key), SecretId(domain, "", key), SecretId("", "", key)]


def is_of_the_service(name: str) -> bool:
    return bool(_OF_THE_SERVICE.search(name))


def md5(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
