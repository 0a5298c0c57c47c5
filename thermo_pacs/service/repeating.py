"""Background work that outlasts any failure."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from thermo_pacs.service import logs
from thermo_pacs.service.store.database import StoreError

T = TypeVar("T")

_OUTAGE_PAUSE_S = 2


def patiently(work: Callable[[], T]) -> T:
    """Repeats `work` until the database lets it through."""
    while True:
        try:
            return work()
        except StoreError as error:
            logs.warning("waiting for the database", reason=str(error))
            time.sleep(_OUTAGE_PAUSE_S)


class Repeater(threading.Thread):
    """Calls `work` again at once if it returns true, and otherwise after `interval_s` or when woken."""

    def __init__(
        self, name: str, work: Callable[[], bool | None], interval_s: float, at_end: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._work, self._interval_s, self._at_end = work, interval_s, at_end
        self._woken, self._ending = threading.Event(), False

    def run(self) -> None:
        while not self._ending:
            self._woken.clear()
            try:
                pause_s = 0 if self._work() else self._interval_s
            except StoreError as error:
                logs.warning("waiting for the database", task=self.name, reason=str(error))
                pause_s = _OUTAGE_PAUSE_S
            except Exception:
                logs.fault("a task raised", task=self.name)
                pause_s = _OUTAGE_PAUSE_S
            if not self._ending:
                self._woken.wait(pause_s)
        self._at_end()

    def wake(self) -> None:
        self._woken.set()

    def end(self) -> None:
        self._ending = True
        self.wake()
