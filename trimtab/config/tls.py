"""TLS settings, which users write with the names that Go operators use."""

import ssl
from collections.abc import Sequence
from pathlib import Path

_OPENSSL_NAMES = {
    f"TLS_ECDHE_{signature}_WITH_{iana}": f"ECDHE-{signature}-{openssl}"
    for signature in ("RSA", "ECDSA")
    for iana, openssl in {
        "AES_128_GCM_SHA256": "AES128-GCM-SHA256",
        "AES_256_GCM_SHA384": "AES256-GCM-SHA384",
        "CHACHA20_POLY1305": "CHACHA20-POLY1305",
        "CHACHA20_POLY1305_SHA256": "CHACHA20-POLY1305",
        "AES_128_CBC_SHA": "AES128-SHA",
        "AES_256_CBC_SHA": "AES256-SHA",
    }.items()
}
_ALWAYS_ON = ("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256")


def openssl_cipher(suite: str) -> str:
    if suite in _ALWAYS_ON:
        return ""  # TLS 1.3's suites cannot be chosen, but naming one is harmless.
    if suite not in _OPENSSL_NAMES:
        raise ValueError(f"{suite} is not a supported suite; use one of the TLS_ECDHE_* suites")
    return _OPENSSL_NAMES[suite]


def server_context(min_version: str, suites: Sequence[str], chain_and_key: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls13 = min_version == "VersionTLS13"
    context.minimum_version = ssl.TLSVersion.TLSv1_3 if tls13 else ssl.TLSVersion.TLSv1_2
    if ciphers := ":".join(filter(None, map(openssl_cipher, suites))):
        context.set_ciphers(ciphers)
    context.set_alpn_protocols(["http/1.1"])
    context.load_cert_chain(chain_and_key)
    return context
