import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config

from tests.support.needs import ROOT


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    """The site's folder. The build is strict, so a dead link or anchor, or a page outside the menu, fails it."""
    folder = tmp_path_factory.mktemp("site")
    build(load_config(str(ROOT / "mkdocs.yml"), site_dir=str(folder)))
    return folder
