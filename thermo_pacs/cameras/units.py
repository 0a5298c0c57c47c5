"""Stored numbers as °C. A unit that a file does not name is assumed only where feet allow no other."""

import re

import numpy as np

from thermo_pacs.cameras.options import ReadOptions, Unit
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration, Thermogram

SYMBOLS = {Unit.CELSIUS: "°C", Unit.FAHRENHEIT: "°F", Unit.KELVIN: "kelvin", Unit.NONE: "no unit"}
_ZERO_K = -273.15
_HOTTEST = 1e5
# Where the middle value of a frame with feet can lie. The ranges do not overlap.
_TYPICAL = {Unit.CELSIUS: (-60, 50), Unit.FAHRENHEIT: (50, 115), Unit.KELVIN: (255, 325)}
_USUAL_SLOPES = {Unit.CELSIUS: (1, 0.1, 0.01), Unit.FAHRENHEIT: (1,), Unit.KELVIN: (1, 0.1, 0.04, 0.01)}
_MASKS = "For masks alone, give --unit none."
_NAMES = {
    Unit.CELSIUS: r"c|cel|celsius|centigrade|℃",
    Unit.FAHRENHEIT: r"f|fahrenheit|℉",
    Unit.KELVIN: r"k|kelvins?",
}


def unit_named(name: str) -> Unit | None:
    """The unit that a short label stands for: `Cel`, `[degF]`, `°C`, `TEMP_K`, `degrees Celsius`."""
    bare = re.sub(r"temp(erature)?|deg(rees?)?|[^a-z℃℉]", "", name.lower())
    return next((unit for unit, pattern in _NAMES.items() if re.fullmatch(pattern, bare)), None)


def to_celsius(values: Array, unit: Unit) -> Array:
    if unit is Unit.FAHRENHEIT:
        return np.asarray((values - 32) / 1.8)
    return values + _ZERO_K if unit is Unit.KELVIN else values


def readings(values: Array, unit: Unit) -> Image:
    """°C, with NaN for the marks that stand for no reading: a zero background, −9999 and the like."""
    celsius = to_celsius(values, unit)
    if np.fmin.reduce(celsius, axis=None) > 1 and np.fmax.reduce(celsius, axis=None) < _HOTTEST:  # the usual frame
        return celsius.astype(np.float32)
    missing = ~((celsius > _ZERO_K + 1) & (celsius < _HOTTEST))
    for plane in (celsius,) if unit is Unit.CELSIUS else (celsius, values):
        missing |= _zero_background(plane)
    return np.where(missing, np.nan, celsius).astype(np.float32)


def _zero_background(values: Array) -> Array:
    # A scene that really passes through zero has more values near zero than at it.
    size = np.abs(values)
    zero: Array = size < 5e-4
    return zero if 2 * np.count_nonzero(zero) > np.count_nonzero(size < 1) else np.zeros_like(zero)


def settle_unit(stated: Unit | None, options: ReadOptions) -> Unit | None:
    if stated and options.unit not in (None, stated, Unit.NONE):
        raise InputError(
            f"The file gives its values in {SYMBOLS[stated]}, but the unit option says {SYMBOLS[options.unit]}. "
            "Leave out --unit, or correct the file."
        )
    return options.unit or stated


def typical_unit(values: Array) -> Unit | None:
    """The unit in which these values could be a frame with feet."""
    middle = _middle(values)
    return next((unit for unit, (low, high) in _TYPICAL.items() if low <= middle < high), None)


def _known(values: Array) -> Array:
    known: Array = values[np.isfinite(values) & (values != 0) & (values > _ZERO_K + 1)]
    if not known.size:
        raise InputError("The image holds no reading.")
    return known


def _middle(values: Array) -> float:
    return float(np.median(_known(values)))


def calibrate(values: Array, options: ReadOptions, stated: Unit | None = None, hint: Unit | None = None) -> Thermogram:
    """`stated` is the unit that the file gives for these values; `hint` one that it uses for something else."""
    values = values.astype(np.float64)
    notes: tuple[str, ...] = ()
    unit = settle_unit(stated, options)
    if unit is Unit.NONE:
        return Thermogram(np.where(np.isfinite(values), values, np.nan).astype(np.float32), Calibration.NONE)
    if options.slope and _whole(_known(values)):
        values = np.where(_zero_background(values), np.nan, values * options.slope + options.intercept)
        notes = (f"Counts were converted with a slope of {options.slope:g} and an intercept of {options.intercept:g}.",)
    elif unit is None:
        _refuse_counts(_known(values))
    if unit is None:
        unit = _assume_unit(values, hint)
        notes += (f"The file names no unit for its values; their size fits only {SYMBOLS[unit]}.",)
    return Thermogram(readings(values, unit), Calibration.MEASURED, notes=notes)


def _whole(known: Array) -> bool:
    return bool((known == np.rint(known)).all())


def _refuse_counts(known: Array) -> None:
    if _whole(known):
        middle = np.median(known)
        fits = [
            f"{'' if slope == 1 else f'--slope {slope} '}--unit {unit} (which gives about {celsius:.0f} °C)"
            for unit, slopes in _USUAL_SLOPES.items()
            for slope in slopes
            if 5 <= (celsius := to_celsius(middle * slope, unit)) <= 42
        ]
        raise InputError(
            f"The file holds whole numbers from {known.min():g} to {known.max():g} and does not say what they count. "
            f"Check in the camera's manual, and give {' or '.join(fits) or '--slope, --intercept and --unit'}. {_MASKS}"
        )
    if known.min() >= 0 and known.max() <= 1:
        raise InputError(f"The values lie between 0 and 1, so they are no temperatures. {_MASKS}")


def _assume_unit(values: Array, hint: Unit | None) -> Unit:
    unit = typical_unit(values)
    # 80 may be skin in °F or a hot surface in °C, so °F needs the file's own word.
    if unit and unit is (hint or (Unit.KELVIN if unit is Unit.KELVIN else Unit.CELSIUS)):
        return unit
    likely = f"They look like {SYMBOLS[unit]}: if so, give --unit {unit}" if unit else "Give --unit C, F or K"
    raise InputError(
        f"The file does not name the unit of its values, which lie around {_middle(values):.1f}. {likely}. {_MASKS}"
    )
