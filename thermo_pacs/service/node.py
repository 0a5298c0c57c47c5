"""One running service: its parts, started and stopped in order."""

import ctypes
import gc
import hashlib
import itertools
import os
import platform
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn, Protocol

from filelock import BaseFileLock, FileLock, Timeout

from thermo_pacs import __version__
from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.service import isolated, logs
from thermo_pacs.service.config import Config
from thermo_pacs.service.pool import Pool, end_workers

# How long each of listening, analysing and delivering gets to finish after SIGTERM, and all of them together.
GRACE_S, LAST_RESORT_S = 8, 28
_COURIER_POLL_S, _CHECKPOINT_S = 0.5, 2
_M_ARENA_MAX = -8


class _Listener(Protocol):
    def start(self) -> None: ...
    def stop(self, grace_s: float) -> None: ...


def serve(config: Config) -> NoReturn:
    """Runs until SIGTERM or SIGINT, and then ends the process. Raises if the service cannot start."""
    os.umask(0o077)
    if platform.libc_ver()[0] == "glibc":
        # Each thread would get a heap of its own, and keep it as large as it ever was.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    logs.set_up(config.log_level)
    node = _Node(config)
    try:
        node.start()
    except BaseException:
        end_workers()
        raise
    stopping = threading.Event()
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: stopping.set())
    node.announce()
    while not stopping.wait(1):  # a signal that reaches another thread would not end a wait without a timeout
        pass
    logs.info("stopping")
    # Everything is in the database at every moment, so a thread that is stuck on a peer need not be waited for.
    threading.Timer(LAST_RESORT_S, os._exit, [0]).start()
    node.stop()
    end_workers()
    logs.info("stopped")
    sys.stderr.flush()
    os._exit(0)


class _Node:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._name, self._slot = _claim_name(config.data_dir)
        # The workers load their libraries while this process loads its own.
        self._pool = None if config.role == "listener" else _start_pool(config, config.worker.processes)
        # A listener has no workers of its own, but must not decode an upload itself.
        self._previews = (self._pool or _start_pool(config, 1)) if config.serves_console else None

    def start(self) -> None:
        from thermo_pacs.service import retention
        from thermo_pacs.service.courier import Courier
        from thermo_pacs.service.listener import DicomListener
        from thermo_pacs.service.repeating import Repeater
        from thermo_pacs.service.store import outbox
        from thermo_pacs.service.store.database import Store
        from thermo_pacs.service.workflows import Workflows

        config, pool = self._config, self._pool
        store = Store(config)
        store.upgrade()
        self._workflows = Workflows(store, self._name, pool)
        self._couriers: list[Repeater] = []
        self._chores: list[Repeater] = []
        if pool:
            outbox.follow_config(store)
            couriers = {name: Courier(store, pool, name, self._name) for name in config.destinations}
            self._couriers = [
                Repeater(name, each.deliver_next, _COURIER_POLL_S, each.close) for name, each in couriers.items()
            ]
            self._chores = [
                Repeater("watch", self._workflows.watch, config.worker.takeover_s / 6),
                Repeater("retention", partial(retention.purge, store), retention.interval_s(config)),
            ]
            if store.file:
                self._chores.append(Repeater("checkpoint", store.checkpoint, _CHECKPOINT_S))
            store.wake_couriers = self._wake_couriers
            pool.wait_until_warm()
        if self._previews:
            from thermo_pacs.service.console.app import TIDY_INTERVAL_S, tidy

            self._chores.append(Repeater("console", partial(tidy, store), TIDY_INTERVAL_S))
            self._previews.wait_until_warm()
        self._listeners: list[_Listener] = [] if config.role == "worker" else [DicomListener(store)]
        if config.http:
            from thermo_pacs.service.web.app import HttpListener

            self._listeners.append(HttpListener(store, config.http, self._previews))
        self._workflows.start()
        gc.collect()
        gc.freeze()  # libraries stay, so no collection need walk them again
        for thread in (*self._couriers, *self._chores):
            thread.start()
        for listener in self._listeners:
            listener.start()

    def announce(self) -> None:
        config, listener, http = self._config, self._config.listener, self._config.http
        logs.announce(
            "ready",
            version=__version__,
            node=self._name,
            role=config.role,
            dicom=None if config.role == "worker" else f"{listener.ae_title}@{listener.host}:{listener.port}",
            http=http and f"{http.host}:{http.port}",
            destinations=list(config.destinations),
        )

    def _wake_couriers(self) -> None:
        for courier in self._couriers:
            courier.wake()

    def stop(self) -> None:
        deadline = time.monotonic() + GRACE_S
        for listener in self._listeners:
            listener.stop(max(0, deadline - time.monotonic()))
        for chore in self._chores:
            chore.end()
        self._workflows.stop(GRACE_S)
        deadline = time.monotonic() + GRACE_S
        for courier in self._couriers:
            courier.end()
        for thread in (*self._couriers, *self._chores):
            thread.join(max(0, deadline - time.monotonic()))
        with suppress(ThermoPacsError):
            self._workflows.leave()


def _start_pool(config: Config, size: int) -> Pool:
    # A worker has one core. Libraries that start a thread for each core would only get in one another's way.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    warm_up = partial(isolated.warm_up, isolated.Settings.of_every_route(config))
    return Pool(size, config.worker.timeout_s, config.log_level, warm_up)


def _claim_name(data_dir: Path) -> tuple[str, BaseFileLock]:
    """Unique among running nodes, and the same after a restart, so that a node resumes its own work at once."""
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        for number in itertools.count():
            with suppress(Timeout):
                (slot := FileLock(data_dir / f"node-{number}.lock", mode=0o600)).acquire(blocking=False)
                break
    except OSError as error:
        raise ThermoPacsError(f"Cannot write to data_dir {data_dir}: {error.strerror}.") from None
    place = hashlib.sha256(os.fsencode(data_dir.resolve())).hexdigest()[:6]
    return f"{socket.gethostname()}-{place}-{number}", slot
