import multiprocessing
import os
import signal

from thermo_pacs.batch.analysis import Settings
from thermo_pacs.batch.folders import assign
from thermo_pacs.batch.workers import in_workers
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cli.reading import quieten_libraries


def test_a_dying_worker_loses_no_file(tmp_path):
    paths = [tmp_path / f"{number}.csv" for number in range(5)]
    for path in paths:
        path.write_text("text")
    tasks = assign(paths, tmp_path / "out")
    outcomes = in_workers(tasks, Settings(ReadOptions(), (), mirrored=False), 1, quieten_libraries)
    others = set(multiprocessing.active_children())
    first = next(outcomes)
    (worker,) = set(multiprocessing.active_children()) - others
    os.kill(worker.pid, signal.SIGKILL)
    reasons = dict([first, *outcomes])
    assert set(reasons) == set(tasks)
    assert all("no matrix" in reason for reason in reasons.values())
