"""How long the visible photo stays. The service's parts run in this process, and the clock is the tests' own."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.service import as_file, thermogram
from thermo_pacs import pipeline
from thermo_pacs.dicom.photos import photo_instance
from thermo_pacs.dicom.read import read_bytes
from thermo_pacs.dicom.rejection import rejection_note
from thermo_pacs.service import actions, analyst, intake, photos, retention
from thermo_pacs.service.config import Config
from thermo_pacs.service.store import exams, files, jobs
from thermo_pacs.service.store.database import SQLITE_FILE, Store
from thermo_pacs.service.store.tables import Progress, deliveries

FACE = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
HERE = SimpleNamespace(call=lambda function, *arguments: function(*arguments))


class Site:
    def __init__(self, folder, monkeypatch, archive=True, **keep):
        share = {"type": "folder", "path": folder / "share", "archive": archive}
        config = Config(data_dir=folder, routes=[{"photo": True}], destinations={"share": share}, retention=keep)
        self.store, self.now = Store(config), time.time()
        self.store.upgrade()
        monkeypatch.setattr(Store, "enqueue", lambda *_: None)
        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(pipeline.Options, "needs_photo", True)
        self.source = thermogram(shape=FACE.shape[:2])
        self.photo = photo_instance(FACE, self.source)

    def send(self, *datasets):
        origin = intake.Origin("CAMERA", "THERMO_PACS", "127.0.0.1")
        return [intake.accept(self.store, as_file(dataset), origin).job_id for dataset in datasets]

    def job(self, job_id):
        with self.store.reading() as db:
            return jobs.get(db, job_id)

    def finish(self, job_id):
        analyst.run(self.store, HERE, job_id, self.job(job_id).ticket)
        with self.store.writing() as db:
            db.execute(deliveries.update().values(status=Progress.SENT))
            jobs.advance(db, job_id, jobs.get(db, job_id).stage)
        return self.job(job_id)

    def keeps(self, job_id, after_days):
        self.now += after_days * retention.DAY_S
        retention.purge(self.store)
        with self.store.reading() as db:
            return bool(files.get(db, job_id, 0, [files.SOURCE])) and not self.job(job_id).purged


@pytest.fixture
def site(tmp_path, monkeypatch):
    return lambda **settings: Site(tmp_path, monkeypatch, **settings)


@pytest.mark.parametrize("archive", [True, False])
def test_by_default_a_photo_goes_once_its_thermogram_is_old_and_leaves_no_trace(site, tmp_path, archive):
    site = site(archive=archive)
    photo, source, other = site.send(site.photo, site.source, thermogram(Modality="CT"))
    assert site.keeps(photo, after_days=200), "its thermogram has not been analysed yet"
    assert site.finish(source).stage == "analysed"
    assert site.keeps(photo, after_days=89)
    assert not site.keeps(photo, after_days=2)
    assert site.keeps(source, after_days=0) == (not archive)
    assert site.keeps(other, after_days=0)
    site.store.engine.dispose()
    assert FACE.tobytes()[20_000:20_064] not in (tmp_path / SQLITE_FILE).read_bytes()


def test_a_photo_waits_at_least_a_day_for_its_thermogram(site):
    site = site(days=0)
    (photo,) = site.send(site.photo)
    assert site.keeps(photo, after_days=0.9)
    assert not site.keeps(photo, after_days=0.2)


def test_a_photo_goes_at_once_when_it_or_its_thermogram_is_withdrawn(site):
    site = site()
    photo, source = site.send(site.photo, site.source)
    actions.withdraw(site.store, source, "test")
    assert not site.keeps(photo, after_days=0)

    (named,) = site.send(second := photo_instance(FACE, thermogram()))
    note = read_bytes(rejection_note([second]))
    note.ManufacturerModelName = "Another PACS"
    site.send(note, second)
    assert not site.keeps(named, after_days=0)


def test_without_its_photo_a_rerun_waits_and_the_results_stand(site):
    site = site(skipped_days=7)
    photo, source = site.send(site.photo, site.source)
    site.finish(source)
    assert not site.keeps(photo, after_days=8)
    actions.rerun(site.store, source, "test")
    held = site.finish(source)
    assert (held.status, held.reason, held.revision) == ("held", photos.AWAITED, 0)
    with site.store.reading() as db:
        assert exams.get(db, source).findings.status == "analysed"
    site.send(site.photo)
    renewed = site.finish(source)
    assert (renewed.stage, renewed.revision) == ("analysed", 1)
