"""The `thermo-pacs` command."""

import sys

import typer

from thermo_pacs.model.errors import ThermoPacsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def overview() -> None:
    """Plantar thermography beside a PACS. Not a certified medical device."""


def main() -> None:
    try:
        app()
    except (ThermoPacsError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
