import cv2
import numpy as np
import pytest
from pydicom import dcmread
from pydicom.uid import RLELossless

from tests.support.studies import phantoms, run, site_rows, write_csv
from thermo_pacs import pipeline
from thermo_pacs.bundles.bundle import load
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.training.cases import label_picture
from thermo_pacs.training.manifest import read_manifest


@pytest.fixture
def rows(tmp_path):
    return site_rows(tmp_path)


def test_a_site_trains_its_own_labels_and_analyses_with_the_bundle(rows, tmp_path):
    manifest = write_csv(tmp_path / "site.csv", [{k: row[k] for k in ("file", "subject", "label")} for row in rows])
    run("train", "--network", "arch-lr", "--manifest", manifest, "-o", tmp_path / "ours", "--folds", 3)
    card = (tmp_path / "ours/docs/README.md").read_text()
    assert "18 frames of 18 subjects" in card
    assert "3 subject-wise folds" in card
    assert "INAOE" not in card + (tmp_path / "ours/configs/metadata.json").read_text()
    bundles = [load("sole_segmenter"), load(tmp_path / "ours")]
    ill, well = (
        pipeline.analyze(tmp_path / row["file"], pipeline.Options(bundles)).findings.classifications["ours"]
        for row in rows[:2]
    )
    assert "findings.json" in pipeline.analyze(tmp_path / "0.npy", pipeline.Options(bundles)).files()
    assert ill.score > 0.5 > well.score
    assert ill.title == "Resembles PAD or neuropathy, not healthy (research score)"


def test_a_manifest_as_a_spreadsheet_saves_it_reads_as_a_clean_one(rows, tmp_path):
    lines = [
        f"{row['subject']}; .\\{row['file']} ;{row['label'].upper() if n % 4 else row['label']};é"
        for n, row in enumerate(rows)
    ]
    text = "\r\n".join(["Étude 2026;;;", "", "Subject;FILE;Label;Remark", *lines[:5], ";;;", *lines[5:], ""])
    clean = read_manifest(write_csv(tmp_path / "clean.csv", rows), classifier=True)
    for encoding in ("cp1252", "utf-8-sig", "utf-16"):
        (tmp_path / "saved.csv").write_bytes(text.encode(encoding))
        saved = read_manifest(tmp_path / "saved.csv", classifier=True)
        assert (saved.marks(), list(saved.positives)) == (clean.marks(), list(clean.positives))
    assert list(clean.positives) == list(phantoms().positives[:18])


def test_positive_chooses_the_labels(rows, tmp_path):
    cases = read_manifest(write_csv(tmp_path / "site.csv", rows), True, ["pad"])
    assert cases.classes == ("healthy or neuropathy", "PAD")
    assert list(cases.positives) == [row["label"] == "PAD" for row in rows]


def changed(rows, **cells):
    return [rows[0] | cells, *rows[1:]]


@pytest.mark.parametrize(
    ("network", "change", "cause"),
    [
        ("vit", lambda rows: changed(rows, file="gone.npy"), "line 2: there is no file gone.npy"),
        ("vit", lambda rows: changed(rows, subject=""), "Line 2 has no subject"),
        ("vit", lambda rows: changed(rows, file="1.npy"), "1.npy is the same frame as"),
        ("vit", lambda rows: changed(rows, file="0-photo.png"), "0-photo.png"),
        ("vit", lambda rows: [row | {"label": "PAD"} for row in rows], "only one class, 'PAD'"),
        ("vit", lambda rows: [row for row in rows if row["label"] != "healthy"], "--positive"),
        ("vit", lambda rows: rows[:9], "too few subjects of 'PAD or neuropathy': 3"),
        ("vit", lambda rows: [{"file": row["file"]} for row in rows], "columns file, subject, label"),
        ("unet", lambda rows: [row | {"subject": "one"} for row in rows], "too few subjects: 1"),
        ("unet", lambda rows: changed(rows, mask="0-photo.png"), "must hold 0 for background"),
        ("unet", lambda rows: changed(rows, mask="small.png"), "4 × 4 pixels, but its frame 160 × 120"),
        ("unet", lambda rows: changed(rows, mask="0.npy"), "line 2 .*mask is damaged"),
        ("unet", lambda rows: changed(rows, fold="1"), "line 3: no fold"),
        (
            "unet",
            lambda rows: changed([row | {"fold": "train"} for row in rows], fold="Test", subject="s1"),
            "subject on both sides.*: s1",
        ),
    ],
)
def test_a_faulty_manifest_is_refused_before_training(network, change, cause, rows, tmp_path):
    cv2.imwrite(str(tmp_path / "small.png"), np.zeros((4, 4), np.uint8))
    manifest = write_csv(tmp_path / "site.csv", change(rows))
    with pytest.raises(InputError, match=cause):
        run("train", "--network", network, "--manifest", manifest, "-o", tmp_path / "ours", "--runs", tmp_path / "runs")
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("shape", [(240, 320), (243, 321)], ids=["binary", "fractional"])
def test_a_corrected_dicom_segmentation_becomes_a_mask(shape, tmp_path):
    def image(seed):
        scene = phantom(seed, shape, hot_spot=Side.LEFT, forehead=True)
        return wrap(Thermogram(scene.celsius, Calibration.MEASURED), Patient(id="PHANTOM"))

    def mask(file="0.dcm"):
        seg.save_as(tmp_path / "seg.dcm")
        manifest = write_csv(tmp_path / "site.csv", [{"file": file, "subject": "A", "mask": "seg.dcm"}])
        return read_manifest(manifest, classifier=False).all[0].labels

    for seed in (0, 1):
        image(seed).save_as(tmp_path / f"{seed}.dcm")
    results = pipeline.process(image(0))
    (tmp_path / "seg.dcm").write_bytes(results.files()["seg.dcm"])
    seg, found = dcmread(tmp_path / "seg.dcm"), results.examination.segmentation
    soles = {side: sole.region.full(shape) for side, sole in found.soles.items()}
    expected = label_picture(shape, soles, found.forehead and found.forehead.full(shape))
    assert any(segment.SegmentLabel.startswith("Hot spot") for segment in seg.SegmentSequence)
    assert np.array_equal(mask(), expected)

    frames = seg.pixel_array.copy()
    frames[:, :100], expected[:100] = 0, 0
    if seg.BitsAllocated == 1:
        seg.PixelData = np.packbits(frames, bitorder="little").tobytes()
    else:
        seg.compress(RLELossless, frames)
    assert np.array_equal(mask(), expected)
    with pytest.raises(InputError, match="drawn on another image"):
        mask("1.dcm")
    seg.SegmentSequence[0].SegmentLabel = "Segment 1"
    with pytest.raises(InputError, match="Rename the segment 'Segment 1'"):
        mask()


def test_photos_are_opened_only_when_asked_for(rows, tmp_path):
    manifest = write_csv(tmp_path / "site.csv", rows)
    assert np.array_equal(read_manifest(manifest, False, photo=True).all[0].photo, phantoms().all[0].photo)
    (tmp_path / rows[0]["photo"]).unlink()
    assert read_manifest(manifest, False).all[0].photo is None
