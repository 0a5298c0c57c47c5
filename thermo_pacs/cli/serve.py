"""The commands that run the service, and that check and back it up."""

import getpass
from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[
    Path, typer.Option("--config", "-c", envvar="THERMO_PACS_CONFIG", help="The service's TOML file.", metavar="FILE")
]


def actor() -> str:
    """For the audit trail."""
    return f"{getpass.getuser()} (command line)"


def serve(config: ConfigFile) -> None:
    """Run the service until SIGTERM or Ctrl-C."""
    from thermo_pacs.service import node
    from thermo_pacs.service.config import load

    node.serve(load(config))


def check(config: ConfigFile) -> None:
    """Validate the config and reach every destination. Exits with 1 if anything needs fixing."""
    from thermo_pacs.service import checks
    from thermo_pacs.service.config import load

    settings = load(config)
    print(f"ok    config: {config}")
    all_work = True
    for verdict in checks.check(settings):
        print(f"{'ok  ' if verdict.works else 'FAIL'}  {verdict.subject}: {verdict.message}")
        all_work &= verdict.works
    raise typer.Exit(0 if all_work else 1)


def backup(target: Annotated[Path, typer.Argument(help="A file that does not exist yet.")], config: ConfigFile) -> None:
    """Copy the SQLite database, which holds everything, even while the service runs."""
    from thermo_pacs.service.config import load
    from thermo_pacs.service.store.database import Store

    Store.existing(load(config)).backup(target)
    print(f"Wrote {target}")
