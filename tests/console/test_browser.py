"""In Chromium, at a tablet's width, by keyboard, with names that hold markup."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.support import MARKUP, PASSWORD, SCRIPT, csv
from tests.support import needs
from tests.support.ohif import BROWSER_FLAGS
from tests.support.processes import wait_for
from tests.support.service import thermogram
from thermo_pacs.service.console.visits import PAGE_SIZE

TABLET = {"width": 768, "height": 1024}
NAME = f"{MARKUP}, {SCRIPT}"
_DROP = """([text, modified]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "<em>feet.csv", { lastModified: modified }));
    document.querySelector("h1").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


class Tablet:
    """No mouse: it reaches each control with Tab."""

    def __init__(self, page, root):
        self.page, self.root, self.faults = page, root, []
        page.set_default_timeout(60_000)
        page.add_init_script(path=needs.peer("console/node_modules/axe-core/axe.min.js"))
        page.on("filechooser", lambda _: None)  # listening starts with a delay, which a key press could beat
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(root) or self.faults.append(request.url))

    def reach(self, role, name):
        control = (self.page.get_by_role(role, name=name) if role else self.page.get_by_label(name)).first
        control.evaluate("control => { window.wanted = control }")
        for _ in range(4 * PAGE_SIZE):
            if self.page.evaluate("document.activeElement === wanted"):
                assert control.evaluate("control => getComputedStyle(control).outlineStyle") != "none"
                return self.page.keyboard
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {name}")

    def follow(self, role, name):
        keyboard = self.reach(role, name)
        with self.page.expect_navigation():
            keyboard.press("Enter")

    def shows(self, *texts):
        """Also that the page fits, is accessible, and made no element of what people typed."""
        page = self.page
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"]
        assert page.locator("main :is(script, s, u, i, em), bdi *").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        violations = page.evaluate("axe.run({ preload: false }).then(found => found.violations)")
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == []
        assert self.faults == []


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = [flag for flag in BROWSER_FLAGS if "swiftshader" not in flag]
        yield playwright.chromium.launch(executable_path=needs.program("chromium"), args=[*flags, "--disable-gpu"])


@pytest.fixture
def tablet(browser, site):
    with browser.new_context(viewport=TABLET, has_touch=True) as context:
        yield Tablet(context.new_page(), site.service.url)


def log_in(tablet, name):
    tablet.page.goto(tablet.root)
    tablet.reach("textbox", "Name").type(name)
    tablet.reach(None, "Password").type(PASSWORD)
    tablet.follow("button", "Log in")


def test_a_nurse_files_a_picture_and_a_podiatrist_finds_it(tablet, site, tmp_path):
    page = tablet.page
    log_in(tablet, "nurse")
    tablet.follow("link", "Upload")
    tablet.shows(NAME, "<i>Feet</i>")
    tablet.follow("button", "MARKED")

    (tmp_path / "room.csv").write_bytes(csv(sides=()))
    keyboard = tablet.reach(None, "Drop the camera's file")
    with page.expect_file_chooser() as chooser:
        keyboard.press("Space")
    chooser.value.set_files(tmp_path / "room.csv")
    tablet.reach("spinbutton", "Minutes barefoot").type("12")
    tablet.follow("button", "Show the result")
    tablet.shows(NAME, "Take the picture again", "no feet")

    page.evaluate(_DROP, [csv().decode(), 1.7e12])
    tablet.follow("button", "Show the result")
    tablet.shows(NAME, "<em>feet.csv", "Flagged: the left foot", "barefoot for 12 minutes", "dates from 2023-11")
    expect(page.get_by_role("img", name="marked R and L")).to_be_visible()
    tablet.reach("checkbox", "These are the feet").press("Space")
    tablet.reach("checkbox", "dates from").press("Space")
    expect(page.get_by_role("heading", name=NAME)).to_be_in_viewport()
    tablet.follow("button", "File under")
    tablet.shows(NAME, "Filed")

    wait_for(lambda: site.service.jobs()[0]["stage"] == "analysed")
    tablet.follow("link", "Exams")
    tablet.reach("searchbox", "Name").type(SCRIPT)
    tablet.follow("button", "Search")
    tablet.shows(NAME, "ID <s>MARKED", "Flagged")
    expect(page.get_by_role("searchbox")).to_have_value(SCRIPT)
    assert page.get_by_role("link", name="Viewer").get_attribute("href").endswith("=2.25.6&patient=%3Cs%3EMARKED")
    tablet.follow("link", "pwned")
    tablet.shows(NAME, "Accession <u>W6", "Over the limit")
    expect(page.get_by_role("img", name="left minus right")).to_have_count(6)
    tablet.follow("link", "Password")
    tablet.shows("Current password")
    page.go_back()
    tablet.follow("button", "Log out")
    tablet.shows("Log in")
    page.go_back()
    expect(page.locator("body")).not_to_contain_text("MARKED")


def test_it_retries_and_withdraws_a_job_and_pages_through_the_trail(tablet, site):
    source = thermogram(PatientID="<s>HELD", PatientName=f"{'W' * 35}^{MARKUP}")
    job = f"job {site.service.process(source, calling_ae='<i>CAMERA')['id']}"
    log_in(tablet, "it")
    tablet.follow("link", "Queue")
    tablet.follow("link", "Held")
    tablet.shows("ehr: No patient has this ID", "<i>CAMERA")
    tablet.follow("button", f"Retry {job}")
    tablet.reach("textbox", "Reason").type(SCRIPT)
    tablet.reach("checkbox", "Withdraw the exam").press("Space")
    tablet.shows(MARKUP, "retried")
    tablet.follow("button", "Withdraw")
    assert site.service.settled(source)["reason"] == SCRIPT
    for _ in range(PAGE_SIZE):
        site.admin.search("/audit", "<s>HELD")
    tablet.follow("link", "Audit")
    tablet.reach("searchbox", "patient ID").type("<s>HELD")
    tablet.follow("button", "Search")
    tablet.follow("link", "Older")
    tablet.shows(f"withdrawn {SCRIPT}", "<s>HELD")
