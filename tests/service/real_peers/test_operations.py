"""`check`, `jobs`, health and metrics."""

import json
import subprocess

from tests.service.real_peers.support import charted
from tests.support import needs
from tests.support.processes import wait_for
from tests.support.service import thermogram


def test_echo_and_check_reach_everything(service):
    subprocess.run([needs.program("echoscu"), "127.0.0.1", str(service.port)], check=True)
    done = service.command("check")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PACS accepts source, seg, sr, summary, pdf\n" in done.stdout
    assert done.stdout.count("ok    destinations.") == 5


def test_jobs_lists_shows_and_reruns(service, ehr, patient):
    job = service.process(source := thermogram(patient))
    (listed,) = json.loads(service.command("jobs", "--json", "--limit", 1).stdout)
    assert listed == {key: value for key, value in job.items() if key != "audit"}
    assert "pacs:sent ehr:sent" in service.command("jobs", "list", "--status", "done").stdout.splitlines()[1]
    shown = service.command("jobs", "show", job["id"]).stdout
    assert "CAMERA at 127.0.0.1" in shown
    assert "seg, sr, summary, pdf of revision 0 to pacs" in shown
    assert service.command("jobs", "rerun", job["id"]).returncode == 0
    assert service.settled(source, revision=1)["status"] == "done"
    assert len(charted(ehr, patient, "DiagnosticReport")) == 1
    assert service.command("jobs", "show", 99999).stderr == "Error: There is no job 99999.\n"


def test_health_and_metrics(service, patient):
    service.process(thermogram(patient))
    assert [service.http.get(service.url + path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    sent = 'thermo_pacs_delivery_attempts_total{destination="pacs",kind="seg",outcome="sent"}'
    wait_for(lambda: sent in service.http.get(f"{service.url}/metrics").text)
    assert 'thermo_pacs_destination_up{destination="ehr"} 1.0' in service.http.get(f"{service.url}/metrics").text
