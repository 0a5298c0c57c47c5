"""Names and permissions of the files that commands write."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path


def output_names(path: Path) -> Iterator[str]:
    """The input's stem, and then the names to try if that is taken."""
    stem = path.stem.strip(". ").encode(errors="replace")[:200].decode(errors="ignore") or "input"
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))


def write_private(path: Path, content: bytes) -> None:
    """A patient's data: closed to users beyond the owner's group, whatever the umask allows."""
    path.touch(0o660)
    path.write_bytes(content)
