"""The manual's pages, and the samples in them."""

import re
import shlex

from tests.support.needs import ROOT

DOCS = ROOT / "docs"
PAGES = sorted([ROOT / "README.md", *DOCS.rglob("*.md"), *ROOT.glob("monai_bundles/*/docs/README.md")])


def text(page):
    return (DOCS / page).read_text(encoding="utf-8")


def samples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def everywhere(find):
    """For `parametrize`: each find, by its page and its number there."""
    return {f"{page.relative_to(ROOT)}:{number}": found for page in PAGES for number, found in enumerate(find(page), 1)}


def command_lines(page):
    """The arguments of each `thermo-pacs` line in the page's shell samples."""
    lines = (line for sample in samples(page, "sh") for line in sample.replace("\\\n", "").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("thermo-pacs ")]
