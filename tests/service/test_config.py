"""Reading the config, and refusing a wrong or unsafe one."""

import re

import pytest

from tests.support.service import command
from thermo_pacs.service.config import ConfigError, load
from thermo_pacs.service.isolated import Settings
from thermo_pacs.service.store.database import Store

PACS = '[destinations.pacs]\ntype = "dicom"\nae_title = "PACS"\nhost = "127.0.0.1"\nport = 4242\n'


EHR = '[destinations.ehr]\ntype = "fhir"\n'


TOKEN = 'token_env = "TOKEN"\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "long-enough-for-a-token")

    def read(text):
        (tmp_path / "config.toml").write_text(f'data_dir = "var"\n{text}')
        return load(tmp_path / "config.toml")

    return read


def test_the_smallest_config_listens_on_loopback_and_keeps_its_data_beside_the_file(read, tmp_path):
    config = read(f'[listener]\nae_title = "THERMO_PACS"\nport = 11112\n{PACS}')
    assert (config.data_dir, config.listener.host, config.http) == (tmp_path / "var", "127.0.0.1", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("port = ", "is not valid TOML"),
        ("[listener]\nprot = 1", "listener.prot: unknown key; did you mean port?"),
        ("[listener]\nport = 70000", "listener.port: Input should be less than or equal to 65535"),
        ('[listener]\nae_title = "LONGER_THAN_SIXTEEN"', "listener.ae_title: an AE title has 1 to 16"),
        ('[listener]\nhost = "0.0.0.0"', "listener: anybody could send"),
        ('[listener]\nhost = ""', "listener: anybody could send"),
        ('[listener]\nhost = "::"\nallowed_hosts = "::/0"', "listener: anybody could send"),
        ('[listener]\nallowed_hosts = ["pacs.example"]', "listener.allowed_hosts.1: give an IP address"),
        ('[listener.tls]\ncert_file = "none.pem"', "listener.tls.cert_file: the file"),
        ('[listener.tls]\ncert_file = "config.toml"', "listener.tls: the files are no PEM"),
        ('[http]\nhost = "0.0.0.0"', "http: HTTP beyond loopback needs authentication"),
        (f'[http]\nhost = "0.0.0.0"\n{TOKEN}', "http: tokens and images would travel unencrypted"),
        ('[http]\ntoken = "written-in-the-file"', "replace token by token_env or token_file"),
        ('[http]\ntoken_env = "NOT_SET_ANYWHERE"', "the environment variable NOT_SET_ANYWHERE is not set"),
        ('database_url = "postgresql://me:written-in-the-file@db/x"', "database_url_env"),
        ('database_url = "mysql://db/x"', "must start with postgresql://"),
        ('timezone = "Mars/Olympus"', "timezone: invalid timezone"),
        (PACS.replace("dicom", "ftp"), "destinations.pacs.type: must be one of 'dicom'"),
        (PACS.replace("port = 4242", ""), "destinations.pacs.port: missing"),
        (PACS.replace('pacs]\ntype = "dicom"', 'dicom]\ntype = "dicom"\ntsl = 1'), "destinations.dicom.tsl: unknown"),
        (f'{PACS}results = ["fhir"]', "takes only source, seg, sr, summary, pdf"),
        (f'{EHR}url = "http://ehr.example"', "would carry results or tokens unencrypted"),
        (f'{EHR}url = "http://localhost.example"', "would carry results or tokens unencrypted"),
        (f'{EHR}url = "http://127.0.0.1"\nproxy = "http://proxy.example"', "unencrypted"),
        (f'{EHR}url = "https://me:written-in-the-file@ehr.example"', "keep secrets out of the address"),
        (f'{EHR}url = "https://ehr.example"\nauth.type = "bearer"', "auth.token: missing; set token_env or token_file"),
        (
            f'{EHR}url = "https://ehr.example"\n[destinations.ehr.auth]\ntype = "oauth2"\nclient_id = "me"\n'
            'token_url = "http://login.example"\nclient_secret_env = "TOKEN"',
            "http://login.example would carry",
        ),
        ('[[routes]]\ndestinations = ["nowhere"]', "routes.1.destinations: there is no destination nowhere"),
        ('[routes.camera]\ncalling_ae = "CAM"', "write each route as [[routes]]"),
        ("[[routes]]\n[[routes]]\nattributes.Station = 'x'", "routes.2.attributes: Station is no DICOM keyword"),
        ("[[routes]]\nthermal_camera = true\ncalling_ae = '*'", "any image would count"),
        ("[[routes]]\n[[routes]]\ncalling_ae = 'CAM_2'\nmirrored = true", "routes.2: an earlier route takes all"),
        ("[[routes]]\ncalling_ae = 'cam*'\n[[routes]]\ncalling_ae = 'CAM_2'\nmirrored = true", "move it up"),
        ("[[routes]]\nreading.emisivity = 1", "did you mean emissivity?"),
    ],
)
def test_a_wrong_or_unsafe_config_is_refused_with_the_place_and_the_cause(read, text, message):
    with pytest.raises(ConfigError, match=re.escape(message)) as refusal:
        read(text)
    assert "written-in-the-file" not in str(refusal.value)


def test_a_route_keeps_the_top_levels_thresholds_that_it_does_not_set(read):
    config = read("thresholds = { focal_c = 2.0, sole_c = 1.0 }\n[[routes]]\nthresholds.focal_c = 3.0")
    assert Settings.of(config, config.routes[0]).limits.model_dump() == {"focal_c": 3.0, "sole_c": 1.0}


def test_a_database_beyond_loopback_is_verified_unless_its_url_says_otherwise(read):
    def sslmode(url):
        return Store(read(f'database_url = "postgresql://me@{url}"')).engine.url.query["sslmode"]

    assert [sslmode(url) for url in ("db.example/x", "db.example/x?sslmode=disable", "localhost/x")] == [
        "verify-full",
        "disable",
        "prefer",
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("serve", "[listener]\nprot = 1", "unknown key"),
        ("serve", 'bundles = ["sole_segmenter", "models/none"]', "models/none"),
        ("check", 'bundles = ["foot_pattern"]', "exactly one segmenter"),
        ("jobs", "", "There are no jobs yet"),
    ],
)
def test_a_command_names_the_cause_without_a_traceback(tmp_path, name, text, message):
    (tmp_path / "config.toml").write_text(f'data_dir = "var"\nworker.processes = 1\n{text}')
    done = command(name, "--config", tmp_path / "config.toml", timeout=120)
    assert done.returncode in (1, 2)
    assert message in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
