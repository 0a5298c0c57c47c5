"""The `thermo-pacs` command."""

import sys

import typer

from thermo_pacs.cli import accounts, jobs
from thermo_pacs.cli.analyze import analyze
from thermo_pacs.cli.cohort import cohort
from thermo_pacs.cli.demo import demo
from thermo_pacs.cli.evaluate import evaluate
from thermo_pacs.cli.serve import backup, check, serve
from thermo_pacs.cli.train import train
from thermo_pacs.cli.wrap import wrap
from thermo_pacs.model.errors import ThermoPacsError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def overview() -> None:
    """Plantar thermography beside a PACS. Not a certified medical device."""


app.command()(demo)
app.command()(serve)
app.command()(check)
app.add_typer(jobs.app, name="jobs")
app.add_typer(accounts.app, name="accounts")
app.command()(backup)
app.command()(analyze)
app.command()(wrap)
app.command()(train)
app.command()(evaluate)
app.command()(cohort)


def main() -> None:
    try:
        app()
    except (ThermoPacsError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
