"""The `thermo-pacs` command."""

import sys

import typer

from thermo_pacs.cli.analyze import analyze
from thermo_pacs.cli.wrap import wrap
from thermo_pacs.model.errors import ThermoPacsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def overview() -> None:
    """Plantar thermography beside a PACS. Not a certified medical device."""


app.command()(analyze)
app.command()(wrap)


def main() -> None:
    try:
        app()
    except (ThermoPacsError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
