"""The timeline, IT's pages, and the console on two nodes."""

import re
import signal
import subprocess
from datetime import date
from types import SimpleNamespace

from tests.console.support import User, account, csv
from tests.support.certificates import Authority
from tests.support.postgres import Postgres
from tests.support.processes import wait_for
from tests.support.scripted import ScriptedEhr, kinds
from tests.support.service import BORN, Service, fhir, thermogram
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.service.demo.clinic import COMMAND


def plotted(page, title):
    label = re.search(rf'aria-label="{title}, left minus right\. ([^"]*)"', page.response.text)[1]
    return {day: float(value.replace("−", "-")) for day, value in re.findall(r"-(\d\d): (\S+) °C", label)}


def test_a_timeline_plots_this_patient_alone_with_one_point_a_day(site):
    patient = Patient(id=site.register("TREND"), family_name="Phantom", birth_date=BORN)
    sources = [
        thermogram(patient, 1),
        thermogram(patient, 8, Side.RIGHT),
        thermogram(patient, 15, AcquisitionTime="090000"),
        latest := thermogram(patient, 15, Side.LEFT),
        thermogram(patient, 20, IssuerOfPatientID="ELSEWHERE"),
        thermogram(patient.model_copy(update={"birth_date": date(1970, 1, 1)}), 21),
    ]
    site.service.send(*sources)
    jobs = [site.service.settled(source)["id"] for source in sources]
    page = site.nurse.get(f"/exams/{jobs[3]}")
    points = plotted(page, "First metatarsal head")
    assert list(points) == ["01", "08", "15"]
    assert abs(points["01"]) < 1 < 2.2 < min(-points["08"], points["15"])
    heights = re.findall(r'<circle class="over" cx="[\d.]+" cy="([\d.]+)"', page.response.text)
    assert float(heights[0]) > 68 > float(heights[1])  # a warmer left foot is above the middle
    for title in ("Hallux", "Third metatarsal head", "Fifth metatarsal head", "Midfoot", "Heel", "Whole sole"):
        assert max(map(abs, plotted(page, title).values())) < 1.35
    assert "New since 2026-03-08: left first metatarsal head" in page.text
    assert f"open?study={latest.StudyInstanceUID}&amp;patient=TREND" in page.response.text
    assert ("not the patient's latest" in page.text, "03-20" in page.text, "03-21" in page.text) == (False,) * 3
    assert "not the patient's latest exam" in site.nurse.get(f"/exams/{jobs[0]}").text
    assert site.nurse.get(f"/exams/{jobs[3]}/report.pdf").response.content.startswith(b"%PDF")


def test_odd_exams_have_a_page_too(site):
    undated = dict.fromkeys(("AcquisitionDate", "ContentDate", "SeriesDate", "StudyDate"), "")
    for source, words in (
        (thermogram(Patient(id=""), hot_spot=Side.LEFT, **undated), ("Unnamed patient", "Undated", "Over the limit")),
        (thermogram(sides=()), ("Not analysed", "To retake it")),
        (thermogram(sides=(Side.RIGHT,)), ("only the right sole",)),
    ):
        page = site.nurse.get(f"/exams/{site.service.process(source)['id']}")
        assert all(each in page.text for each in words), page.text
        assert ("viewer.example" in page.response.text) == bool(source.PatientID)
    for path in ("/exams/999999", "/exams/" + "9" * 30, "/exams/1/source.dcm", "/?after=x", "/upload/%00"):
        assert site.nurse.get(path).status == 404
    assert "No exam matches" in site.nurse.search("/", "\0%_'").text


def test_it_sees_why_a_delivery_is_held_or_failed_and_retries_or_withdraws_it(site):
    service, admin, source = site.service, site.admin, thermogram(PatientID="LATE")
    site.pacs.script = lambda kind, _: 0xA900 if kind == "pdf" else None
    job = service.process(source)
    site.pacs.script = lambda *_: None
    queue = admin.get("/queue")
    assert re.search(rf"Job {job['id']} .* Failed pacs: The archive answered 0xA900.* ehr: No patient has", queue.text)
    assert re.search(r"pacs\s*\w+ 0 pending 0 held 1 failed", queue.text)

    site.register("LATE")
    page = admin.submit(queue, f"/jobs/{job['id']}/retry")
    assert service.settled(source)["status"] == "done"
    assert "Nothing was withdrawn" in admin.submit(page, "/withdraw", reason="Wrong patient").text
    assert "Withdrawn: Wrong patient" in admin.submit(page, "/withdraw", reason="Wrong patient", checked="on").text
    done = service.settled(source)
    assert kinds(site.pacs.study(source))[-1] in ("withdrawal", "supersession")
    assert {each["action"] for each in done["audit"] if each["actor"] == "it at 127.0.0.1"} >= {"retried", "withdrawn"}
    assert site.nurse.get(f"/exams/{job['id']}").status == 404
    assert "No exam matches" in site.nurse.search("/", "LATE").text


def test_a_login_and_an_upload_move_between_nodes_on_postgresql_over_tls(tmp_path):
    authority = Authority(tmp_path)
    http = {"tls": authority.issue("console") | {"ca_file": None}}
    with Postgres() as database, ScriptedEhr() as ehr:
        shared = {"database_url": database.url(), "destinations": {"ehr": fhir(ehr)}, "http": http, "console": {}}
        with Service(tmp_path / "a", **shared) as whole, Service(tmp_path / "b", role="listener", **shared) as listener:
            for node in (whole, listener):
                node.url = node.url.replace("http:", "https:")
            user = User(whole, account(whole, "it", "admin"), authority)
            assert [cookie.secure for cookie in user.http.cookies] == [True]
            start = user.choose("ROAMING")
            preview = user.preview(user.get(start.url.replace(whole.url, listener.url)), csv(), barefoot="10")
            assert preview.url.startswith(listener.url)
            user.file(user.get(start.url))
            wait_for(lambda: ehr.transactions)
            user.root = f"{listener.url}/console"
            assert "Flagged" in user.search("/", "roam").text
            assert "barefoot for 10 minutes" in user.get("/exams/1").text
            pages = user.get("/queue"), user.get("/jobs/1"), user.search("/audit", "\0")
            assert [page.status for page in pages] == [200] * 3

            statuses = [User(node, authority=authority).log_in("it", "wrong").status for node in (whole, listener) * 3]
            assert statuses == [403] * 5 + [429]
            ehr.stop()
            assert "The EHR cannot be searched" in user.search("/upload", "ROAMING").text
            database.stop()
            assert "database cannot be used" in user.get("/").text


def test_the_kept_demo_says_how_to_log_in_and_leaves_nothing_behind(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with subprocess.Popen([*COMMAND, "demo", "--keep"], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            told = "".join(iter(lambda: "" if "Ctrl-C" in (line := demo.stdout.readline()) else line, ""))
            address, name, password = re.search(
                r"Console +(\S+)/console/\s+Name +(\S+)\s+Password +(\S+)", told
            ).groups()
            user = User(SimpleNamespace(url=address))
            exams = user.log_in(name, password).text
            assert all(word in exams for word in ("Persistent", "Resolved", "Not analysed", "Not compared"))
            assert list(temporary.glob("thermo-pacs-*"))
            sample = (tmp_path / "thermo-pacs-demo/to-upload/hot-spot.csv").read_bytes()
            assert "stored as job" in user.file(user.preview(user.choose("DEMO-3"), sample)).text
            assert "No patient has this ID" in user.get("/queue?show=held").text
        finally:
            demo.send_signal(signal.SIGTERM)
    assert (demo.returncode, list(temporary.glob("thermo-pacs-*"))) == (0, [])
