"""A user of the console, without a browser; and the console's peers."""

import html
import itertools
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

import requests

from tests.support import needs
from tests.support.camera_files import table
from thermo_pacs.model.anatomy import Side
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.service.console import accounts, sessions
from thermo_pacs.service.console.visits import COOKIE
from thermo_pacs.service.store import reports

PASSWORD = "only for this test"
MARKUP = "<img src/><b>\"'{{7*7}}&amp;"
SCRIPT = "<script>pwned()</script>"
_SEEDS = itertools.count(1)


def picture(hot_spot=Side.LEFT, **scene):
    """A phantom that no test has filed yet."""
    return phantom(next(_SEEDS), (120, 160), hot_spot=hot_spot, **scene).celsius


def csv(**scene):
    return table(picture(**scene)).encode()


def account(service, name, role="clinician"):
    accounts.add(service.store, name, accounts.Role(role), PASSWORD, "test")
    return name


def trail(service, patient_id=""):
    entries = reports.audit_page(service.store, patient_id, 1000, None)
    return [(entry["actor"].partition(" at ")[0], entry["action"], entry["detail"]) for entry in reversed(entries)]


class Page:
    def __init__(self, response):
        self.response, self.status, self.url = response, response.status_code, response.url
        self.text = " ".join(
            html.unescape(re.sub(r"<[^>]*>", "", re.sub("</(span|h2|td|p)>", " ", response.text))).split()
        )

    def form(self, having):
        """The action and hidden fields of the first form whose source holds these words."""
        forms = re.findall(r"<form.*?</form>", self.response.text, re.DOTALL)
        source = next((form for form in forms if having in form), None)
        assert source, self.text
        fields = re.findall(r'<(?:input type="hidden"|button) name="(\w+)" value="([^"]*)"', source)
        action = urljoin(self.url, html.unescape(re.search(r'action="([^"]*)"', source)[1]))
        return action, {name: html.unescape(value) for name, value in fields}


class User:
    def __init__(self, service, name=None, authority=None):
        self.root, self.http = f"{service.url}/console", requests.Session()
        self.http.trust_env, self.http.verify = False, str(authority.file) if authority else True
        if name:
            assert self.log_in(name).url == f"{self.root}/"

    @property
    def csrf(self):
        return sessions.derived(self.http.cookies[COOKIE], "csrf")

    def get(self, path, **arguments):
        return Page(self.http.get(path if "://" in path else self.root + path, **arguments))

    def submit(self, page, having, files=None, headers=None, **fields):
        action, hidden = page.form(having)
        return Page(self.http.post(action, hidden | fields, files=files, headers=headers))

    def log_in(self, name, password=PASSWORD, **fields):
        return self.submit(self.get("/login"), "password", name=name, password=password, **fields)

    def search(self, path, text):
        return Page(self.http.post(f"{self.root}/search?to={path}", {"csrf": self.csrf, "text": text}))

    def choose(self, patient_id):
        return self.submit(self.search("/upload", patient_id), f'"patient_id" value="{patient_id}"')

    def preview(self, page, content, file_name="feet.csv", **fields):
        return self.submit(page, "multipart", {"file": (file_name, content)}, **fields)

    def file(self, preview, **fields):
        return self.submit(preview, "File under", **{"checked": "on"} | fields)


@contextmanager
def provider(port, callback, secret):
    library = needs.peer("console/node_modules/oidc-provider/lib/index.js")
    command = [needs.program("node"), Path(__file__).with_name("provider.mjs"), library, str(port), callback, secret]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert "ready\n" in process.stdout
        yield
