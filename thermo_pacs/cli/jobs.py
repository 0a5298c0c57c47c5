"""The `jobs` command. Its options may come before or after the subcommand."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from thermo_pacs.cli.serve import actor
from thermo_pacs.model.errors import ThermoPacsError

if TYPE_CHECKING:
    from thermo_pacs.service.store.database import Store

app = typer.Typer(help="List, show, retry, re-run and withdraw the service's jobs.")

ConfigFile = Annotated[Path | None, typer.Option("--config", "-c", help="The service's TOML file.", metavar="FILE")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
Limit = Annotated[int | None, typer.Option(min=0, help="How many of the newest to print: 100 by default, 0 for all.")]
Status = Annotated[
    Literal["queued", "sending", "done", "skipped", "held", "failed", "withdrawn"] | None,
    typer.Option(help="Only jobs with this status."),
]
Job = Annotated[str, typer.Argument(help="A job's number, or its SOP Instance UID.")]
Jobs = Annotated[list[str] | None, typer.Argument(help="Job numbers, or SOP Instance UIDs.")]


def _option(context: typer.Context, name: str) -> Any:
    given = (each.params.get(name) for each in (context, context.parent) if each)
    return next((value for value in given if value is not None and value is not False), None)


def _store(context: typer.Context) -> "Store":
    from thermo_pacs.service.config import load
    from thermo_pacs.service.store.database import Store

    if not (config := _option(context, "config") or os.environ.get("THERMO_PACS_CONFIG")):
        raise ThermoPacsError("Name the service's config with --config FILE.")
    return Store.existing(load(Path(config)))


def _limit(context: typer.Context) -> int | None:
    limit = _option(context, "limit")
    return 100 if limit is None else limit or None


def _print_table(rows: Sequence[dict[str, Any]], columns: Iterable[str]) -> None:
    """Plain columns that are never cut short. What peers wrote loses its control characters."""
    lines = [[column.upper() for column in columns]]
    for row in rows:
        cells = ("" if row[column] is None else str(row[column]) for column in columns)
        lines.append(["".join(filter(str.isprintable, cell)) for cell in cells])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _summary(job: dict[str, Any]) -> dict[str, Any]:
    progress = dict.fromkeys(f"{row['destination']}:{row['status']}" for row in job["deliveries"])
    problems = (f"{row['destination']}: {row['reason']}" for row in job["deliveries"] if row["reason"])
    return job | {
        "received": job["received"][:19] + "Z",
        "deliveries": " ".join(progress),
        "reason": job["reason"] or (next(problems, None) if job["status"] != "done" else None),
    }


def _print_jobs(context: typer.Context, jobs: Sequence[dict[str, Any]]) -> None:
    if _option(context, "as_json"):
        print(json.dumps(jobs, indent=2))
    else:
        columns = ("id", "received", "calling_ae", "status", "stage", "deliveries", "reason")
        _print_table([_summary(job) for job in jobs], columns)


@app.callback(invoke_without_command=True)
def jobs(
    context: typer.Context,
    config: ConfigFile = None,
    as_json: AsJson = False,
    status: Status = None,
    limit: Limit = None,
) -> None:
    if context.invoked_subcommand is None:
        list_jobs(context)


@app.command("list")
def list_jobs(
    context: typer.Context,
    config: ConfigFile = None,
    as_json: AsJson = False,
    status: Status = None,
    limit: Limit = None,
) -> None:
    """The newest jobs. This is the default."""
    from thermo_pacs.service.store import reports

    _print_jobs(context, reports.list_jobs(_store(context), _option(context, "status"), _limit(context)))


@app.command()
def show(context: typer.Context, job: Job, config: ConfigFile = None, as_json: AsJson = False) -> None:
    """One job, with its deliveries and its audit trail."""
    from thermo_pacs.service.store import reports

    store = _store(context)
    report = reports.show_job(store, reports.find_job(store, job))
    if _option(context, "as_json"):
        print(json.dumps(report, indent=2))
        return
    deliveries, trail = report.pop("deliveries"), report.pop("audit")
    _print_table([{"field": key, "value": value} for key, value in report.items()], ("field", "value"))
    print()
    _print_table(deliveries, ("destination", "kind", "revision", "status", "attempts", "reason"))
    print()
    _print_table(trail, ("time", "actor", "action", "detail"))


@app.command()
def audit(context: typer.Context, config: ConfigFile = None, as_json: AsJson = False, limit: Limit = None) -> None:
    """What came from whom, what went where, and who did what."""
    from thermo_pacs.service.store import reports

    trail = reports.audit_trail(_store(context), limit=_limit(context))
    if _option(context, "as_json"):
        print(json.dumps(trail, indent=2))
    else:
        _print_table(trail, ("time", "actor", "action", "job_id", "detail"))


def _act(context: typer.Context, references: list[str] | None, action: Callable[["Store", int, str], None]) -> None:
    from thermo_pacs.service.store import reports
    from thermo_pacs.service.store.jobs import JobError

    store, status = _store(context), _option(context, "status")
    if bool(references) == bool(status):
        raise ThermoPacsError("Name the jobs, or choose them with --status.")
    chosen = [reports.find_job(store, reference) for reference in references or ()]
    changed, failures = [], []
    for job_id in chosen or [job["id"] for job in reversed(reports.list_jobs(store, status, limit=None))]:
        try:
            action(store, job_id, actor())
            changed.append(reports.show_job(store, job_id))
        except JobError as error:
            failures.append(str(error))
    if changed or not failures:
        _print_jobs(context, changed)
    if failures:
        raise JobError("\n".join(failures))


@app.command()
def retry(
    context: typer.Context, jobs: Jobs = None, config: ConfigFile = None, as_json: AsJson = False, status: Status = None
) -> None:
    """Try again now whatever is failed, held or waiting."""
    from thermo_pacs.service import actions

    _act(context, jobs, actions.retry)


@app.command()
def rerun(
    context: typer.Context, jobs: Jobs = None, config: ConfigFile = None, as_json: AsJson = False, status: Status = None
) -> None:
    """Analyse again with today's routes and bundles. The new results supersede the old."""
    from thermo_pacs.service import actions

    _act(context, jobs, actions.rerun)


@app.command()
def withdraw(
    context: typer.Context,
    job: Job,
    config: ConfigFile = None,
    as_json: AsJson = False,
    reason: Annotated[str, typer.Option(help="Why, for the audit trail.")] = "",
) -> None:
    """Take back a picture that was filed under the wrong patient, and all its results."""
    from thermo_pacs.service import actions

    _act(context, [job], lambda store, job_id, actor: actions.withdraw(store, job_id, actor, reason))
