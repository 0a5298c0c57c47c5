"""The largest input that we read, in any format."""

from thermo_pacs.model.errors import InputError

MAX_BYTES = 256 * 2**20  # of a file, and of what it inflates to
MAX_PIXELS = 4096 * 4096  # of one frame; the largest thermal sensors have 2048 × 1536
MAX_FRAMES = 2000


def check_bytes(size: int, what: str = "The file") -> None:
    if size > MAX_BYTES:
        raise InputError(f"{what} is larger than the limit of {MAX_BYTES // 2**20} MiB.")


def check_shape(rows: int, columns: int, frames: int = 1) -> None:
    if min(rows, columns, frames) < 1:
        raise InputError("The image has no pixels.")
    if rows * columns > MAX_PIXELS:
        raise InputError(f"The image has {columns} × {rows} pixels, more than the limit of {MAX_PIXELS:,}.")
    if frames > MAX_FRAMES:
        raise InputError(f"The image has {frames:,} frames, more than the limit of {MAX_FRAMES:,}.")
