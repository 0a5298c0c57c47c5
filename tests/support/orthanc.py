"""A real, throw-away Orthanc that only loopback can reach.

with Orthanc(tmp_path, dicomweb=True) as pacs:
    store([dataset], ae_title=pacs.ae_title, host="127.0.0.1", port=pacs.dicom_port)
    pacs.datasets(dataset.StudyInstanceUID)
"""

import io
import json
import subprocess
from pathlib import Path

import pydicom
import pytest
import requests

from tests.support import needs
from tests.support.confined import Confined
from tests.support.processes import free_port, wait_for

PLUGINS = Path("/usr/share/orthanc/plugins")


class Orthanc:
    """`settings` go into Orthanc's config. It can call only those loopback ports that `reaches` lists."""

    def __init__(self, folder, *, dicomweb=False, plugins=(), settings=None, reaches=(), ae_title="PACS"):
        self.ae_title, self.dicom_port, self.http_port = ae_title, free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.dicomweb_url = f"{self.url}/dicom-web"
        self.folder = Path(folder, f"orthanc-{self.http_port}")
        self.folder.mkdir(parents=True)
        self._reaches, self._running = reaches, None
        self._http = requests.Session()
        self._http.trust_env = False
        libraries = [PLUGINS / name for name in (*plugins, *["libOrthancDicomWeb.so"] * dicomweb)]
        for library in libraries:
            if not library.exists():
                pytest.skip(f"The Orthanc plugin {library.name} is not installed")
        config = {
            "StorageDirectory": str(self.folder / "db"),
            "IndexDirectory": str(self.folder / "db"),
            "DicomAet": ae_title,
            "DicomPort": self.dicom_port,
            "HttpPort": self.http_port,
            "AuthenticationEnabled": False,
            "RemoteAccessAllowed": False,
            "HttpCompressionEnabled": False,
            "HttpThreadsCount": 20,
            "DefaultEncoding": "Utf8",
            "Plugins": [str(library) for library in libraries],
            "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
        }
        (self.folder / "orthanc.json").write_text(json.dumps(config | (settings or {})))

    def start(self):
        unshare, log_path = needs.program("unshare"), self.folder / "orthanc.log"
        if subprocess.run([unshare, "--map-root-user", "--net", "true"], capture_output=True).returncode:
            pytest.skip("Orthanc listens on every interface, and no network namespace can be made to confine it")
        command = [needs.program("Orthanc"), str(self.folder / "orthanc.json")]
        with log_path.open("w") as log:
            self._running = Confined(unshare, command, [self.dicom_port, self.http_port], self._reaches, log)
        process = self._running.process
        wait_for(lambda: "Orthanc has started" in log_path.read_text() or process.poll() is not None, "Orthanc")
        assert process.poll() is None, log_path.read_text()
        return self

    def stop(self):
        if self._running:
            self._running.stop()
            self._running = None

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def request(self, method, path, **arguments):
        response = self._http.request(method, self.url + path, timeout=60, **arguments)
        response.raise_for_status()
        return response

    def instance_ids(self, study_uid=None):
        query = {"Level": "Instance", "Query": {"StudyInstanceUID": study_uid} if study_uid else {}}
        return self.request("POST", "/tools/find", json=query).json()

    def datasets(self, study_uid=None):
        files = (self.request("GET", f"/instances/{found}/file").content for found in self.instance_ids(study_uid))
        return [pydicom.dcmread(io.BytesIO(content)) for content in files]

    def upload(self, content):
        self.request("POST", "/instances", data=content)
