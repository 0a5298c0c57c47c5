"""The manual's configs, commands and programs. Its hosts are examples, so only what stays on loopback is run."""

import json
import os
import re
import shlex
import tomllib
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from tests.console.support import PASSWORD
from tests.docs.support import PAGES, command_lines, everywhere, samples, text
from tests.support.camera_files import flir_jpeg, table
from tests.support.certificates import Authority
from tests.support.needs import ROOT
from tests.support.orthanc import Orthanc
from tests.support.processes import wait_for
from tests.support.service import Service, as_file, thermogram
from thermo_pacs.bundles.metadata import Metadata
from thermo_pacs.cli.main import app
from thermo_pacs.dicom.association import store
from thermo_pacs.model import wording
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.service.config import load
from thermo_pacs.service.store import exams

CONFIGS, COMMANDS = everywhere(partial(samples, language="toml")), everywhere(command_lines)
# They run for ever or for long, and have tests of their own.
ONLY_PARSED = {"demo", "serve", "train", "evaluate", "cohort"}


@pytest.fixture(scope="module")
def warm_left():
    return phantom(shape=(120, 160), hot_spot=Side.LEFT).celsius


@pytest.fixture
def files(tmp_path, monkeypatch, warm_left):
    """The working folder, with what the samples name."""
    monkeypatch.chdir(tmp_path)
    for folder in ("scans", "exams", "results", "DATA", "models"):
        (tmp_path / folder).mkdir()
    for name in ("feet.dcm", "soles.dcm", "extra.dcm", "scans/1.dcm", "exams/1.dcm", "earlier.dcm"):
        day = 3 if name == "earlier.dcm" else 10
        thermogram(Patient(id="PHANTOM"), day, celsius=warm_left).save_as(name, enforce_file_format=True)
    for name in ("FLIR0001.jpg", "FLIR0042.jpg"):
        (tmp_path / name).write_bytes(flir_jpeg(warm_left))
    (tmp_path / "soles.csv").write_text(table(warm_left))
    (tmp_path / "models/neuropathy").symlink_to(ROOT / "monai_bundles/foot_pattern")
    return tmp_path


@pytest.mark.parametrize("sample", CONFIGS.values(), ids=CONFIGS)
def test_a_config_sample_loads(sample, tmp_path, monkeypatch):
    issued = Authority(tmp_path).issue("service")
    for key, name in re.findall(r'(\w+_file) = "([^"]+)"', sample):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(issued[key].read_text() if key in issued else PASSWORD)
    for name in re.findall(r'_env = "(\w+)"', sample):
        monkeypatch.setenv(name, "postgresql://thermo@db.example/thermo")
    (tmp_path / "config.toml").write_text(("" if "data_dir" in sample else 'data_dir = "var"\n') + sample)
    assert load(tmp_path / "config.toml").model_fields_set >= tomllib.loads(sample).keys() - {"database_url_env"}


def idle(command):
    command.callback = lambda **_: None
    for subcommand in getattr(command, "commands", {}).values():
        idle(subcommand)
    return command


def test_each_command_line_parses(files):
    parser = idle(get_command(app))
    for arguments in COMMANDS.values():
        assert not parser.main(arguments, standalone_mode=False), arguments
    in_prose = [line for page in PAGES for line in re.findall(r"`(?:time )?thermo-pacs ([a-z][^`]*)`", text(page))]
    for name, *rest in map(shlex.split, {*in_prose} - {"results"}):  # that one is a model name
        options = {option for parameter in parser.commands[name].params for option in parameter.opts}
        assert {word for word in rest if word.startswith("-")} <= options, name


def test_each_module_that_is_to_be_run_exists():
    modules = {name for page in PAGES for name in re.findall(r"python -m ((?:benchmarks|tests)[\w.]+)", text(page))}
    assert modules
    assert [name for name in modules if not find_spec(name)] == []


def test_the_python_samples_run_and_every_key_of_the_findings_is_described(files, capsys):
    names = {}
    for sample in everywhere(partial(samples, language="python")).values():
        exec(sample, names)
    assert "Persistent since 2026-03-03" in capsys.readouterr().out
    findings = names["now"].findings
    keys = set(re.findall(r'"(\w+)":', findings.model_dump_json()))
    keys -= {*findings.classifications, *findings.feet["left"].arch_profile}
    assert [key for key in keys if f"`{key}`" not in text("reference/findings.md")] == []
    assert [key for key in vars(names["options"]) if f"`{key}`" not in text("reference/python.md")] == []


def test_the_sample_of_a_bundles_metadata_is_enough():
    (sample,) = samples("research/bundles.md", "json")
    assert Metadata.model_validate_json(sample).thermo_pacs.kind == "classifier"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Orthanc and the service, set up from the manual's samples with other ports, and with its mirrored camera."""
    folder = tmp_path_factory.mktemp("orthanc")
    service = Service(folder / "service")
    (script := folder / "thermo.lua").write_text(*samples("it/pacs.md", "lua"))
    (theirs,) = samples("it/pacs.md", "json")
    theirs = json.loads(theirs.replace("11112", str(service.port)).replace("/etc/orthanc/thermo.lua", str(script)))
    with Orthanc(folder, settings=theirs, reaches=[service.port], ae_title="ORTHANC") as orthanc:
        ours = samples("it/pacs.md", "toml")[0].replace("4242", str(orthanc.dicom_port))
        service.configure(http={}, **tomllib.loads(ours), **tomllib.loads(samples("it/cameras.md", "toml")[-1]))
        with service:
            yield service, orthanc


def through_orthanc(site, source):
    service, orthanc = site
    store([source], ae_title="ORTHANC", host="127.0.0.1", port=orthanc.dicom_port, calling_ae="CAMERA")
    wait_for(lambda: source.SOPInstanceUID in {job["instance_uid"] for job in service.jobs()})
    return service.settled(source)


def test_orthanc_forwards_a_thermogram_and_keeps_it_with_its_results(site):
    service, orthanc = site
    orthanc.upload(as_file(other := thermogram(Modality="OT")))
    forwarded, direct = thermogram(), thermogram()
    jobs = through_orthanc(site, forwarded), service.process(direct)
    assert [job["deliveries"][0]["status"] for job in jobs] == ["present", "sent"]
    for source in (forwarded, direct):
        modalities = sorted(each.Modality for each in orthanc.datasets(source.StudyInstanceUID))
        assert modalities == ["DOC", "OT", "SEG", "SR", "TG"]
    assert other.SOPInstanceUID not in {job["instance_uid"] for job in service.jobs()}


@pytest.mark.parametrize(
    ("mirrors", "station", "side"), [(False, "OTHER", "left"), (True, "OTHER", "right"), (True, "PODIATRY_2", "left")]
)
def test_a_warmed_left_foot_shows_whether_a_camera_mirrors(site, warm_left, mirrors, station, side):
    # Facing the soles with toes up, the volunteer's left foot is on the right.
    assert np.unravel_index(warm_left.argmax(), warm_left.shape)[1] > warm_left.shape[1] / 2
    source = thermogram(celsius=np.fliplr(warm_left) if mirrors else warm_left, StationName=station)
    job = through_orthanc(site, source)
    with site[0].store.reading() as db:
        assert wording.headline(exams.get(db, job["id"]).findings).startswith(f"Flagged: the {side} foot is")


def test_the_quick_command_lines_run(site, files, monkeypatch):
    service = site[0]
    service.process(thermogram())
    monkeypatch.setattr(os, "umask", lambda _: 0o022)
    for place, arguments in COMMANDS.items():
        if arguments[0] not in ONLY_PARSED and not {"--worklist", "--send"} & {*arguments}:
            arguments = [str(service.config) if word == "config.toml" else word for word in arguments]
            done = CliRunner().invoke(app, arguments, f"{PASSWORD}\n" * 2)
            assert done.exit_code == 0, (place, done.output, done.exception)
            wait_for(lambda: all(job["status"] not in ("queued", "sending") for job in service.jobs()))
    assert (files / "backup.db").exists()
    assert service.jobs()[-1]["status"] == "withdrawn"


def test_the_samples_of_a_job_and_of_the_log_and_the_table_of_metrics_are_the_real_ones(site):
    service = site[0]
    job = service.process(thermogram())
    (sample,), (line,) = (map(json.loads, samples(page, "json")) for page in ("it/jobs.md", "it/monitoring.md"))
    assert ({*sample, "audit"}, sample["deliveries"][0].keys()) == (job.keys(), job["deliveries"][0].keys())
    assert line.keys() == wait_for(lambda: service.events("sent"))[0].keys()
    exposed = re.findall(r"# TYPE thermo_pacs_(\w+)", service.http.get(f"{service.url}/metrics").text)
    described = re.findall(r"^\| `(\w+)` \|", text("it/monitoring.md"), re.MULTILINE)
    assert set(described) == {name for name in exposed if not name.endswith("_created")}
