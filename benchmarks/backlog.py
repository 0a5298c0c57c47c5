"""How a backlog of queued jobs slows the acknowledgement and `thermo-pacs jobs`. No worker runs, so it stays."""

from statistics import median

from benchmarks.site import arguments, images, seconds, site
from tests.support.service import as_file, thermogram
from thermo_pacs.service import intake


def measure(service, options):
    def jobs():
        service.command("jobs").check_returncode()

    return {
        "acknowledgement": median(seconds(service.send, source) for source in images(options, options.samples)),
        "jobs": median(seconds(jobs) for _ in range(5)),
    }


def main():
    options = arguments(__doc__, jobs=10_000, samples=50)
    with site(options, role="listener") as stack:
        service = stack.service.start()
        empty = measure(service, options)
        service.store.upgrade()
        filler, origin = thermogram(shape=(60, 80)), intake.Origin("CAMERA", "THERMO_PACS", "127.0.0.1")
        for number in range(options.jobs):
            filler.SOPInstanceUID = f"2.25.{number + 1}"
            intake.accept(service.store, as_file(filler), origin)
        full = measure(service, options)
    print(f"{'median ms':18}{'empty':>8}{options.jobs:>8}{'factor':>8}")
    for what in empty:
        print(f"{what:18}{1000 * empty[what]:8.1f}{1000 * full[what]:8.1f}{full[what] / empty[what]:8.2f}")


if __name__ == "__main__":
    main()
