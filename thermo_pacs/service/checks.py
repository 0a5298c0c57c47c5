"""Whether a config would work: its bundles, its database and each destination. Nothing is stored anywhere."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.destinations import SocketDestination
from thermo_pacs.service.config.values import is_loopback
from thermo_pacs.service.destinations import transport_for
from thermo_pacs.service.isolated import Settings
from thermo_pacs.service.store.database import Store


@dataclass(frozen=True)
class Verdict:
    subject: str
    works: bool
    message: str


def check(config: Config) -> Iterator[Verdict]:
    checks: dict[str, Callable[[], str]] = {
        "database": partial(_database, config),
        "bundles": partial(_bundles, config),
    }
    checks |= {f"destinations.{name}": partial(_destination, config, name) for name in config.destinations}
    with ThreadPoolExecutor(len(checks)) as threads:
        yield from threads.map(_verdict, checks, checks.values())
    if not config.destinations:
        yield Verdict("destinations", False, "There are none, so no result would go anywhere")


def _verdict(subject: str, attempt: Callable[[], str]) -> Verdict:
    try:
        return Verdict(subject, True, attempt())
    except ThermoPacsError as error:
        return Verdict(subject, False, str(error))
    except Exception as error:  # a server that is something else than the config says can answer anything
        return Verdict(subject, False, f"Unexpected answer ({type(error).__name__}: {error})")


def _database(config: Config) -> str:
    nearest = next(path for path in (config.data_dir, *config.data_dir.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ThermoPacsError(f"This user cannot write to the folder {nearest}; check data_dir")
    store = Store(config)
    version = store.version()
    return f"{store.file or 'PostgreSQL'}, {f'format {version}' if version else 'to be set up at the first start'}"


def _destination(config: Config, name: str) -> str:
    destination, works = config.destinations[name], transport_for(config, name).check()
    plain = isinstance(destination, SocketDestination) and not (destination.tls or is_loopback(destination.host))
    return f"{works}; the link is unencrypted, so set tls unless you trust the network" if plain else works


def _bundles(config: Config) -> str:
    bundles = (bundle for settings in Settings.of_every_route(config) for bundle in settings.options().bundles)
    return ", ".join(dict.fromkeys(f"{bundle.name} {bundle.version}" for bundle in bundles))
