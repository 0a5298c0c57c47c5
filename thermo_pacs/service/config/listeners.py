"""The two ways in: DICOM and HTTP. Neither opens beyond loopback to everybody."""

from typing import Self

from pydantic import Field, IPvAnyNetwork, PositiveFloat, PositiveInt, SecretStr, model_validator

from thermo_pacs.cameras.limits import MAX_BYTES
from thermo_pacs.service.config.values import AeTitle, OneOrMore, Port, Section, ServerTls, is_loopback

MIB = 2**20


class Listener(Section):
    ae_title: AeTitle = Field(default="THERMO_PACS", description="Our AE title, also when we call a PACS.")
    host: str = Field(default="127.0.0.1", description="The address to listen on; 0.0.0.0 for all.")
    port: Port = Field(default=11112, description="The port to listen on.")
    allowed_ae_titles: OneOrMore[AeTitle] = Field(
        default=(), description="Calling AE titles that may connect; by default any."
    )
    allowed_hosts: OneOrMore[IPvAnyNetwork] = Field(
        default=(),
        description="IP addresses or networks that may connect; by default any. With both lists, both must match.",
    )
    check_called_ae: bool = Field(
        default=False, description="Reject calls to any AE title but ours. Leave it off if routes match on `called_ae`."
    )
    tls: ServerTls | None = Field(default=None, description="Turns TLS on.")
    max_associations: int = Field(default=64, ge=1, le=256, description="How many may be open at once.")
    max_instance_mb: PositiveInt = Field(
        default=64, le=MAX_BYTES // MIB, description="The largest instance in MiB, over STOW-RS and in the console too."
    )
    timeout_s: PositiveFloat = Field(default=60, description="How long an association or an upload may be silent.")

    @property
    def max_instance_bytes(self) -> int:
        return self.max_instance_mb * MIB

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        some_hosts = self.allowed_hosts and all(network.prefixlen for network in self.allowed_hosts)
        if not (is_loopback(self.host) or self.allowed_ae_titles or some_hosts or (self.tls and self.tls.ca_file)):
            raise ValueError(
                "anybody could send to a listener beyond loopback: give an allow-list (allowed_hosts, "
                "allowed_ae_titles), or require client certificates (tls.ca_file)"
            )
        return self


class Sender(Section):
    token: SecretStr = Field(min_length=16, description="A bearer token of 16 characters or more.")


class Http(Section):
    host: str = Field(default="127.0.0.1", description="The address to listen on; 0.0.0.0 for all.")
    port: Port = Field(default=8080, description="The port to listen on.")
    token: SecretStr | None = Field(
        default=None, min_length=16, description="A bearer token of 16 characters or more, for STOW-RS and `/metrics`."
    )
    senders: dict[AeTitle, Sender] = Field(
        default={},
        description="Further tokens. Routes see NAME as the calling AE title, and `HTTP` for any other sender.",
    )
    tls: ServerTls | None = Field(default=None, description="Turns TLS on.")
    allow_plain_http: bool = Field(
        default=False, description="Allows HTTP without TLS beyond loopback, for use behind a proxy."
    )

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if is_loopback(self.host):
            return self
        if not (self.token or self.senders or (self.tls and self.tls.ca_file)):
            raise ValueError(
                "HTTP beyond loopback needs authentication: set token_env or token_file, "
                "or require client certificates (tls.ca_file)"
            )
        if not (self.tls or self.allow_plain_http):
            raise ValueError(
                "tokens and images would travel unencrypted: set tls.cert_file and tls.key_file, "
                "or allow_plain_http = true behind a proxy that adds TLS"
            )
        return self
