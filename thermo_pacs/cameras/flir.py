"""FLIR radiometric JPEG.

flyr reads the camera's constants and does the radiometry. The container is opened here, because flyr knows one
byte order only and loops over pixels in Python.
"""

import math
import struct
from io import BytesIO

import flyr
import numpy as np
from flyr.thermal import parse_camera_info
from PIL import Image

from thermo_pacs.cameras.limits import check_shape
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration, Thermogram

RAW, _CAMERA = 1, 32  # record types
RECORD_HEADER = 32
_RANGE = 152  # where the camera record holds the highest and lowest kelvin that it vouches for


def read_flir(chunks: list[bytes], options: ReadOptions) -> Thermogram | None:
    """`chunks` are the JPEG's FLIR segments. None if the camera saved a picture alone."""
    records = flir_records(chunks, (RAW, _CAMERA))
    if len(records) < 2:
        return None
    camera = records[_CAMERA]
    if byte_order(camera) == ">":  # every field that we use has four bytes
        camera = np.frombuffer(camera, np.uint32, len(camera) // 4).byteswap().tobytes()
    settings = parse_camera_info(BytesIO(camera), (0, _CAMERA, 0, len(camera)))
    own = settings["emissivity"]
    if options.emissivity == "file":
        notes = [f"Temperatures use the camera's own emissivity setting of {own:.2f}."]
    else:
        settings["emissivity"] = options.emissivity
        notes = [f"Temperatures use an emissivity of {options.emissivity:g}; the camera was set to {own:.2f}."]
    notes.append(
        f"The camera's settings for reflected temperature ({settings['reflected_apparent_temperature'] - 273.15:.1f} "
        f"°C) and distance ({settings['object_distance']:.1f} m) were kept."
    )
    with np.errstate(all="ignore"):  # for each count once, and not for each pixel
        kelvin = flyr.FlyrThermogram(np.arange(2**16, dtype=np.uint16)[None], _one_air_path(settings)).kelvin[0]
    highest, lowest = struct.unpack_from("<2f", camera, _RANGE)
    if 0 < lowest < 273 and highest > 318:
        kelvin = np.clip(kelvin, lowest, highest)
    celsius = np.where(np.isfinite(kelvin), kelvin - 273.15, np.nan).astype(np.float32)[_raw(records[RAW])]
    if np.isnan(celsius).all():
        raise InputError("The FLIR file holds no usable calibration.")
    return Thermogram(celsius, Calibration.MEASURED, notes=tuple(notes))


def flir_records(chunks: list[bytes], kinds: tuple[int, ...]) -> dict[int, bytes]:
    chunks = sorted(chunks, key=lambda chunk: chunk[6])
    if [chunk[6] for chunk in chunks] != list(range(chunks[0][7] + 1)):
        raise InputError("Part of the FLIR file's thermal data is missing. Copy the file from the camera again.")
    container = b"".join(chunk[8:] for chunk in chunks)
    order = ">" if container[20] == 0 else "<"  # the version, about 100, shows the byte order
    start, count = struct.unpack_from(f"{order}2I", container, 24)
    records: dict[int, bytes] = {}
    for kind, offset, length in struct.iter_unpack(f"{order}H10x2I12x", container[start : start + 32 * count]):
        if kind in kinds and kind not in records:
            records[kind] = container[offset : offset + length]
    return records


def byte_order(record: bytes) -> str:
    return ">" if record[0] == 0 else "<"  # each record opens with the number 2


def _raw(record: bytes) -> Array:
    order, body = byte_order(record), record[RECORD_HEADER:]
    columns, rows = struct.unpack_from(f"{order}2H", record, 2)
    check_shape(rows, columns)
    if not body.startswith(b"\x89PNG"):
        if len(body) < 2 * rows * columns:
            raise InputError("The FLIR file's thermal data is cut short or compressed in an unknown way. Export a CSV.")
        return np.frombuffer(body, f"{order}u2", rows * columns).reshape(rows, columns)
    with Image.open(BytesIO(body), formats=["PNG"]) as png:
        check_shape(png.height, png.width)
        raw = np.asarray(png).astype(np.uint16)
    # Most cameras put little-endian words into the big-endian PNG, and a few do not. The wrong order is noise.
    return min(raw, raw.byteswap(), key=lambda words: np.abs(np.diff(words.astype(np.int32))).mean())


def _one_air_path(settings: dict[str, float]) -> dict[str, float]:
    """flyr's settings for the air as FLIR Tools models it: one path, where flyr has two halves.

    The halves absorb more, by up to 0.2 °C. So flyr gets no distance, and one "window" that passes and emits
    what the air and the real window do together.
    """
    air = settings["atmospheric_temperature"] - 273.15
    water = settings["relative_humidity"] / (100 if settings["relative_humidity"] > 2 else 1)  # some store per cent
    water *= math.exp(1.5587 + 6.939e-2 * air - 2.7816e-4 * air**2 + 6.8455e-7 * air**3)
    first, second = (
        math.exp(
            -math.sqrt(settings["object_distance"])
            * (settings[f"atmospheric_trans_alpha{n}"] + settings[f"atmospheric_trans_beta{n}"] * math.sqrt(water))
        )
        for n in (1, 2)
    )
    through_air = settings["atmospheric_trans_x"] * first + (1 - settings["atmospheric_trans_x"]) * second
    window = settings["ir_window_transmission"]
    from_air, from_window = (1 - through_air) * window, 1 - window
    emitters = (settings["atmospheric_temperature"], settings["ir_window_temperature"])
    return settings | {
        "object_distance": 0,
        "ir_window_transmission": through_air * window,
        "ir_window_temperature": float(np.average(emitters, weights=(from_air + 1e-12, from_window))),
    }
