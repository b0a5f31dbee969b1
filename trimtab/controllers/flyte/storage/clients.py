"""A client for one bucket. The settings alone choose its host and its credentials.

What they leave out comes from each cloud's usual variables, or from the workload's identity.
"""

import re
from datetime import timedelta
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from obstore.store import AzureStore, GCSStore, S3Store

from trimtab import JSON
from trimtab.controllers.flyte.errors import Unreachable
from trimtab.controllers.flyte.settings.storage import HttpClient, Store
from trimtab.controllers.flyte.settings.stow import StowConfig

Client = S3Store | GCSStore | AzureStore

_PATIENCE_SECONDS = 10
_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


def connect(store: Store, bucket: str, http: HttpClient, region: str = "") -> Client:
    patience = timedelta(seconds=http.timeout or _PATIENCE_SECONDS)
    common: JSON = {
        "client_options": _given(_http_options(http)) | {"allow_http": True, "timeout": patience},
        "retry_config": {"max_retries": 2, "retry_timeout": patience},
    }
    if store.kind == "google":
        return GCSStore(bucket, **common, **_given(_google(store.config)))
    if store.kind == "azure":
        return AzureStore(bucket, **common, **_given(_azure(store.config)))
    return S3Store(bucket, **common, **_given(_s3(store.config, bucket, region)))


def region_of(client: S3Store, bucket: str) -> str:
    """S3 tells anyone, even while it refuses them. Empty if this server does not."""
    config = client.config
    asked = config.get("region") or config.get("default_region") or "us-east-1"
    url = config.get("aws_endpoint_url_s3") or config.get("endpoint")
    url = url or f"https://s3.{asked}.amazonaws.com"
    if str(config.get("virtual_hosted_style_request")).lower() != "true":
        url = f"{url.rstrip('/')}/{bucket}"
    try:
        reply = urlopen(Request(url, method="HEAD"), timeout=_PATIENCE_SECONDS)
    except HTTPError as refusal:
        reply = refusal
    except (OSError, HTTPException) as error:
        raise Unreachable(f"s3://{bucket}: asking for its region: {error}") from None
    with reply:
        region = str(reply.headers.get("x-amz-bucket-region", ""))
        if not region and (reply.status == 429 or reply.status >= 500):
            raise Unreachable(f"s3://{bucket}: asking for its region: status {reply.status}")
    return region if _LABEL.fullmatch(region) else ""


def _s3(stow: StowConfig, bucket: str, region: str) -> JSON:
    options: JSON = {"region": region or stow.region, "endpoint": stow.endpoint_url}
    # Any other name could lead beyond the endpoint's own subdomains, and so stays in the path.
    if stow.disable_force_path_style and stow.endpoint and _LABEL.fullmatch(bucket):
        options["endpoint"] = stow.endpoint_url.replace("://", f"://{bucket}.", 1)
        options["virtual_hosted_style_request"] = True
    if stow.access_key_id and stow.auth_type != "iam":
        options["access_key_id"] = stow.access_key_id
        options["secret_access_key"] = stow.secret_key.get_secret_value()
        options["session_token"] = stow.token.get_secret_value()
    return options


def _google(stow: StowConfig) -> JSON:
    key = stow.service_account_key.get_secret_value()
    return {"base_url": stow.endpoint_url, "service_account_key": key}


def _azure(stow: StowConfig) -> JSON:
    return {
        "account_name": stow.account,
        "account_key": stow.key.get_secret_value(),
        "endpoint": stow.endpoint_url or f"https://{stow.account}.blob.{stow.domain_suffix}",
    }


def _http_options(http: HttpClient) -> JSON:
    idle = min(filter(None, [http.max_idle_conns, http.max_idle_conns_per_host]), default="")
    return {
        "default_headers": {
            name: values if isinstance(values, str) else ", ".join(values)
            for name, values in http.headers.items()
        },
        "pool_idle_timeout": timedelta(seconds=http.idle_conn_timeout),
        "pool_max_idle_per_host": str(idle),
    }


def _given(options: JSON) -> JSON:
    return {name: value for name, value in options.items() if value}
