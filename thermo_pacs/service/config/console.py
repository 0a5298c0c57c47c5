"""The web pages for clinicians and IT."""

from collections.abc import Mapping
from string import Formatter
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, SecretStr, model_validator

from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.service.config.destinations import Destination, FhirDestination, Url
from thermo_pacs.service.config.values import AeTitle, OneOrMore, OptionalClientTls, Port, Section, is_loopback

VIEWER_FIELDS = ("study_uid", "accession_number", "patient_id")


def encrypted(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(parts.hostname or "")):
        raise ValueError("must start with https://, since logins pass through it")
    return url


def _origin(url: str) -> str:
    if urlsplit(url).path:
        raise ValueError("give the address without a path, such as https://thermo.example")
    return url


def _viewer(template: str) -> str:
    fields = {field for _, field, _, _ in Formatter().parse(template) if field is not None}
    if not fields or fields - set(VIEWER_FIELDS):
        raise ValueError(f"must hold some of {', '.join(f'{{{field}}}' for field in VIEWER_FIELDS)}, and no others")
    if not urlsplit(template).scheme:
        raise ValueError("must be a whole address, such as https://viewer.example/viewer?StudyInstanceUIDs={study_uid}")
    return template


class Worklist(Section):
    ae_title: AeTitle = Field(description="The worklist's AE title.")
    host: str = Field(min_length=1, description="Its name or address.")
    port: Port = Field(description="Its DICOM port.")
    calling_ae: AeTitle | None = Field(default=None, description="Our AE title there; by default the listener's.")
    modalities: OneOrMore[Annotated[str, Field(pattern=r"^[A-Z0-9_]{1,16}$")]] = Field(
        default=("TG", "XC", "OT"), description="The modalities whose orders are listed."
    )
    tls: OptionalClientTls = None
    timeout_s: PositiveFloat = Field(default=10, description="The longest wait for a connection or an answer.")


class Oidc(Section):
    issuer: Annotated[str, AfterValidator(encrypted)] = Field(description="The provider's issuer URL.")
    client_id: str = Field(description="Our client there.")
    client_secret: SecretStr = Field(description="That client's secret.")
    scope: str = Field(
        default="openid profile",
        pattern=r"\bopenid\b",
        description="Add the scope under which the provider tells the groups.",
    )
    roles_claim: str = Field(
        default="groups",
        description="The claim that lists a user's groups. A dot reaches into an object: `realm_access.roles`.",
    )
    clinicians: OneOrMore[str] = Field(default=(), description="The groups that make a clinician.")
    admins: OneOrMore[str] = Field(
        default=(), description="The groups that make an admin. Anybody in neither is turned away."
    )
    tls: OptionalClientTls = None
    proxy: Url | None = Field(default=None, description="An HTTP proxy on the way to the provider.")

    @model_validator(mode="after")
    def _lets_somebody_in(self) -> Self:
        if not (self.clinicians or self.admins):
            raise ValueError("name the groups that may log in, with clinicians and admins")
        return self


class Console(Section):
    url: Annotated[Url, AfterValidator(encrypted), AfterValidator(_origin)] | None = Field(
        default=None, description="Where browsers reach the service, such as `https://thermo.example`. OIDC needs it."
    )
    viewer_url: Annotated[str, AfterValidator(_viewer)] | None = Field(
        default=None, description="A study in your viewer, with `{study_uid}`, `{accession_number}` or `{patient_id}`."
    )
    idle_minutes: int = Field(default=30, ge=1, le=720, description="How long a login lasts without use.")
    worklist: Worklist | None = Field(default=None, description="The Modality Worklist that the upload page lists.")
    ehr: str | None = Field(
        default=None, description="The `fhir` destination in which to find patients; by default the first that fits."
    )
    issuer_of_patient_id: str = Field(
        default="",
        max_length=64,
        description="For patients from the EHR. Set it if other images carry one, or their timelines stay apart.",
    )
    reading: ReadOptions = Field(default=ReadOptions(), description="How to read uploaded camera files.")
    oidc: Oidc | None = Field(default=None, description="Logging in through an OpenID provider.")

    @model_validator(mode="after")
    def _knows_its_address(self) -> Self:
        if self.oidc and not self.url:
            raise ValueError("oidc needs url, the address to which the provider sends a browser back")
        return self

    def ehr_among(self, destinations: Mapping[str, Destination]) -> tuple[FhirDestination, str] | None:
        """The EHR in which to find patients, and its system of patient IDs."""
        for name, destination in destinations.items():
            fits = isinstance(destination, FhirDestination) and self.ehr in (None, name) and destination
            if fits and (system := fits.system_for(self.issuer_of_patient_id)):
                return fits, system
        if self.ehr:
            raise ValueError(
                "console.ehr: name a fhir destination that has an identifier_system, "
                "or that lists console.issuer_of_patient_id in its issuers"
            )
        return None
