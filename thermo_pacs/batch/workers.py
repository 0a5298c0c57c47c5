"""Spreads a batch over the cores."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

import cv2

from thermo_pacs.batch.analysis import Outcome, Settings, analyse, refuse
from thermo_pacs.batch.folders import Task

_FILES_A_WORKER = 8  # fewer do not repay its start


def outcomes(tasks: list[Task], settings: Settings, jobs: int | None, prepare: Callable[[], None]) -> Iterator[Outcome]:
    """In the order in which they finish. `prepare` runs once in each worker, if there are any."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(jobs, len(tasks)) if jobs else min(cores, len(tasks) // _FILES_A_WORKER)
    if workers > 1:
        return in_workers(tasks, settings, workers, prepare)
    return (analyse(task, settings) for task in tasks)


def in_workers(tasks: list[Task], settings: Settings, workers: int, prepare: Callable[[], None]) -> Iterator[Outcome]:
    waiting = deque(tasks)
    while waiting:
        running: dict[Future[Outcome], Task] = {}
        try:
            with ProcessPoolExecutor(workers, get_context("spawn"), _start_worker, (prepare,)) as pool:
                while waiting or running:
                    while waiting and len(running) < 2 * workers:
                        running[pool.submit(analyse, waiting[0], settings)] = waiting[0]
                        waiting.popleft()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield future.result()
                        del running[future]
        except BrokenProcessPool:
            # A worker died. Each file that was under way runs again alone, to find the one at fault.
            for task in running.values():
                if len(tasks) > 1:
                    yield from in_workers([task], settings, 1, prepare)
                else:
                    yield refuse(task, "The file crashed its worker, or took more memory than there is.")


def _start_worker(prepare: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the run, between files
    cv2.setNumThreads(1)
    prepare()
