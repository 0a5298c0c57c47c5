"""A throw-away certificate authority."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from thermo_pacs.service.config.values import ClientTls, ServerTls


def pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


class Authority:
    def __init__(self, folder, name="authority"):
        self._folder, self._name, self._key = folder, name, ec.generate_private_key(ec.SECP256R1())
        signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        self.file = self._sign(name, self._key, x509.BasicConstraints(ca=True, path_length=None), signs)

    def _sign(self, name, key, *extensions):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, self._name))
        now, day = datetime.now(UTC), timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        file = self._folder / f"{self._name}-{name}.pem"
        file.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))
        return file

    def issue(self, name, address="127.0.0.1"):
        """A `tls` table of the config, which trusts this authority."""
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = self._sign(
            name, key, x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
        )
        certificate.with_suffix(".key").write_bytes(pem(key))
        return {"cert_file": certificate, "key_file": certificate.with_suffix(".key"), "ca_file": self.file}

    def server(self, name="server", address="127.0.0.1"):
        return ServerTls(**self.issue(name, address)).context()

    def client(self, name="client", **overrides):
        return ClientTls(**self.issue(name) | overrides).context()
