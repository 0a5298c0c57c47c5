"""Remakes the manual's pictures from the phantom: python -m tests.support.pictures"""

import tempfile

from tests.support.needs import ROOT
from tests.support.ohif import viewer
from tests.support.orthanc import Orthanc
from tests.support.service import as_file, thermogram
from thermo_pacs import pipeline
from thermo_pacs.model.anatomy import Side

IMAGES = ROOT / "docs" / "images"


def main():
    source = thermogram(hot_spot=Side.LEFT, shape=(480, 640))
    files = pipeline.process(source).files()
    IMAGES.mkdir(exist_ok=True)
    (IMAGES / "summary.png").write_bytes(files["summary.png"])
    with tempfile.TemporaryDirectory() as folder, Orthanc(folder, dicomweb=True) as pacs:
        for content in (as_file(source), *(files[name] for name in files if name.endswith(".dcm"))):
            pacs.upload(content)
        with viewer(pacs, size=(1400, 760)) as ohif:
            ohif.open_study(source.StudyInstanceUID)
            ohif.open_series("Regions")
            ohif.load()
            ohif.page.locator('[data-cy="panelSegmentation-btn"]').click()
            ohif.page.get_by_text("Hot spot 1").wait_for()
            ohif.page.wait_for_timeout(4000)  # nothing tells when the panel has slid open and the image is redrawn
            ohif.page.screenshot(path=IMAGES / "ohif.png")


if __name__ == "__main__":
    main()
