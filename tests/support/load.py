"""A camera that keeps sending while the service comes and goes."""

import threading
import time

from thermo_pacs.model.errors import PeerError


class Camera(threading.Thread):
    """Sends each image until it is acknowledged. `pause()` gives the seconds between two images."""

    def __init__(self, service, sources, pause=lambda: 0):
        super().__init__(daemon=True)
        self._service, self._sources, self._pause = service, sources, pause
        self.acknowledged = []
        self.start()

    def run(self):
        for source in self._sources:
            while not self._is_taken(source):
                time.sleep(0.1)
            self.acknowledged.append(source.StudyInstanceUID)
            time.sleep(self._pause())

    def _is_taken(self, source):
        try:
            self._service.send(source)
        except PeerError:
            return False
        return True
