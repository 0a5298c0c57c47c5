"""STOW-RS in and out, and FHIR delivery, at the usual size and at ten times it.

The receivers are scripted and cost next to nothing, so the times are ours. No factor should be much above ten.
"""

import json
import tempfile
from statistics import median

import numpy as np

from benchmarks.site import arguments, images, print_table, seconds
from tests.support.scripted import ScriptedEhr
from tests.support.service import Service, as_file, fhir, thermogram
from thermo_pacs import pipeline
from thermo_pacs.dicom.read import read_thermogram
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.destinations import Kind
from thermo_pacs.service.destinations import transport_for
from thermo_pacs.service.destinations.parcel import Parcel


def main():
    options = arguments(__doc__, repeats=15)
    source = next(images(options, 1))
    frame, results = read_thermogram(source).pixels, pipeline.process(source)

    def instance(times=1):
        return as_file(thermogram(celsius=np.tile(frame, (5, 2) if times > 1 else 1)))

    def transaction(times):
        bundle = json.loads(results.files()["fhir.json"])
        return json.dumps(bundle | {"entry": times * bundle["entry"]}).encode()

    def parcel(kind, content):
        return Parcel(kind, "", 0, {kind: content}, results.exam.model_dump_json().encode())

    with (
        tempfile.TemporaryDirectory() as folder,
        Service(folder, role="listener", http={}) as service,
        ScriptedEhr() as receiver,
    ):
        receiver.script = lambda call: (200, {}) if call.path == "/studies" else None
        destinations = {"ehr": fhir(receiver), "archive": {"type": "dicomweb", "url": receiver.url}}
        ehr, archive = (transport_for(Config(data_dir=folder, destinations=destinations), to) for to in destinations)

        def stow(contents):
            assert service.stow(*contents).status_code == 200

        cases = {
            "STOW-RS in, by pixels": (stow, lambda times: [instance(times)]),
            "STOW-RS in, by instances in a request": (stow, lambda times: [instance() for _ in range(times)]),
            "STOW-RS out, by pixels": (archive.send, lambda times: parcel(Kind.SOURCE, instance(times))),
            "FHIR delivery, by resources and PDFs": (ehr.send, lambda times: parcel(Kind.FHIR, transaction(times))),
        }
        rows = []
        for name, (work, given) in cases.items():
            usual, large = (median(seconds(work, given(times)) for _ in range(options.repeats)) for times in (1, 10))
            rows.append((name, f"{1000 * usual:.1f}", f"{1000 * large:.1f}", f"{large / usual:.1f}"))
    print_table(("Interface", "Usual, ms", "Ten times, ms", "Factor"), rows)


if __name__ == "__main__":
    main()
