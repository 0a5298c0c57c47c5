"""Where results go."""

from enum import StrEnum
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, SecretStr, model_validator

from thermo_pacs.service.config.values import (
    AeTitle,
    LocalPath,
    OneOrMore,
    OptionalClientTls,
    Port,
    Section,
    is_loopback,
)


class Kind(StrEnum):
    """What is delivered, in the order of sending."""

    SOURCE = "source"
    SEG = "seg"
    SR = "sr"
    SUMMARY = "summary"
    PDF = "pdf"
    FINDINGS = "findings"
    FHIR = "fhir"
    HL7 = "hl7"
    SUPERSESSION = "supersession"  # rejects, at an archive, the results that a re-run replaces
    WITHDRAWAL = "withdrawal"


# The stored files that make up each kind. An archive gets the first of them.
FILES = {
    Kind.SOURCE: ("source.dcm",),
    Kind.SEG: ("seg.dcm",),
    Kind.SR: ("sr.dcm",),
    Kind.SUMMARY: ("summary.dcm", "summary.png"),
    Kind.PDF: ("report.dcm", "report.pdf"),
    Kind.FINDINGS: ("findings.json",),
    Kind.FHIR: ("fhir.json",),
    Kind.HL7: ("findings.json", "summary.png", "report.pdf"),
}
DICOM_KINDS = (Kind.SOURCE, Kind.SEG, Kind.SR, Kind.SUMMARY, Kind.PDF)


def _url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
        raise ValueError("must be an address such as https://host/path")
    if parts.username:
        raise ValueError("keep secrets out of the address: use the auth table")
    return url.rstrip("/")


Url = Annotated[str, AfterValidator(_url)]


class Bearer(Section):
    type: Literal["bearer"]
    token: SecretStr = Field(description="Sent with every request.")


class Basic(Section):
    type: Literal["basic"]
    username: str = Field(description="Our name there.")
    password: SecretStr = Field(description="Its password.")


class ClientCredentials(Section):
    type: Literal["oauth2"]
    token_url: Url = Field(description="The token endpoint, for OAuth 2's client credentials.")
    client_id: str = Field(description="Our client there.")
    client_secret: SecretStr = Field(description="That client's secret.")
    scope: str | None = Field(default=None, description="The scopes to ask for.")
    secret_in: Literal["header", "body"] = Field(
        default="header", description="Where the token request holds the secret."
    )


class Smart(Section):
    type: Literal["smart"]
    token_url: Url = Field(description="The token endpoint, for SMART Backend Services.")
    client_id: str = Field(description="Our client there.")
    private_key: SecretStr = Field(description="The key that signs our assertions, in PEM.")
    key_id: str = Field(description="The `kid` under which the server knows the public key.")
    algorithm: Literal["RS384", "ES384"] = Field(default="RS384", description="The one that fits the key.")
    scope: str = Field(
        default="system/Patient.read system/Observation.* system/DiagnosticReport.* "
        "system/ImagingStudy.* system/Device.*",
        description="The scopes to ask for.",
    )


class _Destination(Section):
    takes: ClassVar[tuple[Kind, ...]] = DICOM_KINDS

    results: Annotated[OneOrMore[Kind], Field(min_length=1)] | None = Field(
        default=None, description="The kinds of result to send; by default all that this type takes."
    )
    timeout_s: PositiveFloat = Field(default=30, description="The longest wait for a connection or an answer.")
    max_retry_s: PositiveFloat = Field(default=60, description="The longest pause between two attempts.")

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.results or self.takes

    @property
    def own_titles(self) -> tuple[str, ...]:
        """The calling AE titles that show an image to come from this destination."""
        return ()

    @model_validator(mode="after")
    def _takes_its_results(self) -> Self:
        if set(self.kinds) - set(self.takes):
            raise ValueError(f"results: this type of destination takes only {', '.join(self.takes)}")
        return self


class Archive(_Destination):
    archive: bool = Field(default=True, description="Whether it keeps images for good, so that we need not.")
    sends_as: OneOrMore[AeTitle] = Field(
        default=(), description="Further calling AE titles under which it sends to us."
    )

    @property
    def own_titles(self) -> tuple[str, ...]:
        return self.sends_as


class SocketDestination(_Destination):
    host: str = Field(min_length=1, description="Its name or address.")
    port: Port = Field(description="Its port.")
    tls: OptionalClientTls = None


class WebDestination(_Destination):
    url: Url = Field(description="The base address. Beyond loopback it must be `https`.")
    auth: Annotated[Bearer | Basic | ClientCredentials | Smart, Field(discriminator="type")] | None = Field(
        default=None, description="How we log in there."
    )
    tls: OptionalClientTls = None
    proxy: Url | None = Field(
        default=None, description="An HTTP proxy. The environment's proxy variables are not used."
    )
    allow_plain_http: bool = Field(default=False, description="Allows `http` beyond loopback.")

    @model_validator(mode="after")
    def _is_encrypted(self) -> Self:
        for url in (self.url, getattr(self.auth, "token_url", self.url)):
            parts = urlsplit(url)
            stays_here = is_loopback(parts.hostname or "") and not self.proxy
            if parts.scheme == "http" and not stays_here and not self.allow_plain_http:
                raise ValueError(
                    f"{url} would carry results or tokens unencrypted: use https, or set allow_plain_http = true"
                )
        if self.tls and not self.url.startswith("https"):
            raise ValueError("tls needs an https url")
        return self


class DicomDestination(Archive, SocketDestination):
    type: Literal["dicom"]
    ae_title: AeTitle = Field(description="The archive's AE title.")
    calling_ae: AeTitle | None = Field(default=None, description="Our AE title there; by default the listener's.")

    @property
    def own_titles(self) -> tuple[str, ...]:
        return (self.ae_title, *self.sends_as)


class DicomWebDestination(Archive, WebDestination):
    type: Literal["dicomweb"]


class FolderDestination(Archive):
    takes = (*DICOM_KINDS, Kind.FINDINGS, Kind.FHIR)

    type: Literal["folder"]
    path: LocalPath = Field(description="Gets a folder for each exam.")
    archive: bool = Field(default=False, description="Whether it keeps images for good, so that we need not.")


class FhirDestination(WebDestination):
    takes = (Kind.FHIR,)

    type: Literal["fhir"]
    identifier_system: str | None = Field(
        default=None, description="The system in which Patient ID is looked up. Without one, deliveries are held."
    )
    issuers: dict[str, str] = Field(default={}, description="The system for each Issuer of Patient ID.")

    def system_for(self, issuer: str) -> str | None:
        return self.issuers.get(issuer) if issuer and self.issuers else self.identifier_system


class Hl7Destination(SocketDestination):
    takes = (Kind.HL7,)

    type: Literal["hl7"]
    sending_application: str = Field(default="THERMO_PACS", description="MSH-3.")
    sending_facility: str = Field(default="", description="MSH-4.")
    receiving_application: str = Field(default="", description="MSH-5.")
    receiving_facility: str = Field(default="", description="MSH-6.")


Destination = Annotated[
    DicomDestination | DicomWebDestination | FolderDestination | FhirDestination | Hl7Destination,
    Field(discriminator="type"),
]
