"""The `accounts` command."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from thermo_pacs.cli.serve import ConfigFile, actor

if TYPE_CHECKING:
    from thermo_pacs.service.store.database import Store

app = typer.Typer(help="Manage who can log in to the console.", no_args_is_help=True)

_ROLE = "An admin also sees the queue and the audit trail, and can retry and withdraw."
Name = Annotated[str, typer.Argument(help="The name with which the user logs in.")]
RoleName = Literal["clinician", "admin"]
FromStdin = Annotated[bool, typer.Option("--password-stdin", help="Read the password from standard input.")]


def _store(path: Path) -> "Store":
    """Makes the database if need be, since the first account may come before the first start."""
    from thermo_pacs.service.config import load
    from thermo_pacs.service.store.database import Store

    config = load(path)
    if (store := Store(config)).version() is None:
        os.umask(0o077)
        config.data_dir.mkdir(parents=True, exist_ok=True)
        store.upgrade()
    store.engine.dispose()
    return Store.existing(config)


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))


@app.command("list")
def list_accounts(config: ConfigFile) -> None:
    """Each account, with its role."""
    from thermo_pacs.service.console import accounts

    for user in accounts.listed(_store(config)):
        print(f"{user.role:10} {user.name}")


@app.command()
def add(
    name: Name,
    config: ConfigFile,
    role: Annotated[RoleName, typer.Option(help=_ROLE)] = "clinician",
    from_stdin: FromStdin = False,
) -> None:
    """Make an account. Asks for its password."""
    from thermo_pacs.service.console import accounts

    accounts.add(_store(config), name, accounts.Role(role), _password(from_stdin), actor())
    print(f"Added {name} as {role}.")


@app.command()
def password(name: Name, config: ConfigFile, from_stdin: FromStdin = False) -> None:
    """Set a new password. This ends the account's logins, and unlocks it."""
    from thermo_pacs.service.console import accounts

    accounts.set_password(_store(config), name, _password(from_stdin), actor())
    print(f"Set the password of {name}.")


@app.command()
def role(name: Name, role: Annotated[RoleName, typer.Argument(help=_ROLE)], config: ConfigFile) -> None:
    """Change an account's role. This ends its logins."""
    from thermo_pacs.service.console import accounts

    accounts.set_role(_store(config), name, accounts.Role(role), actor())
    print(f"{name} is now {role}.")


@app.command()
def remove(name: Name, config: ConfigFile) -> None:
    """Remove an account, and end its logins."""
    from thermo_pacs.service.console import accounts

    accounts.remove(_store(config), name, actor())
    print(f"Removed {name}.")
