"""Where this Trimtab came from. It is on no index, where its bare name could be anybody's."""

import json
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit, urlunsplit

from trimtab.errors import ConfigError
from trimtab.kube.codec import JSON

_SAFE = "/:@%+=&#~[]"


def installed_from() -> str:
    record = distribution("trimtab").read_text("direct_url.json")
    if not record:
        raise ConfigError("pip did not note where Trimtab came from; pass --source URL_OR_PATH")
    return url_in(json.loads(record))


def url_in(record: JSON) -> str:
    """`record` is in the form of PEP 610."""
    vcs = record.get("vcs_info")
    url = without_credentials(f"{vcs['vcs']}+{record['url']}" if vcs else record["url"])
    if vcs:
        url += f"@{vcs['commit_id']}"
    if subdirectory := record.get("subdirectory"):
        url += f"#subdirectory={quote(subdirectory)}"
    return url


def url_of(source: str) -> str:
    if "://" in source:
        return without_credentials(source)
    if not Path(source).exists():
        # Not quoted, since it may be a mistyped URL with a password in it.
        raise ConfigError("--source: give a clone or a wheel that exists, or a URL for pip")
    return Path(source).resolve().as_uri()


def without_credentials(url: str) -> str:
    """A token may pose as the user's name, or be in the query. An SSH login is no secret."""
    try:
        parts = urlsplit(url)
    except ValueError:
        raise ConfigError("Trimtab's URL cannot be read; pass --source URL_OR_PATH") from None
    login, _, host = parts.netloc.rpartition("@")
    if parts.scheme.endswith("ssh") and login:
        host = f"{login.partition(':')[0]}@{host}"
    # pip refuses a git+file URL with no host.
    host = host or ("localhost" if "+" in parts.scheme else "")
    fragment = urlencode([each for each in parse_qsl(parts.fragment) if each[0] == "subdirectory"])
    return quote(urlunsplit((parts.scheme, host, parts.path, "", fragment)), safe=_SAFE)
