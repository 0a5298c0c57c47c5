"""What `demo --keep` shows in the console: phantom patients with a past, files to upload, and a login."""

import secrets
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from thermo_pacs.dicom.wrap import Order, wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.service.console import accounts
from thermo_pacs.service.console.templating import ROOT
from thermo_pacs.service.demo.clinic import Clinic
from thermo_pacs.service.store.audit import SERVICE

ACCOUNT = "demo"
_CALM: dict[str, Any] = {}
_LEFT, _RIGHT = {"hot_spot": Side.LEFT}, {"hot_spot": Side.RIGHT}
# Each phantom's given name, and its scenes a fortnight apart.
_STORIES: dict[str, list[dict[str, Any]]] = {
    "Alpha": [_CALM, _CALM, _CALM, _LEFT, _LEFT],
    "Bravo": [_CALM, _RIGHT, _CALM],
    "Charlie": [_CALM, {"sides": ()}],
    "Delta": [{"sides": (Side.RIGHT,)}],
}
_UNKNOWN_TO_EHR = "Delta"  # so that a delivery is held


def fill(clinic: Clinic) -> None:
    now = datetime.now().astimezone()
    for number, (name, scenes) in enumerate(_STORIES.items(), 2):
        born = date(1941 + 5 * number, 2 * number, 3 * number)
        patient = Patient(id=f"DEMO-{number}", family_name="Phantom", given_name=name, birth_date=born)
        for visit, scene in enumerate(scenes, 1):
            taken = now - timedelta(days=number + 14 * (len(scenes) - visit), minutes=17 * visit)
            image = Thermogram(phantom(10 * number + visit, **scene).celsius, Calibration.MEASURED, taken=taken)
            clinic.send(wrap(image, patient, Order(f"A{number}0{visit}")), known_to_ehr=name != _UNKNOWN_TO_EHR)
        if name != _UNKNOWN_TO_EHR:
            clinic.pacs.orders[f"A{number}99"] = patient


def write_samples(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for seed, (name, scene) in enumerate({"hot-spot": _LEFT, "symmetric": _CALM, "no-feet": {"sides": ()}}.items(), 1):
        np.savetxt(folder / f"{name}.csv", phantom(seed, (240, 320), **scene).celsius, "%.2f", ",")
    return folder


def login(clinic: Clinic) -> dict[str, str]:
    """Makes an admin, whose password is new each time."""
    http, password = clinic.store.config.http, secrets.token_hex(10)
    assert http is not None
    accounts.add(clinic.store, ACCOUNT, accounts.Role.ADMIN, password, SERVICE)
    return {"Console": f"http://{http.host}:{http.port}{ROOT}/", "Name": ACCOUNT, "Password": password}
