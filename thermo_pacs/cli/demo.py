"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    file: Annotated[Path | None, typer.Argument(help="A DICOM or camera file; by default, a simulated scene.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="Where the results go.")] = Path("thermo-pacs-demo"),
) -> None:
    """Send one thermogram through the real service, to a small built-in PACS and EHR. Needs no set-up."""
    import warnings
    from collections import Counter

    from thermo_pacs.dicom.read import read_bytes
    from thermo_pacs.model import wording
    from thermo_pacs.model.findings import Findings
    from thermo_pacs.service.config.destinations import FILES
    from thermo_pacs.service.demo.clinic import clinic, image
    from thermo_pacs.service.store import files

    warnings.simplefilter("ignore")
    dataset = image(file)
    print("Starting the service, a PACS and an EHR on loopback...", flush=True)
    with clinic() as running:
        print(f"Sending {file or 'a simulated thermogram'} by C-STORE...", flush=True)
        job = running.send(dataset)
        names = {name for kind in FILES.values() for name in kind}
        with running.store.reading() as db:
            results = files.get(db, job["id"], 0, names)
    if "findings.json" not in results:
        print(f"The job is {job['status']}. {job['reason']}")
        raise typer.Exit(1)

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
    raise typer.Exit(0 if findings.status == "analysed" else 1)
