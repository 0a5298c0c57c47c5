"""The `demo` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from thermo_pacs.service.demo.clinic import Clinic


def demo(
    file: Annotated[Path | None, typer.Argument(help="A DICOM or camera file; by default, a simulated scene.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the results go.")] = Path("thermo-pacs-demo"),
    keep: Annotated[bool, typer.Option("--keep", help="Then serve the console, with a few phantom patients.")] = False,
) -> None:
    """Send one thermogram through the real service, to a small built-in PACS and EHR. Needs no set-up."""
    import warnings

    from thermo_pacs.service.demo.clinic import clinic, image

    warnings.simplefilter("ignore")
    dataset = image(file)
    print("Starting the service, a PACS and an EHR on loopback...", flush=True)
    with clinic(console=keep) as running:
        print(f"Sending {file or 'a simulated thermogram'} by C-STORE...", flush=True)
        analysed = _report(running, running.send(dataset), output)
        if keep:
            _keep(running, output)
    raise typer.Exit(0 if analysed or keep else 1)


def _keep(running: "Clinic", output: Path) -> None:
    import signal
    from contextlib import suppress

    from thermo_pacs.model.errors import ThermoPacsError
    from thermo_pacs.service.demo import patients

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the service is stopped, and its data removed
    with suppress(KeyboardInterrupt):
        print("\nAdding phantom patients...", flush=True)
        patients.fill(running)
        print(f"Camera files to upload are in {patients.write_samples(output / 'to-upload').resolve()}.\n")
        for label, value in patients.login(running).items():
            print(f"  {label:10}{value}")
        print("\nPress Ctrl-C to stop. The demo's database is then removed.", flush=True)
        raise ThermoPacsError(f"The service ended, with exit status {running.service.wait()}.")


def _report(running: "Clinic", job: dict[str, Any], output: Path) -> bool:
    from collections import Counter

    from thermo_pacs.dicom.read import read_bytes
    from thermo_pacs.model import wording
    from thermo_pacs.model.findings import Findings
    from thermo_pacs.service.config.destinations import FILES
    from thermo_pacs.service.store import files

    names = {name for kind in FILES.values() for name in kind}
    with running.store.reading() as db:
        results = files.get(db, job["id"], 0, names)
    if "findings.json" not in results:
        print(f"The job is {job['status']}. {job['reason']}")
        return False

    print("\nThe PACS received:")
    for instance in map(read_bytes, running.pacs.instances.values()):
        print(f"  {instance.get('Modality', ''):4}{instance.get('SeriesDescription') or instance.SOPClassUID.name}")
    print("The EHR received:")
    for kind, count in Counter(resource["resourceType"] for resource in running.ehr.resources.values()).items():
        print(f"  {count} {kind}")
    for unsent in (delivery for delivery in job["deliveries"] if delivery["status"] != "sent"):
        print(f"Not sent: {unsent['kind']} to {unsent['destination']}. {unsent['reason']}.")

    findings = Findings.model_validate_json(results["findings.json"])
    print("", *filter(None, (wording.headline(findings), findings.advice, wording.PRELIMINARY)), sep="\n")
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in names - results.keys():
        (output / name).unlink(missing_ok=True)  # or an earlier run's mask would pass for this one's
    for name, content in results.items():
        (output / name).write_bytes(content)
    print(f"\nThe picture is {(output / 'summary.png').resolve()}, with the other results beside it.")
    return findings.status == "analysed"
