"""The largest input that we read, in any format, and the guard around other people's decoders."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZipFile

from thermo_pacs.model.errors import InputError

MAX_BYTES = 128 * 2**20  # of a file, and of what it inflates to
MAX_PIXELS = 4096 * 3072  # of one frame; four times a 2048 × 1536 super-resolution thermogram
MAX_SIDE = 8192
MAX_FRAMES = 2000


def check_bytes(size: int, what: str = "The file") -> None:
    if size > MAX_BYTES:
        raise InputError(f"{what} is larger than the limit of {MAX_BYTES // 2**20} MiB.")


def check_archive(archive: ZipFile) -> None:
    # zipfile never inflates a member past its declared size.
    check_bytes(sum(member.file_size for member in archive.infolist()), "Once inflated, the file")


def check_shape(rows: int, columns: int, frames: int = 1) -> None:
    if min(rows, columns, frames) < 1:
        raise InputError("The image has no pixels.")
    if rows * columns > MAX_PIXELS or max(rows, columns) > MAX_SIDE:
        raise InputError(
            f"The image, of {columns} × {rows} pixels or more, passes the limit of "
            f"{MAX_PIXELS:,} pixels and {MAX_SIDE:,} a side."
        )
    if frames > MAX_FRAMES:
        raise InputError(f"The image has {frames:,} frames, more than the limit of {MAX_FRAMES:,}.")


def file_bytes(path: str | Path) -> bytes:
    path = Path(path)
    try:
        check_bytes(path.stat().st_size)
        if not path.is_file():
            raise InputError("This is not a file.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"The file cannot be opened: {error.strerror}.") from error
    if not data:
        raise InputError("The file is empty.")
    return data


@contextmanager
def decoding(what: str, quote: bool = True) -> Iterator[None]:
    """Decoders raise nearly every type of exception on a damaged file. `quote` passes on its words."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[: 200 * quote] or type(error).__name__
        raise InputError(f"{what} is damaged, cut short or of a kind that cannot be read ({cause}).") from error
