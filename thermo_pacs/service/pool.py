"""Worker processes. A call that crashes or hangs costs its own process, and nothing else."""

import gc
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar, TypeVarTuple, cast

from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.service import logs

Ts = TypeVarTuple("Ts")
T = TypeVar("T")

_START_TIMEOUT_S = 300


class WorkerLostError(ThermoPacsError):
    """The process died, or was ended because it took too long."""


class WorkerFaultError(ThermoPacsError):
    """The call raised."""


class _Worker:
    def __init__(self, log_level: str, warm_up: Callable[[], None]) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._pipe, far_end = spawn.Pipe()
        self._process = spawn.Process(target=_work, args=(far_end, log_level), daemon=True)
        self._process.start()
        far_end.close()
        self._pipe.send(warm_up)
        self._warm = self._overdue = False

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def wait_until_warm(self) -> None:
        if not self._warm:
            self._exchange(None, _START_TIMEOUT_S)
            self._warm = True

    def call(self, work: Callable[[], T], timeout_s: float) -> T:
        self.wait_until_warm()
        answer: T = self._exchange(work, timeout_s)
        return answer

    def _exchange(self, work: Callable[[], object] | None, timeout_s: float) -> Any:
        deadline = threading.Timer(timeout_s, self._cut_short)  # sending can hang too, if the process is frozen
        deadline.daemon = True
        deadline.start()
        try:
            if work:
                self._pipe.send(work)
            worked, answer = self._pipe.recv()
        except (EOFError, OSError):
            self.end()
            if self._overdue:
                raise WorkerLostError(f"The worker did not finish within {timeout_s:g} s.") from None
            raise WorkerLostError(f"The worker crashed, with exit code {self._process.exitcode}.") from None
        finally:
            deadline.cancel()
        if worked:
            return answer
        if not self._warm:
            self.end()
        raise WorkerFaultError(answer)

    def _cut_short(self) -> None:
        self._overdue = True
        self._process.kill()

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


class Pool:
    def __init__(self, size: int, timeout_s: float, log_level: str, warm_up: Callable[[], None]) -> None:
        self._start = partial(_Worker, log_level, warm_up)
        self._timeout_s = timeout_s
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        self._ahead = ThreadPoolExecutor(1, "foreseen")
        self._foreseen: dict[object, tuple[tuple[object, ...], Future[Any]]] = {}  # by function, with its arguments
        self._first = [self._start() for _ in range(size)]

    def wait_until_warm(self) -> None:
        while self._first:
            worker = self._first.pop()
            worker.wait_until_warm()
            self._idle.put(worker)

    def foresee(self, function: Callable[[*Ts], object], *arguments: *Ts) -> bool:
        """Starts a pure call that is likely to come, unless the last one is still running."""
        if (last := self._foreseen.get(function)) and not last[1].done():
            return False
        self._foreseen[function] = arguments, self._ahead.submit(self._call, partial(function, *arguments))
        return True

    def call(self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        if (foreseen := self._foreseen.get(function)) and foreseen[0] == arguments:
            self._foreseen.pop(function, None)
            return cast(T, foreseen[1].result())
        return self._call(partial(function, *arguments))

    def _call(self, work: Callable[[], T]) -> T:
        worker = self._idle.get()
        try:
            worker = self._living(worker)
            return worker.call(work, self._timeout_s)
        finally:
            self._idle.put(worker)

    def _living(self, worker: _Worker) -> _Worker:
        if worker.alive:
            return worker
        worker.end()
        return self._start()


def end_workers() -> None:
    """Python's own exit would wait for them for ever, since they ignore SIGTERM."""
    for process in multiprocessing.active_children():
        process.kill()


def _work(pipe: Connection, log_level: str) -> None:
    # A terminal or a supervisor may signal the whole group, but the service decides when its workers end.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logs.set_up(log_level)
    with suppress(EOFError, OSError):
        pipe.send(_attempt(pipe.recv()))
        gc.collect()
        gc.freeze()  # what the warm-up loaded stays, so no collection need walk it again
        while True:
            pipe.send(_attempt(pipe.recv()))


def _attempt(work: Callable[[], object]) -> tuple[bool, object]:
    try:
        return True, work()
    except ThermoPacsError as error:
        return False, str(error)
    except Exception as error:
        logs.fault("a worker's call raised")
        return False, f"An internal error occurred ({type(error).__name__}: {error})."


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(0)
