"""Simulated patients as a research group would keep them, and the commands that study them."""

import csv
from functools import cache

import cv2
import numpy as np
from typer.testing import CliRunner

from thermo_pacs.cli.main import app
from thermo_pacs.training import sources

TINY = {"size": 32, "width": 0.125, "batch": 8, "rate": 0.01, "pretrained": False}


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False, env={"THERMO_PACS_DATA": None})


@cache
def phantoms(held_out=False):
    return sources.simulated_labels(18 if held_out else 36, photo=True, held_out=held_out)


def site_rows(folder, count=18):
    """Writes a frame, a mask and a photo for each subject, and returns a manifest's rows."""
    rows = []
    for number, case in enumerate(phantoms().all[:count]):
        np.save(folder / f"{number}.npy", case.thermogram.pixels)
        cv2.imwrite(str(folder / f"{number}-mask.png"), case.labels)
        cv2.imwrite(str(folder / f"{number}-photo.png"), case.photo[..., ::-1])
        label = ("neuropathy", "PAD")[number % 2] if case.positive else "healthy"
        files = {"file": f"{number}.npy", "mask": f"{number}-mask.png", "photo": f"{number}-photo.png"}
        rows.append({**files, "subject": f"S{number}", "label": label})
    return rows


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path
