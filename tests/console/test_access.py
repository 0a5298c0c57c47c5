"""Logins, roles, forms from elsewhere, and the audit trail."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest
from typer.testing import CliRunner

from tests.console.support import PASSWORD, Page, User, account, provider, trail
from tests.support.service import thermogram, write_config
from thermo_pacs.cli.main import app as command
from thermo_pacs.service.config import ConfigError, load
from thermo_pacs.service.console import accounts, app, exams, login, operations, searches, sessions, upload
from thermo_pacs.service.console.visits import COOKIE
from thermo_pacs.service.store import tables
from thermo_pacs.service.store.database import Store


def routes(*modules):
    found = ((method, route.path) for module in modules for route in module.router.routes for method in route.methods)
    return [(method, re.sub(r"{\w+}", "1", path.replace("{name}", "report.pdf"))) for method, path in found]


def age(service, table, seconds, *columns, **chosen):
    with service.store.writing() as db:
        db.execute(table.update().filter_by(**chosen).values(dict.fromkeys(columns, time.time() - seconds)))


def test_no_page_opens_without_a_login_even_on_loopback(site):
    stranger = User(site.service)
    _, hidden = stranger.get("/login").form("password")
    for method, path in [*routes(exams, upload, operations, searches), ("POST", "/logout"), ("POST", "/password")]:
        answer = stranger.http.request(method, stranger.root + path, data=hidden, allow_redirects=False)
        assert (answer.status_code, answer.content) == (303, b""), path
        assert answer.headers["Location"].startswith("/console/login")


def test_a_login_leads_back_to_the_page_but_never_to_another_site(site):
    user = User(site.service)
    assert user.submit(user.get("/upload"), "password", name=" Nurse", password=PASSWORD).url.endswith("/upload")
    for elsewhere in ("//viewer.example", "https://viewer.example", "/../metrics"):
        assert user.log_in("nurse", to=elsewhere).url == f"{user.root}/"


def test_a_clinician_is_kept_out_of_the_pages_for_it(site):
    _, hidden = site.nurse.get("/").form("logout")
    for method, path in routes(operations):
        answer = Page(site.nurse.http.request(method, site.nurse.root + path, data=hidden))
        assert (answer.status, "for admins" in answer.text) == (403, True), path
    assert "Queue" not in site.nurse.get("/").text
    assert site.admin.get("/queue").status == 200


def test_no_form_is_taken_without_this_logins_token_or_from_another_site(site):
    own, others = (user.get("/").form("logout")[1] for user in (site.admin, site.nurse))
    for path in (path for method, path in routes(login, upload, operations, searches) if method == "POST"):
        files = {"file": b"1"} if path == "/upload/1" else None
        for fields, origin in (({"a": "b"}, "same-origin"), (others, "same-origin"), (own, "same-site")):
            answer = site.admin.http.post(
                site.admin.root + path, fields, files=files, headers={"Sec-Fetch-Site": origin}
            )
            assert (answer.status_code, "Nothing was changed" in answer.text) == (403, True), path


def test_pages_are_not_cached_or_framed_and_the_cookie_changes_at_login(site):
    user = User(site.service)
    cookie = user.get("/login").response.headers["Set-Cookie"]
    before = user.http.cookies[COOKIE]
    headers = user.log_in("nurse").response.headers
    assert ("HttpOnly" in cookie, "SameSite=lax" in cookie, headers["Cache-Control"]) == (True, True, "no-store")
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert user.http.cookies[COOKIE] != before


def test_the_cookie_is_for_https_alone_behind_a_proxy_that_adds_tls(site):
    for origin, secure in (("https://thermo.example", True), (site.service.url, False)):
        page = User(site.service).log_in("nurse", headers={"Origin": origin})
        assert ("Secure" in page.response.history[0].headers["Set-Cookie"]) == secure


def test_no_address_holds_what_was_searched_for_and_no_other_login_can_open_it(site):
    for path in ("/", "/upload", "/audit"):
        page = site.admin.submit(site.admin.get(path), 'role="search"', text="Sought")
        assert urlsplit(page.url).path == f"/console{path}"
        assert 'value="Sought"' in page.response.text
        assert "Sought" not in page.url + "".join(re.findall(r'href="[^"]*"', page.response.text))
        assert "Sought" not in site.nurse.get(page.url).response.text


def test_users_change_their_own_password_which_ends_their_other_logins(site):
    name, new = account(site.service, "changer"), "another long password"
    user, elsewhere = User(site.service, name), User(site.service, name)

    def change(current=PASSWORD, new=new, again=None):
        return user.submit(user.get("/password"), "current", current=current, new=new, again=again or new).text

    assert "current password is wrong" in change(current="a guess")
    assert "differ" in change(again=new.upper())
    assert "12 to 256 characters" in change(new="short")
    assert elsewhere.get("/").url == f"{user.root}/"
    assert "Your password is changed" in change()
    assert "/login" in elsewhere.get("/").url
    assert (elsewhere.log_in(name).status, elsewhere.log_in(name, new).status) == (403, 200)
    assert (name, "password set", name) in trail(site.service)
    assert ["Too many" in change(current="a guess") for _ in range(6)] == [False] * 5 + [True]


@pytest.mark.parametrize("cause", ["logout", "idle", "old", "password", "role", "removal"])
def test_a_login_ends(site, cause):
    service, store = site.service, site.service.store
    user = User(service, name := account(service, f"ends-{cause}"))
    token = user.http.cookies[COOKIE]
    {
        "logout": lambda: user.submit(user.get("/"), "logout"),
        "idle": lambda: age(service, tables.sessions, 31 * 60, "seen", name=name),
        "old": lambda: age(service, tables.sessions, sessions.LONGEST_S + 1, "started", name=name),
        "password": lambda: accounts.set_password(store, name, "another long password", "test"),
        "role": lambda: accounts.set_role(store, name, accounts.Role.ADMIN, "test"),
        "removal": lambda: accounts.remove(store, name, "test"),
    }[cause]()
    assert User(service).get("/", headers={"Cookie": f"{COOKIE}={token}"}, allow_redirects=False).status == 303
    app.tidy(store)
    with store.reading() as db:
        assert not db.execute(tables.sessions.select().filter_by(name=name)).all()


def test_guessing_stops_after_five_even_at_once_and_tells_nothing_about_the_name(site):
    service = site.service
    for name in (account(service, "guessed"), "a-password-typed-here"):
        with ThreadPoolExecutor(8) as threads:
            answers = threads.map(lambda user, name=name: user.log_in(name, "wrong"), map(User, [service] * 8))
            assert sorted(page.status for page in answers) == [403] * 5 + [429] * 3
    assert "Too many wrong passwords" in User(service).log_in("guessed").text
    assert trail(service).count(("guessed", "login failed", "")) == 5
    assert "typed-here" not in str(trail(service)) + service.log_path.read_text()
    age(service, tables.guesses, accounts.GUESS_WINDOW_S + 1, "time")
    User(service, "guessed")


def test_one_address_cannot_try_a_password_on_every_name(site, monkeypatch):
    monkeypatch.setattr(accounts, "GUESSES_PER_ADDRESS", 2)
    for name in "ab":
        assert accounts.verified(site.service.store, name, "wrong", "192.0.2.1") is None
    with pytest.raises(accounts.LockedError):
        accounts.verified(site.service.store, "c", "wrong", "192.0.2.1")
    assert accounts.verified(site.service.store, "nurse", PASSWORD, "192.0.2.2")


def test_each_view_of_a_patient_is_audited_and_none_is_logged(site):
    job = site.service.process(source := thermogram(PatientID=site.register("WATCHED"), PatientName="Watched^Phantom"))
    exam = f"/exams/{job['id']}"
    site.nurse.search("/", "watched")
    for path in (exam, f"{exam}/summary.png", f"{exam}/report.pdf"):
        assert site.nurse.get(path).status == 200
    site.nurse.choose("WATCHED")
    site.admin.get(f"/jobs/{job['id']}")
    assert [entry for entry in trail(site.service, source.PatientID) if entry[0] != "service"] == [
        ("nurse", "listed", "exams"),
        *(("nurse", "viewed", what) for what in ("timeline", "summary.png", "report.pdf")),
        ("nurse", "listed", "choice of patient"),
        ("nurse", "viewed", "upload"),
        ("it", "viewed", "job"),
    ]
    assert "nurse at 127.0.0.1 viewed report.pdf WATCHED" in site.admin.search("/audit", "WATCHED").text
    assert "watched" not in site.service.log_path.read_text().lower()


def test_openid_logins_get_the_role_of_their_group_and_work_in_one_browser_once(site):
    def at_provider(name):
        """The user, and the address to which the provider sends them back."""
        user = User(site.service)
        action, fields = user.submit(user.get("/oidc?to=/upload"), "login", login=name, password="any").form("consent")
        answer = user.http.post(action, fields, allow_redirects=False)
        return user, user.http.get(answer.next.url, allow_redirects=False).next.url

    assert "OpenID provider failed" in User(site.service).get("/oidc").text
    with provider(site.provider_port, f"{site.service.url}/console/oidc/callback", "client-secret"):
        for name, queue in (("nurse.podiatry", 403), ("technician.podiatry.it", 200)):
            user, back = at_provider(name)
            assert User(site.service).get(back).status == 403
            assert user.get(back).url == f"{user.root}/upload"
            assert user.get("/queue").status == queue
            assert user.get(back).status == 403
        assert "organisation's login" in user.get("/password").text
        user.submit(user.get("/"), "logout")
        assert 'type="password"' in user.get("/oidc").response.text  # the provider asks again
        user, back = at_provider("porter.transport")
        assert "in no group" in user.get(back).text
        assert "/login" in user.get("/").url

        (user, own), (_, others) = at_provider("nurse.podiatry"), at_provider("technician.it")
        mixed = parse_qs(urlsplit(own).query) | {"code": parse_qs(urlsplit(others).query)["code"]}
        assert "invalid_grant" in user.get("/oidc/callback", params=mixed).text
    assert ("nurse (OIDC nurse.podiatry)", "logged in", "clinician") in trail(site.service)


def test_accounts_are_managed_by_command_and_none_exists_at_first(tmp_path, monkeypatch):
    monkeypatch.setattr("os.umask", lambda _: None)
    config = write_config(tmp_path / "config.toml", {"data_dir": "var"})

    def run(line, typed=None):
        done = CliRunner().invoke(command, ["accounts", *line.split(), "--config", str(config)], typed)
        return done.output + str(done.exception or "")

    assert run("list") == ""
    assert "12 to 256 characters" in run("add ann --password-stdin", "short\n")
    assert "too easy" in run("add ann --password-stdin", "annannannann1\n")
    assert "letters, digits" in run("add <b> --password-stdin", PASSWORD)
    assert PASSWORD not in run("add Ann --role admin", f"{PASSWORD}\n{PASSWORD}\n")
    assert "exists already" in run("add ann --password-stdin", PASSWORD)
    assert run("list") == "admin      ann\n"
    run("role ann clinician")
    run("password ann --password-stdin", "another long password\n")
    store = Store.existing(load(config))
    assert accounts.verified(store, "ann", PASSWORD, "") is None
    assert accounts.verified(store, "ann", "another long password", "").role == "clinician"
    with store.reading() as db:
        assert db.execute(tables.accounts.select()).one().password_hash.startswith("$argon2id$")
    run("remove ann")
    assert "no account ann" in run("remove ann")


@pytest.mark.parametrize(
    ("console", "message"),
    [
        ({"url": "http://thermo.example"}, "must start with https"),
        ({"url": "https://example.org/thermo"}, "without a path"),
        ({"viewer_url": "https://viewer.example/{study}"}, "must hold some of"),
        ({"ehr": "nowhere"}, "name a fhir destination"),
        ({"oidc": {"issuer": "http://login.example"}}, "must start with https"),
        ({"oidc": {"issuer": "https://login.example", "client_id": "a", "client_secret_env": "PATH"}}, "the groups"),
        (None, "add an .http. section"),
    ],
)
def test_an_unsafe_or_incomplete_console_is_refused(tmp_path, console, message):
    settings = {"data_dir": "var", "console": console or {}} | ({"http": {}} if console else {})
    with pytest.raises(ConfigError, match=message):
        load(write_config(tmp_path / "config.toml", settings))
