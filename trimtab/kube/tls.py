"""TLS as a client: we accept the certificates that Go accepts, and say why we refuse one."""

import ssl
import tempfile
from typing import NamedTuple

from trimtab.errors import ConfigError

# Python 3.13 turned this on. It demands extensions that many clusters' authorities lack.
EXCLUDED_FLAGS = ssl.VERIFY_X509_STRICT
# Go trusts each certificate that it is given, though it be an intermediate.
INCLUDED_FLAGS = ssl.VERIFY_X509_PARTIAL_CHAIN

# By OpenSSL's X509_V_ERR numbers.
_REFUSALS = {
    9: "is not valid yet; check the clocks",
    10: "has expired, or its authority has",
    **dict.fromkeys((2, 7, 18, 19, 20, 21), "is not signed by a trusted authority"),
}
_WRONG_NAME = (62, 64)
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG")


class ClientCertificate(NamedTuple):
    chain: bytes
    key: bytes


def client_context(
    authority: bytes, certificate: ClientCertificate | None = None, *, verified: bool = True
) -> ssl.SSLContext:
    """With no `authority`, it trusts the system's."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= INCLUDED_FLAGS
    context.hostname_checks_common_name = False
    if not verified:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif authority:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError):
            raise ConfigError("the certificate authority holds no PEM certificate") from None
    else:
        context.load_default_certs()
    if certificate:
        _present(context, certificate)
    return context


def _present(context: ssl.SSLContext, certificate: ClientCertificate) -> None:
    try:
        # The ssl module loads keys only from files.
        with tempfile.NamedTemporaryFile() as file:
            file.write(b"\n".join(certificate))
            file.flush()
            context.load_cert_chain(file.name, password="")
    except ssl.SSLError as error:
        reason = _in_words(error.reason) if error.reason else "they must be PEM, with no password"
        raise ConfigError(f"the client certificate and key cannot be used: {reason}") from None
    except OSError as error:
        raise ConfigError(f"the client key needs a temporary file: {error.strerror}") from None


def tls_problem(error: BaseException | None) -> str:
    """What is wrong with the server, as a predicate. Empty if the fault is not one of TLS."""
    while error and not isinstance(error, ssl.SSLError):
        wrapped = (each for each in error.args if isinstance(each, BaseException))
        error = next(wrapped, error.__cause__ or error.__context__)
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _WRONG_NAME:
            name = error.verify_message.rpartition(" for ")[2].rstrip(".")
            return f"has a certificate that is not valid for the name {name}"
        refusal = _REFUSALS.get(error.verify_code, f"is refused: {error.verify_message}")
        return f"has a certificate that {refusal}"
    reason = getattr(error, "reason", None) or ""
    if reason in _NOT_TLS:
        return "does not speak TLS"
    if "CERTIFICATE_REQUIRED" in reason:
        return "demands a client certificate"
    if "ALERT" in reason and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason):
        return f"refuses our client certificate ({_in_words(reason.partition('ALERT_')[2])})"
    if "PROTOCOL" in reason and "EOF" not in reason:
        return "offers no TLS version that we accept (1.2 or later)"
    return ""


def _in_words(reason: str) -> str:
    return reason.lower().replace("_", " ")
