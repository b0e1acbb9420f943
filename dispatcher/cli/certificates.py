"""A cluster's certificate authority, and the certificates that give each node its role.

A subject's common name is ROLE:NAME. No key is ever readable by anyone but its owner, even while it is written.
"""

import ipaddress
import os
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from crawler.base.errors import UserError

SERVERS = ("general", "dispatcher")
AUTHORITY_LIFE = timedelta(days=7300)
LIFE = timedelta(days=825)
_SKEW = timedelta(days=1)  # a node's clock may be behind this machine's


def stem(role: str, name: str) -> str:
    return f"dispatcher-{name}" if role == "dispatcher" else role


def make_authority(folder: Path, cluster: str) -> None:
    """Write ca.crt and ca.key. Replacing either would shut every node out, so that is refused."""
    for file in (folder / "ca.crt", folder / "ca.key"):
        if file.exists():
            raise UserError(f"{file} exists; an authority is never replaced")
    key = ec.generate_private_key(ec.SECP256R1())
    subject = _subject(f"authority:{cluster}")
    certificate = _draft(subject, key, authority=True).issuer_name(subject)
    _save(folder, "ca", key, certificate.sign(key, hashes.SHA256()))


def issue(folder: Path, role: str, name: str, hosts: Sequence[str] = (), into: Path | None = None) -> None:
    """Write a new key and a certificate for it, signed by the authority in `folder`, there or in `into`."""
    authority = load(folder / "ca.crt")
    signer = _signing_key(folder / "ca.key", authority)
    key = ec.generate_private_key(ec.SECP256R1())
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH] + [ExtendedKeyUsageOID.SERVER_AUTH] * (role in SERVERS)
    certificate = (
        _draft(_subject(f"{role}:{name}"), key, authority=False)
        .issuer_name(authority.subject)
        .add_extension(x509.ExtendedKeyUsage(uses), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    if hosts:
        names = dict.fromkeys(map(_host_name, hosts))
        certificate = certificate.add_extension(x509.SubjectAlternativeName(names), critical=False)
    _save(into or folder, stem(role, name), key, certificate.sign(signer, hashes.SHA256()))


def load(file: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(file.read_bytes())
    except ValueError:
        raise UserError(f"{file} is not a certificate in PEM form") from None


def hosts_of(certificate: x509.Certificate) -> list[str]:
    lists = (each.value for each in certificate.extensions if isinstance(each.value, x509.SubjectAlternativeName))
    return [str(name.value) for names in lists for name in names]


def covers(certificate: x509.Certificate, host: str) -> bool:
    return str(_host_name(host).value) in hosts_of(certificate)


def _signing_key(file: Path, authority: x509.Certificate) -> ec.EllipticCurvePrivateKey:
    try:
        key = serialization.load_pem_private_key(file.read_bytes(), None)
    except FileNotFoundError:
        raise UserError(f"{file} is missing; certificates are made where the authority's key is kept") from None
    except (ValueError, TypeError):
        raise UserError(f"{file} is not an unencrypted key in PEM form") from None
    if not isinstance(key, ec.EllipticCurvePrivateKey) or key.public_key() != authority.public_key():
        raise UserError(f"{file} is not the elliptic-curve key of the ca.crt beside it")
    return key


def _subject(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        if not host.isascii():
            raise UserError(f"write the host {host} in its ASCII (xn--) form") from None
        return x509.DNSName(host.lower().removesuffix("."))


def _draft(subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, authority: bool) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=not authority, key_cert_sign=authority, crl_sign=authority, content_commitment=False,
        key_encipherment=False, data_encipherment=False, key_agreement=False, encipher_only=False, decipher_only=False,
    )  # fmt: skip
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _SKEW)
        .not_valid_after(now + (AUTHORITY_LIFE if authority else LIFE))
        .add_extension(x509.BasicConstraints(authority, 0 if authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _save(folder: Path, stem: str, key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> None:
    """Both files are whole before either replaces an old one, so a full disk leaves the old pair."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    pem = serialization.Encoding.PEM
    files = {
        f"{stem}.key": (0o600, key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())),
        f"{stem}.crt": (0o644, certificate.public_bytes(pem)),
    }
    with tempfile.TemporaryDirectory(dir=folder) as private:
        for name, (mode, content) in files.items():
            with open(Path(private, name), "wb") as file:
                os.fchmod(file.fileno(), mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for name in files:
            Path(private, name).replace(folder / name)
