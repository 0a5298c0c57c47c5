"""A Modality Worklist."""

import subprocess
from contextlib import contextmanager
from datetime import date

from tests.support import needs
from tests.support.camera_files import item
from tests.support.confined import Confined
from tests.support.processes import free_port, wait_for


@contextmanager
def worklist(folder, orders, **attributes):
    """DCMTK's server. An order is (accession number, patient ID, name, modality, day), and today's has no day."""
    (folder / "RIS").mkdir(parents=True)
    (folder / "RIS/lockfile").touch()
    studies = {order[0]: f"2.25.{number}" for number, order in enumerate(orders, 1)}
    for number, (accession, patient_id, name, modality, day) in enumerate(orders, 1):
        step = item(Modality=modality, ScheduledStationAETitle="CAMERA", ScheduledProcedureStepID=str(number))
        step.ScheduledProcedureStepStartDate, step.ScheduledProcedureStepStartTime = day or date.today(), "1200"
        step.ScheduledProcedureStepDescription = "Soles"
        entry = item(SpecificCharacterSet="ISO_IR 192", PatientName=name, PatientID=patient_id, PatientSex="F")
        entry.update(item(PatientBirthDate="19600101", AccessionNumber=accession, StudyInstanceUID=studies[accession]))
        entry.update(item(RequestedProcedureID="R1", RequestedProcedureDescription="<i>Feet</i>"))
        entry.update(item(ScheduledProcedureStepSequence=[step], **attributes))
        entry.save_as(folder / f"RIS/{number}.wl", implicit_vr=True, little_endian=True)
    port = free_port()
    command = [needs.program("wlmscpfs"), "-s", "-csk", "-dfp", str(folder), str(port)]
    echo = [needs.program("echoscu"), "-aec", "RIS", "127.0.0.1", str(port)]
    with (folder / "log").open("w") as log:
        server = Confined(needs.program("unshare"), command, [port], [], log)
    try:
        wait_for(lambda: subprocess.run(echo, capture_output=True).returncode == 0, "wlmscpfs")
        yield {"ae_title": "RIS", "host": "127.0.0.1", "port": port, "modalities": "TG"}
    finally:
        server.stop()
