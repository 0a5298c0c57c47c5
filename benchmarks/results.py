"""CPU time of each step from an examination to its encoded results, on the phantom.

python -m benchmarks.results [--rows 480] [--repeats 30]
"""

import argparse
import resource
import statistics
import time
from collections import defaultdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=480, help="of a 4:3 frame; 1518 gives ten times the pixels")
    parser.add_argument("--repeats", type=int, default=30)
    arguments = parser.parse_args()
    times = defaultdict(list)

    def timed(step, work):
        start = time.process_time()
        made = work()
        times[step].append(1000 * (time.process_time() - start))
        return made

    timed("import the pipeline", lambda: __import__("thermo_pacs.pipeline"))
    for seed in range(arguments.repeats + 1):
        _build(_thermogram(seed, arguments.rows), timed)
    print(f"{'step':24}{'first, ms':>12}{'median, ms':>12}")
    for step, (first, *rest) in times.items():
        print(f"{step:24}{first:12.1f}" + (f"{statistics.median(rest):12.1f}" if rest else ""))
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB")


def _thermogram(seed, rows):
    from thermo_pacs.dicom.wrap import wrap
    from thermo_pacs.model.anatomy import Side
    from thermo_pacs.model.exam import Patient
    from thermo_pacs.model.thermogram import Calibration, Thermogram
    from thermo_pacs.phantom.clinic import phantom

    scene = phantom(seed, (rows, rows * 4 // 3), hot_spot=Side.LEFT, forehead=True)
    return wrap(Thermogram(scene.celsius, Calibration.MEASURED), Patient(id=f"PH-{seed}", family_name="Phantom"))


def _build(dataset, timed):
    from dataclasses import replace

    from thermo_pacs import pipeline
    from thermo_pacs.dicom import documents, seg, sr
    from thermo_pacs.dicom.filing import encode
    from thermo_pacs.ehr import fhir, hl7
    from thermo_pacs.render import report, summary

    results = timed("read and examine", lambda: pipeline.process(dataset))
    source, exam, findings = results.source, results.exam, results.findings
    assert findings.status == "analysed", findings.reason
    picture = timed("draw the picture", lambda: summary.summary(results.examination))
    png = timed("PNG", lambda: summary.png(picture))
    pdf = timed("PDF", lambda: report.report(exam, findings, picture))
    masks = timed("SEG, built", lambda: seg.segmentation(source))
    timed("SEG, encoded", lambda: encode(masks))
    timed("SR", lambda: encode(sr.report(source, masks)))
    timed("summary as DICOM", lambda: encode(documents.summary(source, picture)))
    timed("PDF as DICOM", lambda: encode(documents.encapsulated_pdf(source, pdf)))
    timed("FHIR", lambda: fhir.transaction(exam, findings, pdf))
    timed("all files, in one go", pipeline.Results(replace(source)).files)
    timed("HL7, when sent", lambda: hl7.message(exam, findings, png, pdf, control_id="1"))


if __name__ == "__main__":
    main()
