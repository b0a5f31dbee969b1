"""From a ConversionReview to its reply, and the part of a CRD that has the API server ask us."""

import base64
import traceback
from collections.abc import Iterator
from urllib.parse import urlsplit

from trimtab.config.schema import Config
from trimtab.config.setup import Setup
from trimtab.errors import Invalid
from trimtab.kube.builtin import CustomResourceDefinition
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON, decode, encode
from trimtab.kube.kinds import Key
from trimtab.kube.merge_patch import merge_diff
from trimtab.kube.structural.crds import client_of, trusting
from trimtab.logs import log
from trimtab.spec.versions import ConversionFailed, Versions

MAX_MESSAGE = 2000


def converted_kinds(setup: Setup) -> Iterator[Versions]:
    return (each for each in setup.versions.values() if each.conversions)


def conversion_path(config: Config, versions: Versions) -> str:
    return f"/convert/{config.installation}/{versions.controller}/{versions.stored.kind.resource}"


def client_config(config: Config, path: str) -> JSON:
    if config.webhook.url:
        return {"url": config.webhook.url + path}
    return {
        "service": {"namespace": config.namespace, "name": config.webhook.service, "path": path}
    }


def conversion_of(config: Config, versions: Versions) -> JSON:
    """A CRD's `spec.conversion`, without the CA bundle, which the server injects."""
    client = client_config(config, conversion_path(config, versions))
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": client}
    return {"strategy": "Webhook", "webhook": webhook}


def converter_of(config: Config, crd: JSON) -> str | None:
    """The controller of this installation that the API server asks to convert the CRD's objects."""
    client = client_of(crd)
    service = client.get("service") or {"namespace": config.namespace}
    match (service.get("path") or urlsplit(client.get("url", "")).path).split("/")[-4:]:
        case ["convert", config.installation, str(controller), _]:
            return controller if service["namespace"] == config.namespace else None
    return None


def inject_into_crds(api: Api, setup: Setup, ca_bundle: bytes, *, overwrite: bool) -> None:
    """A CRD that is absent, or that names another server, is left alone."""
    for versions in converted_kinds(setup) if ca_bundle else ():
        where = CustomResourceDefinition.kind, Key("", versions.stored.kind.resource)
        live = api.get(*where) or {}
        client = client_of(live)
        wanted = client_config(setup.config, conversion_path(setup.config, versions))
        is_ours = converter_of(setup.config, live) and client.get("url") == wanted.get("url")
        may_write = overwrite or not client.get("caBundle")
        patch = merge_diff(live, trusting(live, base64.b64encode(ca_bundle).decode()))
        if is_ours and may_write and patch:
            guard = {"resourceVersion": live["metadata"]["resourceVersion"]}
            api.patch(*where, patch | {"metadata": guard})


def _name_of(body: JSON) -> str:
    metadata = body.get("metadata", {})  # Server-side apply converts parts of objects too.
    key = Key(metadata.get("namespace", ""), metadata.get("name", ""))
    return f"{body['kind']} {str(key).strip('/')}"


def _origin_of(error: Exception) -> str:
    """In place of a traceback: the API server asks again every second."""
    frame = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
    return f"{frame.filename}:{frame.lineno}"


def reply_to(versions: Versions, review: bytes) -> bytes | None:
    """`None` if it is no ConversionReview. A conversion that fails is a reply like any other."""
    try:
        request = decode(review)["request"]
        uid, wanted = str(request["uid"]), request["desiredAPIVersion"]
        objects = [(_name_of(each), each) for each in request["objects"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    converted, result = [], {"status": "Success"}
    for name, body in objects:
        try:
            converted.append(encode(versions.convert(body, versions.model_of(wanted))))
        except (ConversionFailed, Invalid) as error:
            message = f"{name} {error}"[:MAX_MESSAGE]
            log.error("conversion failed", error=message, at=_origin_of(error))
            converted, result = [], {"status": "Failure", "message": message}
            break
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview"}
    reply = encode(head | {"response": {"uid": uid, "result": result}})
    # Joined as bytes, so that the envelope does not count towards an object's depth.
    return b'%s,"convertedObjects":[%s]}}' % (reply.removesuffix(b"}}"), b",".join(converted))
