"""Our table of subresources is what the API server really sends."""

import base64

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import subresources
from trimtab import ApiError
from trimtab.kinds import CertificateSigningRequest, Namespace, Pod, ServiceAccount
from trimtab.spec.hooks import SUBRESOURCES
from trimtab.testing import Fleet, eventually


def signing_request(name):
    builder = x509.CertificateSigningRequestBuilder(x509.Name.from_rfc4514_string("CN=a"))
    signed = builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())
    request = base64.b64encode(signed.public_bytes(serialization.Encoding.PEM)).decode()
    spec = {"request": request, "signerName": "test.example/a", "usages": ["client auth"]}
    return CertificateSigningRequest(metadata={"name": name}, spec=spec)


@pytest.mark.slow
def test_each_subresource_reaches_its_hook_as_the_table_says(control_plane, cluster, tmp_path):
    name, api = cluster.namespace, cluster.api
    eventually(lambda: cluster.exists(ServiceAccount, "default"))
    spec = {"nodeSelector": {"no": "node"}, "containers": [{"name": "a", "image": "a"}]}
    cluster.create(Pod(metadata={"name": name}, spec=spec))
    cluster.create(ServiceAccount(metadata={"name": name}))
    cluster.create(signing_request(name))
    named = {"metadata": {"name": name}}
    requests = {
        "ephemeralcontainers": (Pod, "PUT", None),
        "resize": (Pod, "PUT", None),
        "finalize": (Namespace, "PUT", None),
        "approval": (CertificateSigningRequest, "PUT", None),
        "eviction": (Pod, "POST", named | {"apiVersion": "policy/v1", "kind": "Eviction"}),
        "binding": (Pod, "POST", named | {"target": {"name": "nowhere"}}),
        "token": (ServiceAccount, "POST", {"spec": {}}),
        **dict.fromkeys(["exec", "attach", "portforward"], (Pod, "POST", None)),
    }
    assert requests.keys() == {name for name, each in SUBRESOURCES.items() if each.resources}

    def answer_to(subresource):
        kind, method, body = requests[subresource]
        body = cluster.get(kind, name) if method == "PUT" else body
        try:
            return api.request(method, kind.kind.path(name, name, subresource), body)
        except ApiError as error:
            return str(error)

    config = {"installation": "refuser", "controllers": {"refuser": {"namespaces": [name]}}}
    with Fleet(control_plane, tmp_path, load=[subresources.__file__], config=config) as fleet:
        fleet.install()
        fleet.start("webhook")
        eventually(lambda: "denied the request" in answer_to("token"))
        for subresource, (kind, _, _) in requests.items():
            operation, _, sends = SUBRESOURCES[subresource]
            got = (sends or kind.kind).name
            assert f"{operation} of {name}: {got}={got}" in answer_to(subresource)
