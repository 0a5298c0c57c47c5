"""Medplum's FHIR R4 server, and two validators.

with FhirServer() as ehr:
    reference = ehr.add_patient("P1", system="urn:oid:2.25.1", birth_date="1960-01-01")
    ...  # deliver to ehr.url
    ehr.search("Observation", subject=reference)
"""

import os
import subprocess
from pathlib import Path

import requests

from tests.support import needs

_GOOGLE = """
import sys
from google.fhir.r4 import json_format
from google.fhir.r4.proto.core.resources.bundle_and_contained_resource_pb2 import Bundle

for line in sys.stdin.buffer:
    try:
        json_format.json_fhir_string_to_proto(line.decode(), Bundle, validate=True)
    except Exception as error:
        print(ascii(error))
"""


class FhirServer:
    """It keeps its resources in memory, and comes back on the same port, empty, after `stop` and `start`."""

    def __init__(self, port=0):
        self.port, self._process = port, None
        self._http = requests.Session()
        self._http.trust_env = False

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [needs.program("node"), Path(__file__).with_suffix(".cjs"), str(self.port)]
        environment = os.environ | {"NODE_PATH": str(needs.peer("medplum/node_modules"))}
        self._process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.port = int(self._process.stdout.readline())
        return self

    def stop(self):
        if self._process:
            self._process.communicate()  # it ends with its input
            self._process = None

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def request(self, method, path="", **arguments):
        # Node drops an idle connection after a few seconds, and a request that is just reusing it with it.
        headers = {"Content-Type": "application/fhir+json", "Connection": "close"}
        response = self._http.request(method, f"{self.url}/{path}", headers=headers, timeout=120, **arguments)
        assert response.ok, response.text
        return response.json()

    def add_patient(self, patient_id, system, family="Phantom", birth_date=None):
        """Returns its reference."""
        patient = {
            "resourceType": "Patient",
            "identifier": [{"system": system, "value": patient_id}],
            "name": [{"family": family}],
        }
        created = self.request("POST", "Patient", json=patient | ({"birthDate": birth_date} if birth_date else {}))
        return f"Patient/{created['id']}"

    def transact(self, bundle):
        """This server answers 200 even if entries failed, so each is checked."""
        responses = [entry["response"] for entry in self.request("POST", data=bundle)["entry"]]
        assert all(response["status"].startswith("2") for response in responses), responses
        return responses

    def search(self, kind, **parameters):
        found = self.request("GET", kind, params={"_count": 1000, **parameters})
        return [entry["resource"] for entry in found.get("entry", [])]

    def faults(self, resource):
        """What Medplum's validator finds wrong with a resource, given as JSON."""
        issues = self.request("POST", "$validate", data=resource)["issue"]
        return [f"{issue.get('expression')}: {issue['details']['text']}" for issue in issues]


def google_faults(*bundles):
    """What Google's strict R4 parser finds wrong with bundles, each given as one line of JSON."""
    command = [needs.peer("google-fhir/bin") / "python", "-c", _GOOGLE]
    done = subprocess.run(command, input=b"\n".join(bundles), capture_output=True, check=True)
    return done.stdout.decode().splitlines()
