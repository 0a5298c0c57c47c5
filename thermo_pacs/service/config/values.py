"""What every section of the config shares: paths, secrets, AE titles and TLS."""

import ipaddress
import os
import ssl
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, model_validator

from thermo_pacs.model.findings import Frozen

T = TypeVar("T")


def beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"the file {path} does not exist")
    return path


def _ae_title(title: str) -> str:
    if not (0 < len(title.strip()) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title has 1 to 16 ASCII characters, and no backslash")
    return title.strip()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


LocalPath = Annotated[Path, AfterValidator(beside_config)]
File = Annotated[LocalPath, AfterValidator(_existing)]
AeTitle = Annotated[str, AfterValidator(_ae_title)]
Port = Annotated[int, Field(ge=1, le=65535)]
OneOrMore = Annotated[tuple[T, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(Frozen):
    """A secret `x` is never written in the config: `x_env` names its variable, or `x_file` its file."""

    @model_validator(mode="before")
    @classmethod
    def _fetch_secrets(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        given = dict(given)
        for key in cls.secrets():
            if key in given and not cls.may_be_written(key, given[key]):
                raise ValueError(f"keep secrets out of the config: replace {key} by {key}_env or {key}_file")
            if sum(name in given for name in (key, f"{key}_env", f"{key}_file")) > 1:
                raise ValueError(f"give only one of {key}, {key}_env and {key}_file")
            if variable := given.pop(f"{key}_env", None):
                given[key] = os.environ.get(str(variable), "").strip()
                if not given[key]:
                    raise ValueError(f"{key}_env: the environment variable {variable} is not set")
            if name := given.pop(f"{key}_file", None):
                given[key] = _existing(beside_config(Path(str(name)), info)).read_text().strip()
                if not given[key]:
                    raise ValueError(f"{key}_file: the file {name} is empty")
        return given

    @classmethod
    def secrets(cls) -> list[str]:
        return [
            key
            for key, field in cls.model_fields.items()
            if SecretStr in (field.annotation, *get_args(field.annotation))
        ]

    @classmethod
    def may_be_written(cls, key: str, value: object) -> bool:
        return False


class _Tls(Section):
    cert_file: File | None = Field(default=None, description="Our certificate, with its chain, in PEM.")
    key_file: File | None = Field(default=None, description="Its private key, unencrypted, in PEM.")
    ca_file: File | None = Field(
        default=None,
        description="The authorities of the other side's certificate. A listener then requires one of each client; "
        "a client trusts these in place of the system's.",
    )

    def _new_context(self) -> ssl.SSLContext:
        raise NotImplementedError

    def context(self) -> ssl.SSLContext:
        context = self._new_context()
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        if self.cert_file:
            context.load_cert_chain(self.cert_file, self.key_file, password="")  # never ask at a terminal
        return context

    @model_validator(mode="after")
    def _loads(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        try:
            self.context()
        except OSError as error:
            raise ValueError(f"the files are no PEM certificates with their unencrypted key ({error})") from None
        return self


class ServerTls(_Tls):
    """With `ca_file`, each client must show a certificate that it signed."""

    cert_file: File = Field(description="Our certificate, with its chain, in PEM.")

    def _new_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if self.ca_file:
            context.load_verify_locations(self.ca_file)
            context.verify_mode = ssl.CERT_REQUIRED
        return context


class ClientTls(_Tls):
    """The server's certificate and name are always verified: against `ca_file`, or else the system's authorities."""

    def _new_context(self) -> ssl.SSLContext:
        return ssl.create_default_context(cafile=self.ca_file)


OptionalClientTls = Annotated[
    ClientTls | None,
    BeforeValidator(lambda value: ({} if value else None) if isinstance(value, bool) else value),
    Field(description="`true` turns TLS on with the system's authorities, and a table names other files."),
]
