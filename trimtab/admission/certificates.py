"""Issue certificates, and decide when to renew them. The decisions are pure."""

import ipaddress
import ssl
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from trimtab.config.schema import Tls
from trimtab.config.tls import server_context

PrivateKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

CLOCK_SKEW = timedelta(minutes=5)
AUTHORITY_LIFETIMES = 3
"""An authority lasts this many times as long as a certificate."""


@dataclass(frozen=True)
class Pair:
    certificate: x509.Certificate
    key: PrivateKey

    @property
    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.PEM)

    @property
    def key_pem(self) -> bytes:
        return self.key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )

    @property
    def issued(self) -> datetime:
        return self.certificate.not_valid_before_utc + CLOCK_SKEW

    @property
    def expires(self) -> datetime:
        return self.certificate.not_valid_after_utc


@dataclass(frozen=True)
class Bundle:
    """The authorities that the API server is told to trust, oldest first, and what we serve."""

    authorities: Sequence[Pair] = ()
    leaf: Pair | None = None

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Bundle":
        """Whatever is missing or damaged is left out, to be issued again."""
        leaves = _pairs(files.get("tls.crt", b""), files.get("tls.key", b""))
        return cls(
            _pairs(files.get("ca.crt", b""), files.get("ca.key", b"")), next(iter(leaves), None)
        )

    def to_files(self) -> dict[str, bytes]:
        assert self.leaf
        return {
            "ca.crt": b"".join(each.certificate_pem for each in self.authorities),
            "ca.key": b"".join(each.key_pem for each in self.authorities),
            "tls.crt": self.leaf.certificate_pem,
            "tls.key": self.leaf.key_pem,
        }


def renewed(bundle: Bundle, hosts: Sequence[str], now: datetime, lifetime: timedelta) -> Bundle:
    """The bundle that should be in use now; an equal one if nothing is due.

    A new authority is trusted for a third of a lifetime before it signs, and an old one until it
    expires, so every API server trusts whatever any replica serves.
    """
    margin = lifetime / 3
    authorities = [each for each in bundle.authorities if each.expires > now]
    if not authorities or authorities[-1].expires - now < lifetime:
        authorities.append(new_authority("trimtab-webhook", now, lifetime * AUTHORITY_LIFETIMES))
    settled = [each for each in authorities if now - each.issued >= margin]
    signer = settled[-1] if settled else authorities[0]

    leaf = bundle.leaf
    if leaf and _covers(leaf, hosts) and any(_signed(leaf, each) for each in authorities):
        could_outlast = signer.expires > leaf.expires
        if leaf.expires - now > margin or not could_outlast:
            return Bundle(authorities, leaf)
    return Bundle(authorities, issue(signer, hosts[0], now, lifetime, hosts=hosts))


def new_authority(name: str, now: datetime, lifetime: timedelta) -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    subject = _name(f"{name}-ca-{now:%Y%m%d%H%M%S}")
    usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    builder = (
        _builder(subject, subject, key, now, now + lifetime)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
    )
    return Pair(builder.sign(key, hashes.SHA256()), key)


def issue(
    authority: Pair,
    name: str,
    now: datetime,
    lifetime: timedelta,
    *,
    hosts: Sequence[str] = (),
    group: str = "",
) -> Pair:
    """A certificate for a server with these `hosts`, or for a client with this name and `group`."""
    key = ec.generate_private_key(ec.SECP256R1())
    expires = min(now + lifetime, authority.expires)
    usages = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key())
    builder = (
        _builder(_name(name, group), authority.certificate.subject, key, now, expires)
        .add_extension(x509.ExtendedKeyUsage(usages), critical=False)
        .add_extension(signer, critical=False)
    )
    if hosts:
        names = x509.SubjectAlternativeName(map(_general_name, hosts))
        builder = builder.add_extension(names, critical=False)
    return Pair(builder.sign(authority.key, hashes.SHA256()), key)


def context_for(tls: Tls, chain: bytes, key: bytes) -> ssl.SSLContext:
    # The ssl module loads keys only from files.
    with tempfile.NamedTemporaryFile() as file:
        file.write(chain + b"\n" + key)
        file.flush()
        return server_context(tls.min_version, tls.cipher_suites, Path(file.name))


def self_signed_context(tls: Tls) -> ssl.SSLContext:
    now, lifetime = datetime.now(UTC), timedelta(days=3650)
    authority = new_authority("trimtab-metrics", now, lifetime)
    leaf = issue(authority, "localhost", now, lifetime, hosts=["localhost", "127.0.0.1"])
    return context_for(tls, leaf.certificate_pem, leaf.key_pem)


def _builder(
    subject: x509.Name, issuer: x509.Name, key: PrivateKey, now: datetime, expires: datetime
) -> x509.CertificateBuilder:
    public = key.public_key()
    builder = x509.CertificateBuilder(
        issuer, subject, public, x509.random_serial_number(), now - CLOCK_SKEW, expires
    )
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)


def _name(common: str, group: str = "") -> x509.Name:
    parts = [(NameOID.ORGANIZATION_NAME, group), (NameOID.COMMON_NAME, common[:64])]
    return x509.Name([x509.NameAttribute(oid, text) for oid, text in parts if text])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _covers(leaf: Pair, hosts: Sequence[str]) -> bool:
    extensions = (each.value for each in leaf.certificate.extensions)
    names = [name for e in extensions if isinstance(e, x509.SubjectAlternativeName) for name in e]
    return all(_general_name(host) in names for host in hosts)


def _signed(leaf: Pair, authority: Pair) -> bool:
    try:
        leaf.certificate.verify_directly_issued_by(authority.certificate)
    except (ValueError, InvalidSignature):
        return False
    return True


def _pairs(certificates_pem: bytes, keys_pem: bytes) -> list[Pair]:
    begin = b"-----BEGIN"
    try:
        certificates = x509.load_pem_x509_certificates(certificates_pem)
        keys = [
            serialization.load_pem_private_key(begin + block, None)
            for block in keys_pem.split(begin)[1:]
        ]
    except (ValueError, TypeError):
        return []
    return [
        Pair(certificate, key)
        for certificate in certificates
        for key in keys
        if isinstance(key, PrivateKey) and key.public_key() == certificate.public_key()
    ]
