"""The `thermo-pacs` command."""

import typer

app = typer.Typer(
    help="Plantar thermography beside a PACS.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
