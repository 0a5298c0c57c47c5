"""`thermo-pacs wrap`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from thermo_pacs.cli import reading
from thermo_pacs.cli.sharing import with_options
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError


def _about(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Patient and order", show_default=False, **more)


def _network(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Network", show_default=False)


_TIMES = [f"%Y-%m-%d{gap}%H:%M{seconds}{zone}" for gap in "T " for seconds in ("", ":%S") for zone in ("", "%z")]


@with_options(reading.options)
def wrap(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Camera files of one visit, or their folder.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The DICOM file; for several, a folder.")
    ] = None,
    patient_id: Annotated[str, _about("The patient's ID.")] = "",
    patient_name: Annotated[str, _about("As 'Family^Given' or 'Family, Given'.")] = "",
    birth_date: Annotated[
        datetime | None, _about("The date of birth.", formats=["%Y-%m-%d", "%Y%m%d"], metavar="YYYY-MM-DD")
    ] = None,
    sex: Annotated[str, _about("M, F or O.")] = "",
    issuer: Annotated[str, _about("Who issued the patient's ID.")] = "",
    accession: Annotated[str, _about("The order's accession number.", "--accession", "--accession-number")] = "",
    study_uid: Annotated[str, _about("An existing study to join.")] = "",
    taken: Annotated[
        datetime | None, _about("The time of capture.", formats=_TIMES, metavar="2026-12-01T12:00")
    ] = None,
    side: Annotated[Side | None, _about("Which foot, if the picture shows one alone.")] = None,
    one_visit: Annotated[bool, _about("The files are one visit, whatever their times.", "--one-visit")] = False,
    photo: Annotated[bool, typer.Option("--photo", help="Also wrap FLIR's visible photo; it may show a face.")] = False,
    worklist: Annotated[str | None, _network("Take the patient and order from here.", "AE@HOST:PORT")] = None,
    send: Annotated[str | None, _network("Store the result here.", "AE@HOST:PORT")] = None,
    calling_ae: Annotated[str, _network("Our AE title; THERMO_WRAP by default.", "AE")] = "THERMO_WRAP",
    tls_ca: Annotated[Path | None, _network("Use TLS, and trust this authority.", "PEM")] = None,
    tls_cert: Annotated[Path | None, _network("Use TLS with this client certificate.", "PEM")] = None,
    tls_key: Annotated[Path | None, _network("Its key, if in a file of its own.", "PEM")] = None,
) -> None:
    """Make DICOM thermograms of camera files."""
    with reading.importing():
        from thermo_pacs.cli import wrapping
        from thermo_pacs.dicom import visit
        from thermo_pacs.dicom.wrap import Order

    reading.quieten_libraries()
    if not output and not send:
        raise InputError("Say where the thermogram goes, with -o or --send.")
    tls = wrapping.tls_context(tls_ca, tls_cert, tls_key)
    orders, archive = (wrapping.peer(address, calling_ae, tls) for address in (worklist, send))
    patient, order = wrapping.identify(
        wrapping.typed_patient(patient_id, issuer, patient_name, birth_date, sex),
        Order(accession_number=accession.strip(), study_uid=study_uid),
        orders,
    )
    shots, complete = wrapping.read_shots(files, reading.read_options(context), side)
    if not one_visit:
        visit.check_one_visit(shots)
    shots = visit.dated(shots, taken)
    wrapping.tell_notes(shots)
    datasets = dict(visit.wrap_visit(shots, patient, order))
    photos = wrapping.photos(datasets) if photo else {}
    if output:
        as_folder = len(files) > 1 or files[0].is_dir() or output.is_dir()
        wrapping.write(datasets, output, as_folder)
        wrapping.write(photos, output if as_folder else output.with_stem(f"{output.stem}-photo"), as_folder)
    if archive:  # photos first, so that each is there when its thermogram is analysed
        wrapping.send([*photos.values(), *datasets.values()], archive)
    raise typer.Exit(0 if complete else 1)
