"""Calls that are started before anybody asks for them."""

import os

import pytest

from tests.support.processes import wait_for
from thermo_pacs.service.pool import Pool, WorkerFaultError


def test_a_foreseen_call_answers_once_and_only_for_the_same_arguments(tmp_path):
    pool = Pool(1, 60, "error", int)
    pool.wait_until_warm()
    try:
        assert pool.foresee(os.mkdir, tmp_path / "foreseen")
        wait_for((tmp_path / "foreseen").exists)
        pool.call(os.mkdir, tmp_path / "other")
        assert (tmp_path / "other").exists()
        pool.call(os.mkdir, tmp_path / "foreseen")
        with pytest.raises(WorkerFaultError, match="FileExistsError"):
            pool.call(os.mkdir, tmp_path / "foreseen")
    finally:
        pool._idle.get().end()
