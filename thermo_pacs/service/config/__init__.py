"""The service's TOML file."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, SecretStr, ValidationError, model_validator
from pydantic_core import ErrorDetails

from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.model.findings import Limits
from thermo_pacs.service.config.console import Console
from thermo_pacs.service.config.destinations import Destination
from thermo_pacs.service.config.listeners import Http, Listener
from thermo_pacs.service.config.routes import Bundles, Route
from thermo_pacs.service.config.values import LocalPath, Section


class ConfigError(ThermoPacsError):
    """A config that cannot be read, or that would be unsafe."""


class Worker(Section):
    processes: int = Field(default=2, ge=1, le=64, description="How many images a node analyses at once.")
    timeout_s: PositiveFloat = Field(default=30, description="How long one analysis may take.")
    takeover_s: float = Field(
        default=30, ge=1, description="How long a node is silent before others take over its work."
    )


class Retention(Section):
    days: NonNegativeFloat = Field(
        default=90, description="How long to keep images that an archive holds too, and visible photos."
    )
    skipped_days: NonNegativeFloat | None = Field(
        default=None,
        description="How long to keep other skipped images that no archive holds; by default for ever. "
        "If it is below `days`, it shortens the life of photos too.",
    )


class Config(Section):
    data_dir: LocalPath = Field(
        description="The folder for the SQLite database, on a local disk. It is made if need be."
    )
    database_url: SecretStr | None = Field(
        default=None,
        description="`postgresql://user@host:port/name`, in place of SQLite. It is a secret if it holds a password.",
    )
    role: Literal["all", "listener", "worker"] = Field(
        default="all", description="A listener takes images in. A worker analyses, delivers and purges."
    )
    timezone: ZoneInfo | None = Field(
        default=None, description="Such as `Europe/Lisbon`, for images that state no offset; by default this machine's."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="The least severe events that are logged."
    )
    bundles: Bundles | None = Field(
        default=None, description="Shipped names or folders, with exactly one segmenter; by default all shipped."
    )
    thresholds: Limits = Field(default=Limits(), description="The left-right differences that raise the flag.")
    listener: Listener = Field(default=Listener(), description="The DICOM port.")
    http: Http | None = Field(
        default=None, description="Opens the port for STOW-RS, monitoring and the console. It may be empty."
    )
    console: Console | None = Field(
        default=None, description="Turns on the web pages, at `/console` of the HTTP port. It may be empty."
    )
    worker: Worker = Field(default=Worker(), description="The analyses.")
    retention: Retention = Field(default=Retention(), description="When images are removed.")
    destinations: dict[Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")], Destination] = Field(
        default={}, description="Where results go, each under a name of your choice."
    )
    routes: tuple[Route, ...] = Field(default=(), description="Which images are analysed, how, and for whom.")

    @classmethod
    def may_be_written(cls, key: str, value: object) -> bool:
        return not urlsplit(str(value)).password and "password=" not in str(value)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.database_url and not re.match(r"postgres(ql)?(\+psycopg)?://", self.database_url.get_secret_value()):
            raise ValueError("database_url must start with postgresql://; leave it out to use SQLite")
        for number, route in enumerate(self.routes, 1):
            if unknown := set(route.destinations or ()) - self.destinations.keys():
                raise ValueError(f"routes.{number}.destinations: there is no destination {', '.join(sorted(unknown))}")
            earlier = self.routes[: number - 1]
            if route.mirrored and any(not other.mirrored and other.covers(route) for other in earlier):
                raise ValueError(f"routes.{number}: an earlier route takes all its images, unmirrored; move it up")
        if self.console:
            if not self.http:
                raise ValueError("console: it is served over HTTP, so add an [http] section, which may be empty")
            self.console.ehr_among(self.destinations)
        return self

    @property
    def serves_console(self) -> bool:
        return self.console is not None and self.role != "worker"

    def destinations_of(self, route: Route) -> dict[str, Destination]:
        chosen = self.destinations if route.destinations is None else route.destinations
        return {name: self.destinations[name] for name in chosen}


def load(path: Path) -> Config:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Config.model_validate(given, context={"folder": path.resolve().parent})
    except OSError as error:
        raise ConfigError(f"Cannot read {error.filename}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        problems = (_explain(problem, given) for problem in error.errors())
        raise ConfigError("\n  ".join([f"{path} is not a valid config:", *problems])) from None


def _explain(problem: ErrorDetails, given: dict[str, Any]) -> str:
    keys = list(_written_keys(problem["loc"], given))
    message = problem["msg"].removeprefix("Value error, ")
    match problem["type"]:
        case "extra_forbidden":
            close = difflib.get_close_matches(keys[-1], set(known_keys(Config)) - {keys[-1]}, 1)
            message = f"unknown key; did you mean {close[0]}?" if close else "unknown key"
        case "missing":
            secret = f"{keys[-1]}_env" in set(known_keys(Config))
            message = f"missing; set {keys[-1]}_env or {keys[-1]}_file" if secret else "missing"
        case "union_tag_not_found":
            keys, message = [*keys, "type"], "missing"
        case "union_tag_invalid":
            keys, message = [*keys, "type"], f"must be one of {problem['ctx']['expected_tags']}"
        case "ip_any_network":
            message = "give an IP address or a network, such as 192.0.2.10 or 192.0.2.0/24"
        case "tuple_type" if keys == ["routes"]:
            message = "write each route as [[routes]]"
    return f"{'.'.join(keys)}: {message}" if keys else message


def _written_keys(location: tuple[int | str, ...], table: Any) -> Iterator[str]:
    """The place as the file spells it: pydantic adds a table's `type`, and counts from 0."""
    tag = None
    for key in location:
        if key != tag:
            yield str(key + 1) if isinstance(key, int) else key
            table = table[int(key)] if isinstance(table, list) else table.get(key) if isinstance(table, dict) else None
        tag = table.get("type") if key != tag and isinstance(table, dict) else None


def known_keys(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        secrets = annotation.secrets() if issubclass(annotation, Section) else []
        yield from (f"{key}_{source}" for key in secrets for source in ("env", "file"))
        for key, field in annotation.model_fields.items():
            yield key
            yield from known_keys(field.annotation)
    for part in get_args(annotation):
        yield from known_keys(part)
