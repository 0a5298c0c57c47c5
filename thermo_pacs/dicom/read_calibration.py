"""How a frame's stored values become temperatures: by a Real World Value Mapping, or else by the rescale."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from thermo_pacs.cameras.options import ReadOptions, Unit
from thermo_pacs.cameras.units import calibrate, readings, settle_unit, to_celsius, typical_unit, unit_named
from thermo_pacs.dicom.read_exam import text
from thermo_pacs.dicom.read_pixels import as_stored, lossy_compression
from thermo_pacs.dicom.wrap import ESTIMATED_LABEL, is_wrapped
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration, Thermogram

_KELVIN_PREFIXES = {"mK": 1e-3, "cK": 1e-2, "dK": 1e-1}
_AGREEMENT_C = 0.05
_MAX_MAPPINGS = 64


@dataclass(frozen=True)
class _Rescale:
    slope: float
    intercept: float
    label: str

    @property
    def unit(self) -> Unit | None:
        return Unit.KELVIN if self.label in _KELVIN_PREFIXES else unit_named(self.label)

    @property
    def is_temperature(self) -> bool:
        return self.unit is not None or self.label.upper() in ("TEMP", "TEMPERATURE")

    @property
    def is_identity(self) -> bool:
        return (self.slope, self.intercept) == (1, 0)

    def apply(self, values: Array) -> Array:
        return (values * self.slope + self.intercept) * _KELVIN_PREFIXES.get(self.label, 1)


def levels(dataset: Dataset, index: int) -> Iterator[Dataset]:
    """Where a frame's attributes can be, the most particular first."""
    yield from (dataset.get("PerFrameFunctionalGroupsSequence") or [])[index : index + 1]
    yield from (dataset.get("SharedFunctionalGroupsSequence") or [])[:1]
    yield dataset


def is_calibrated(dataset: Dataset, index: int) -> bool:
    return bool(_mappings(dataset, index)) or _rescale(dataset, index).is_temperature


def temperatures(dataset: Dataset, index: int, stored: Array, known: Array, options: ReadOptions) -> Thermogram | None:
    """None where nothing makes temperatures of the values. `known` is `stored` with NaN for padding."""
    if options.unit is Unit.NONE:
        return None
    rescale = _rescale(dataset, index)
    mappings = _mappings(dataset, index)
    if mappings and _outlived(dataset, mappings):
        if not rescale.is_temperature:
            raise InputError("Lossy compression has rescaled the pixels but not their temperature mapping.")
        mappings = []
    if mappings:
        return _mapped(mappings, rescale, stored, known, options)
    values = rescale.apply(known)
    if rescale.is_temperature:
        return calibrate(values, options if rescale.is_identity else _without_slope(options), rescale.unit)
    if is_wrapped(dataset) or any(level.get("RealWorldValueMappingSequence") for level in levels(dataset, index)):
        return None  # the values are known to be something else
    if options.slope:
        return calibrate(known, options)
    if rescale.is_identity and stored.dtype.kind != "f":
        return None
    if options.unit or _could_be_feet(values):
        return calibrate(values, options, None, Unit.CELSIUS if typical_unit(values) is Unit.CELSIUS else None)
    return None


def _without_slope(options: ReadOptions) -> ReadOptions:
    return options.model_copy(update={"slope": None})


def _could_be_feet(values: Array) -> bool:
    """Values of no stated unit may be anything, so all of them must fit a room with skin in it."""
    unit = typical_unit(values)
    if unit is not Unit.CELSIUS and unit is not Unit.KELVIN:
        return False
    coldest, warmest = np.nanpercentile(readings(values, unit), [1, 99])
    return bool(coldest >= 5 and 18 <= warmest <= 45)


def _rescale(dataset: Dataset, index: int) -> _Rescale:
    for level in levels(dataset, index):
        for item in (*(level.get("PixelValueTransformationSequence") or ()), level):
            slope, intercept = item.get("RescaleSlope"), item.get("RescaleIntercept")
            if slope is not None or intercept is not None:
                return _Rescale(float(1 if slope is None else slope), float(intercept or 0), text(item, "RescaleType"))
    return _Rescale(1, 0, "")


def _mappings(dataset: Dataset, index: int) -> list[tuple[Dataset, Unit, float]]:
    """The items that map to a temperature, each with its unit and the factor of that unit's prefix."""
    items = next(filter(None, (level.get("RealWorldValueMappingSequence") for level in levels(dataset, index))), ())
    found = []
    for item in items:
        for code in (item.get("MeasurementUnitsCodeSequence") or [])[:1]:
            value = text(code, "CodeValue")
            if value in _KELVIN_PREFIXES:
                found.append((item, Unit.KELVIN, _KELVIN_PREFIXES[value]))
            elif unit := unit_named(value) or unit_named(text(code, "CodeMeaning")):
                found.append((item, unit, 1.0))
    return found


def _outlived(dataset: Dataset, mappings: list[tuple[Dataset, Unit, float]]) -> bool:
    """A transcoder that cuts 16 bits down to 8 mends the rescale and leaves the mapping as it was."""
    last = max(item.get("RealWorldValueLastValueMapped") or 0 for item, _, _ in mappings)
    return bool(lossy_compression(dataset)) and last >= 2 ** int(dataset.get("BitsStored") or 64)


def _mapped(
    mappings: list[tuple[Dataset, Unit, float]], rescale: _Rescale, stored: Array, known: Array, options: ReadOptions
) -> Thermogram:
    if len(mappings) > _MAX_MAPPINGS:
        raise InputError(f"The image has more temperature mappings than the limit of {_MAX_MAPPINGS}.")
    if options.unit not in {unit for _, unit, _ in mappings}:
        settle_unit(mappings[0][1], options)
    parts = (readings(_apply(item, stored, known, factor), unit) for item, unit, factor in mappings)
    celsius = next(parts)
    for mapped in parts:  # items cover different ranges, or the same in different units
        _check_agreement(celsius, mapped, "two of its Real World Value Mappings")
        celsius = np.where(np.isnan(celsius), mapped, celsius)
    if np.isnan(celsius).all():
        raise InputError("No pixel lies within the range of the Real World Value Mapping.")
    if rescale.is_temperature and not rescale.is_identity:
        sample = np.s_[:: len(stored) // 32 + 1]
        values = rescale.apply(known[sample])
        # A bare "TEMP" may mean any unit.
        readings_in = [to_celsius(values, unit) for unit in ([rescale.unit] if rescale.unit else list(Unit)[:3])]
        closest = min(readings_in, key=lambda other: np.nansum(np.abs(other - celsius[sample])))
        _check_agreement(celsius[sample], closest, "its rescale and its Real World Value Mapping")
    estimated = any(text(item, "LUTLabel") == ESTIMATED_LABEL for item, _, _ in mappings)
    return Thermogram(celsius, Calibration.ESTIMATED if estimated else Calibration.MEASURED)


def _check_agreement(first: Array, second: Array, what: str) -> None:
    if (np.abs(first - second) > _AGREEMENT_C).any():
        raise InputError(
            f"The image is ambiguous: {what} give temperatures up to {np.nanmax(np.abs(first - second)):.2f} °C "
            "apart. Have the sender correct it, or set the unit option to none for masks alone."
        )


def _apply(item: Dataset, stored: Array, known: Array, factor: float) -> Array:
    first, last = _mapped_range(item, stored)
    inside = (known >= first) & (known <= last)
    if (table := item.get("RealWorldValueLUTData")) is not None:
        # Past 8,191 entries the table outgrows explicit VR's length field, and arrives as bytes.
        table = np.frombuffer(table, "<f8") if isinstance(table, bytes) else np.array(table, np.float64, ndmin=1)
        if len(table) != last - first + 1:
            raise InputError("The Real World Value Mapping's table does not have an entry for each value of its range.")
        return np.where(inside, (table * factor)[np.where(inside, known - first, 0).astype(np.intp)], np.nan)
    slope, intercept = item.get("RealWorldValueSlope"), item.get("RealWorldValueIntercept")
    if slope is None or intercept is None:
        raise InputError("The Real World Value Mapping has neither a slope and an intercept nor a table.")
    values: Array = known * (slope * factor)
    values += intercept * factor
    values[~inside] = np.nan
    return values


def _mapped_range(item: Dataset, stored: Array) -> tuple[float, float]:
    first, last = (item.get(f"DoubleFloatRealWorldValue{end}ValueMapped") for end in ("First", "Last"))
    if first is not None and last is not None:
        # The ends are often the data's own, before they were rounded to 32 bits.
        return first - 1e-6 * abs(first), last + 1e-6 * abs(last)
    first, last = (item.get(f"RealWorldValue{end}ValueMapped") for end in ("First", "Last"))
    if first is None or last is None:
        return -np.inf, np.inf
    first, last = as_stored(first, stored), as_stored(last, stored)
    if stored.dtype.kind == "f":  # whole ends, cut from those of the data
        return (first - 1, last + 1) if first < last else (-np.inf, np.inf)
    # Sixteen bits cannot name the ends of wider pixels, and 0 to 65535 on signed ones means "all".
    return (first, last) if first <= last and stored.dtype.itemsize <= 2 else (-np.inf, np.inf)
