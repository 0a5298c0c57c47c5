"""Starts `thermo-pacs serve` beside the small peers, and sends images through it."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from pydicom import Dataset
from pydicom.misc import is_dicom

from thermo_pacs.cameras.files import read_camera_file
from thermo_pacs.dicom import association
from thermo_pacs.dicom.read import read_exam, read_file
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.service.config import load
from thermo_pacs.service.demo.peers import LOOPBACK, SmallEhr, SmallPacs
from thermo_pacs.service.store import reports
from thermo_pacs.service.store.database import Store
from thermo_pacs.service.store.tables import Status

COMMAND = (sys.executable, "-P", "-c", "from thermo_pacs.cli.main import main; main()")
PATIENT = Patient(id="DEMO-1", family_name="Phantom", given_name="Demo", birth_date=date(1960, 1, 1))
_CAMERA = "DEMO_CAMERA"
_TIMEOUT_S = 180
_CONFIG = """
data_dir = "var"
listener.port = {port}
worker.processes = 1
routes = [{{ calling_ae = "{camera}", thermal_camera = true }}, {{}}]

[destinations]
pacs = {{ type = "dicom", ae_title = "{pacs.ae_title}", host = "{host}", port = {pacs.port} }}
ehr = {{ type = "fhir", url = "{ehr.url}", identifier_system = "{ehr.identifier_system}" }}
"""
_CONSOLE = """
[http]
port = {http_port}

[console]
worklist = {{ ae_title = "{pacs.ae_title}", host = "{host}", port = {pacs.port} }}
"""


def image(file: Path | None) -> Dataset:
    """A DICOM file as it is; a camera file, or else the phantom, for the demo's patient."""
    if file is None:
        scene = phantom(hot_spot=Side.LEFT, forehead=True)
        return wrap(Thermogram(scene.celsius, Calibration.MEASURED, taken=datetime.now().astimezone()), PATIENT)
    return read_file(file) if file.is_file() and is_dicom(file) else wrap(read_camera_file(file), PATIENT)


@dataclass(frozen=True)
class Clinic:
    pacs: SmallPacs
    ehr: SmallEhr
    store: Store
    wait: Callable[[Callable[[], bool]], None]
    service: subprocess.Popen[bytes]

    def send(self, dataset: Dataset, known_to_ehr: bool = True) -> reports.Report:
        """Returns the image's job once nothing more will happen to it."""
        if known_to_ehr:
            self.ehr.register(read_exam(dataset).patient)
        listener = self.store.config.listener
        association.store([dataset], ae_title=listener.ae_title, host=LOOPBACK, port=listener.port, calling_ae=_CAMERA)
        job_id = reports.find_job(self.store, dataset.SOPInstanceUID)
        self.wait(lambda: reports.show_job(self.store, job_id)["status"] not in (Status.QUEUED, Status.SENDING))
        return reports.show_job(self.store, job_id)


@contextmanager
def clinic(console: bool = False) -> Iterator[Clinic]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="thermo-pacs-")))
        pacs, ehr = stack.enter_context(closing(SmallPacs())), stack.enter_context(closing(SmallEhr()))
        config, log = folder / "demo.toml", folder / "service.log"
        with socket.create_server((LOOPBACK, 0)) as probe, socket.create_server((LOOPBACK, 0)) as http_probe:
            ports = {"port": probe.getsockname()[1], "http_port": http_probe.getsockname()[1]}
        template = _CONFIG + _CONSOLE * console
        config.write_text(template.format(**ports, camera=_CAMERA, host=LOOPBACK, pacs=pacs, ehr=ehr))
        with log.open("w") as output:
            service = stack.enter_context(subprocess.Popen([*COMMAND, "serve", "--config", config], stderr=output))
        stack.callback(service.terminate)

        def wait(condition: Callable[[], bool]) -> None:
            deadline = time.monotonic() + _TIMEOUT_S
            while not condition():
                if service.poll() is not None or time.monotonic() > deadline:
                    raise ThermoPacsError(f"The service did not finish. Its log ends:\n{log.read_text()[-2000:]}")
                time.sleep(0.02)

        wait(lambda: '"event": "ready"' in log.read_text())
        store = Store.existing(load(config))
        stack.callback(store.engine.dispose)
        yield Clinic(pacs, ehr, store, wait, service)
