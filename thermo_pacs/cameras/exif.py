"""The two facts that we keep of a picture's metadata: when it was taken, and with which camera."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from PIL import ExifTags, Image

from thermo_pacs.model.thermogram import Thermogram


def exif_tags(picture: Image.Image) -> dict[str, object]:
    exif = picture.getexif()
    return {ExifTags.TAGS.get(tag, ""): value for tag, value in {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}.items()}


def with_capture(thermogram: Thermogram, tags: Mapping[str, object]) -> Thermogram:
    make, model = _text(tags, "Make"), _text(tags, "Model").strip("*")
    camera = model if model.lower().startswith(make.lower().partition(" ")[0]) else f"{make} {model}".strip()
    return replace(thermogram, taken=_taken(tags), camera=camera[:64] or None)


def _text(tags: Mapping[str, object], name: str) -> str:
    value = tags.get(name)
    return re.sub(r"[^ -\[\]-~]", "", value.partition("\0")[0]).strip() if isinstance(value, str) else ""


def _taken(tags: Mapping[str, object]) -> datetime | None:
    # Plain DateTime is when the file was last changed, so it comes last.
    for stage in ("Original", "Digitized", ""):
        with suppress(ValueError):
            taken = datetime.strptime(re.sub(r"\D", "", _text(tags, f"DateTime{stage}")[:19]), "%Y%m%d%H%M%S")
            with suppress(ValueError):
                return taken.replace(tzinfo=datetime.strptime(_text(tags, f"OffsetTime{stage}"), "%z").tzinfo)
            return taken
    return None
