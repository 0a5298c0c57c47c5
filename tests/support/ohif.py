"""The stock OHIF viewer in Chromium, in front of an Orthanc with DICOMweb."""

import base64
import json
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from tests.support import needs
from tests.support.processes import wait_for

SOURCE = {
    "qidoRoot": "/dicom-web",
    "wadoRoot": "/dicom-web",
    "imageRendering": "wadors",
    "thumbnailRendering": "wadors",
    "enableStudyLazyLoad": True,
    "omitQuotationForMultipartRequest": True,
    "bulkDataURI": {"enabled": True},
}
CONFIG = {
    "routerBasename": "/",
    "extensions": [],
    "modes": [],
    "maxNumberOfWebWorkers": 1,
    "showCPUFallbackMessage": False,
    "investigationalUseDialog": {"option": "never"},
    "defaultDataSourceName": "pacs",
    "dataSources": [
        {
            "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
            "sourceName": "pacs",
            "configuration": {"name": "pacs", **SOURCE},
        }
    ],
}
BROWSER_FLAGS = [
    "--use-angle=swiftshader",  # WebGL without a graphics card
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
GRID = "#viewerLayoutResizableViewportGridPanel"
ACTIVE = (
    "services.cornerstoneViewportService.getCornerstoneViewport(services.viewportGridService.getActiveViewportId())"
)


class _Site(SimpleHTTPRequestHandler):
    """The viewer and the archive under one origin."""

    def __init__(self, *arguments, pacs):
        self.pacs = pacs
        super().__init__(*arguments, directory=needs.peer("ohif/dist"))

    def do_GET(self):
        with suppress(ConnectionError):  # the page was closed
            if self.path.startswith("/dicom-web/"):
                archive = HTTPConnection("127.0.0.1", self.pacs.http_port)
                archive.request("GET", self.path, headers=dict(self.headers))
                answer = archive.getresponse()
                self._send(answer.status, answer.getheader("Content-Type", ""), answer.read())
                archive.close()
            elif self.path == "/app-config.js":
                self._send(200, "text/javascript", f"window.config = {json.dumps(CONFIG)}".encode())
            else:
                if not Path(self.translate_path(self.path)).is_file():
                    self.path = "/index.html"
                super().do_GET()

    def _send(self, status, kind, content):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def viewer(pacs, size=(1100, 680)):
    needs.peer("ohif/dist")
    with ExitStack() as stack:
        site = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(_Site, pacs=pacs)))
        threading.Thread(target=site.serve_forever, daemon=True).start()
        stack.callback(site.shutdown)
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=needs.program("chromium"), args=BROWSER_FLAGS)
        stack.callback(browser.close)
        page = browser.new_page(viewport={"width": size[0], "height": size[1]}, service_workers="block")
        page.set_default_timeout(120_000)
        page.add_init_script("""localStorage?.setItem('shownTours', '["basicViewerTour"]')""")
        yield Viewer(page, f"http://127.0.0.1:{site.server_port}")


class Viewer:
    def __init__(self, page, url):
        self.page, self.url, self.errors = page, url, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))

    def open_study(self, study_uid):
        self.errors.clear()
        self.page.goto(f"{self.url}/viewer?StudyInstanceUIDs={study_uid}")
        self.page.locator(f"{GRID} canvas").wait_for()
        self.page.wait_for_function(f"() => Boolean({ACTIVE}?.getCornerstoneImage?.())", polling=100)

    def open_series(self, description):
        self.page.locator('[data-cy^="study-browser-thumbnail"]').filter(has_text=description).first.dblclick()

    def load(self):
        """Accepts the offer to lay a SEG over its image."""
        self.page.locator('[data-cy="yes-hydrate-btn"]').click()
        self.page.locator('[data-cy="yes-hydrate-btn"]').wait_for(state="detached")

    def until(self, condition, what):
        """OHIF draws some time after it has loaded, and says nothing when it has."""
        return wait_for(condition, what, timeout_s=60)

    def pixels(self, shape):
        """What the viewport shows, in RGB, resampled to the pixel grid of its image."""
        to_screen = self._to_screen()
        if to_screen is None:
            return np.zeros((*shape, 3), np.uint8)
        png = base64.b64decode(self.page.evaluate(f"{ACTIVE}.getCanvas().toDataURL()").partition(",")[2])
        screen = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB)
        return cv2.warpAffine(screen, to_screen, shape[::-1], flags=cv2.WARP_INVERSE_MAP)

    def outlines(self, shape):
        """What each polyline on the screen encloses, as a mask of the image."""
        to_screen = self._to_screen()
        lines = self.page.locator(f"{GRID} polyline").evaluate_all(
            "lines => lines.map(line => Array.from(line.points, point => [point.x, point.y]))"
        )
        masks = []
        for line in filter(None, [] if to_screen is None else lines):
            points = cv2.transform(np.array([line], float), cv2.invertAffineTransform(to_screen))
            masks.append(cv2.fillPoly(np.zeros(shape, np.uint8), np.rint(points).astype(np.int32), 1) > 0)
        return masks

    def text(self):
        return self.page.locator(GRID).text_content()

    def pdf(self):
        address = self.page.locator(f"{GRID} object[data^='blob:']").get_attribute("data")
        return bytes(
            self.page.evaluate("async at => [...new Uint8Array(await (await fetch(at)).arrayBuffer())]", address)
        )

    def _to_screen(self):
        corners = self.page.evaluate(
            f"""() => {{
                const viewport = {ACTIVE}, image = viewport?.getImageData()?.imageData;
                return image && [[0, 0, 0], [1, 0, 0], [0, 1, 0]].map(
                    (index) => viewport.worldToCanvas(Array.from(image.indexToWorld(index))));
            }}"""
        )
        if not corners:
            return None
        origin, right, down = np.array(corners) - 0.5
        return np.column_stack([right - origin, down - origin, origin])
