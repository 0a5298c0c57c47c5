"""The example configs, the systemd unit and the Docker files. No Docker engine is needed, and none is tried."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import needs
from tests.support.certificates import Authority
from thermo_pacs.service.config import load
from thermo_pacs.service.destinations import transport_for

ROOT = needs.ROOT


def test_the_clinic_example_is_valid(monkeypatch):
    monkeypatch.setenv("EHR_TOKEN", "a-token")
    config = load(ROOT / "config/clinic.toml")
    assert all(transport_for(config, name) for name in ("pacs", "ehr"))


def test_the_hospital_example_is_valid(tmp_path):
    example = Path(shutil.copy(ROOT / "config/hospital.toml", tmp_path))
    for folder in ("tls", "secrets"):
        (tmp_path / folder).mkdir()
    for secret in re.findall(r'"(secrets/[^"]+)"', example.read_text()):
        (tmp_path / secret).write_text("postgresql://thermo:secret@db.hospital.example/thermo\n")
    issued = Authority(tmp_path).issue("service")
    for key, name in (
        ("cert_file", "thermo-pacs.pem"),
        ("key_file", "thermo-pacs.key"),
        ("ca_file", "hospital-ca.pem"),
    ):
        shutil.copy(issued[key], tmp_path / "tls" / name)
    config = load(example)
    assert all(transport_for(config, name) for name in ("pacs", "viewer", "ehr", "engine"))


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "config/thermo-pacs.service").read_text().replace("/opt/thermo-pacs/bin/thermo-pacs", sys.executable)
    (tmp_path / "thermo-pacs.service").write_text(unit)
    command = [needs.program("systemd-analyze"), "verify", tmp_path / "thermo-pacs.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0
    assert "thermo-pacs.service" not in done.stderr


@pytest.mark.parametrize(
    ("dockerfile", "context"), [("docker/Dockerfile", "."), ("docker/ohif/Dockerfile", "docker/ohif")]
)
def test_a_dockerfile_passes_the_linter_and_copies_what_exists(dockerfile, context):
    done = subprocess.run(
        [Path(sys.executable).with_name("hadolint"), ROOT / dockerfile], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    for copied in re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / dockerfile).read_text(), re.MULTILINE):
        assert all((ROOT / context / name).exists() for name in copied.split())


def test_the_compose_file_is_valid_has_no_default_password_and_fits_its_config(monkeypatch):
    command = [
        needs.peer("compose/bin/docker-compose"),
        "--env-file",
        os.devnull,
        "-f",
        ROOT / "docker/compose.yaml",
        "config",
    ]
    assert subprocess.run(command, capture_output=True).returncode != 0
    for name in ("DATABASE_PASSWORD", "ORTHANC_PASSWORD"):
        monkeypatch.setenv(name, "secret")
    site = yaml.safe_load(subprocess.run(command, capture_output=True, check=True).stdout)
    services = site["services"]
    assert all("127.0.0.1" in str(port) for service in services.values() for port in service.get("ports", ()))
    monkeypatch.setenv("DATABASE_URL", services["thermo-pacs"]["environment"]["DATABASE_URL"])
    config = load(ROOT / "docker/config.toml")
    pacs = config.destinations["pacs"]
    assert services[pacs.host]["environment"]["ORTHANC__DICOM_AET"] == pacs.ae_title
    assert str(config.listener.allowed_hosts[0]) == site["networks"]["default"]["ipam"]["config"][0]["subnet"]
