"""`thermo-pacs cohort`, which needs the `train` extra."""

import csv
from pathlib import Path
from typing import Annotated

import typer

from thermo_pacs.cli.reading import tell
from thermo_pacs.cli.studying import require_extra


def cohort(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS_DIR", exists=True, file_okay=False, help="What `analyze` wrote.")
    ],
    groups: Annotated[Path, typer.Option(metavar="FILE", help="A CSV of stem, group and perhaps subject.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", file_okay=False, help="Gets the report.")],
) -> None:
    """Compare groups of analysed thermograms, raw and forehead-corrected."""
    require_extra("scipy", "matplotlib")
    from thermo_pacs.batch.summary import cell
    from thermo_pacs.training import cohort as study

    subjects = study.read_cohort(results, groups)
    compared, spreads = study.comparisons(subjects), study.variances(subjects)
    output.mkdir(parents=True, exist_ok=True)
    for stale in output.glob("box-plots-*.png"):
        stale.unlink()
    for name, rows, columns in (("comparisons", compared, compared[0]), ("variances", spreads, study.VARIANCE_COLUMNS)):
        with (output / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            writer.writerows(
                [cell(value) if isinstance(value, str) else value for value in row.values()] for row in rows
            )
    for note in subjects.notes:
        tell(note)
    print(f"{len(compared)} comparisons. See {study.write_report(subjects, compared, spreads, output)}")
