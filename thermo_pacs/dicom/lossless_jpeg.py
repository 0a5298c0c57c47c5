"""Lossless JPEG (ITU-T T.81, annex H).

No library will do: pylibjpeg-libjpeg is under the GPL, GDCM crashes on damaged frames, and both decoders in
imagecodecs (80 MB) return wrong pixels for a damaged or shortened frame, with no error.
"""

import re
import struct
from array import array
from collections.abc import Callable, Iterator
from itertools import cycle, islice

import numpy as np

from thermo_pacs.model.arrays import Array

_FRAME, _TABLES, _SCAN, _RESTART_INTERVAL, _END = 0xC3, 0xC4, 0xDA, 0xDD, 0xD9
_MARKER = re.compile(rb"\xff([^\x00\xd0-\xd8\xff])")
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_CHUNK = 2**16  # bytes whose every bit is looked up at once
# From the neighbours to the left, above, and above left.
_PREDICTORS: dict[int, Callable[[Array, Array, Array], Array]] = {
    2: lambda a, b, c: b,
    3: lambda a, b, c: c,
    4: lambda a, b, c: a + b - c,
    5: lambda a, b, c: a + ((b - c) >> 1),
    6: lambda a, b, c: b + ((a - c) >> 1),
    7: lambda a, b, c: (a + b) >> 1,
}


def segments(stream: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Each marker of a JPEG or JPEG-LS stream, with its content and where that ends."""
    end = 0
    while (marker := _MARKER.search(stream, end)) and marker[1][0] != _END:
        end = marker.end() + int.from_bytes(stream[marker.end() : marker.end() + 2])
        yield marker[1][0], stream[marker.end() + 2 : end], end


def decode(stream: bytes) -> Array:
    """Rows × columns × components. The caller has checked the size that the stream declares."""
    tables: dict[int, Array] = {}
    planes: dict[int, Array] = {}
    frame, interval = b"", 0
    for marker, content, end in islice(segments(stream), 64):
        if marker == _FRAME:
            frame = frame or content
        elif marker == _TABLES:
            tables |= _huffman_tables(content)
        elif marker == _RESTART_INTERVAL:
            interval = int.from_bytes(content)
        elif marker == _SCAN:
            if not frame or set(frame[7::3]) != {0x11} or planes.keys() & set(content[1:-3:2]):
                raise ValueError("this is not lossless JPEG with one scan of each whole component")
            stop = _MARKER.search(stream, end)
            coded = stream[end : stop.start() if stop else None]
            scan = _scan(coded, frame, content, [tables[table >> 4] for table in content[2:-3:2]], interval)
            planes |= zip(content[1:-3:2], np.moveaxis(scan, 2, 0), strict=True)
    return np.stack([planes[component] for component in frame[6::3]], axis=2)


def _huffman_tables(content: bytes) -> Iterator[tuple[int, Array]]:
    """For each 16 bits that may come next: the code's length, and how many bits of difference follow it."""
    while content:
        lengths = np.repeat(np.arange(1, 17), list(content[1:17]))
        sizes = np.frombuffer(content, np.uint8, len(lengths), 17)
        if (1 << (16 - lengths)).sum() > 2**16 or sizes.max() > 16:
            raise ValueError("a Huffman table is invalid")
        known = np.repeat(np.stack([lengths, sizes]), 1 << (16 - lengths), axis=1)
        yield content[0] & 15, np.pad(known, ((0, 0), (0, 2**16 - known.shape[1]))).astype(np.uint8)
        content = content[17 + len(lengths) :]


def _scan(coded: bytes, frame: bytes, header: bytes, tables: list[Array], interval: int) -> Array:
    precision, rows, columns = struct.unpack_from(">B2H", frame)
    predictor, shift = header[-3], header[-1] & 15
    if interval % columns:
        raise ValueError("a restart interval ends within a row")
    height = interval // columns or rows
    tops = range(0, rows, height)
    strips = []
    for top, strip in zip(tops, _RESTART.split(coded)[: len(tops)], strict=True):
        shape = (min(height, rows - top), columns, len(tables))
        differences = _differences(strip.replace(b"\xff\0", b"\xff"), tables, int(np.prod(shape))).reshape(shape)
        differences[0, 0] += 1 << (precision - shift - 1)
        strips.append(_predict(differences, predictor))
    return np.asarray(np.concatenate(strips) << shift, np.uint16)


def _differences(coded: bytes, tables: list[Array], count: int) -> Array:
    """A code's length is looked up at every bit at once; only hopping from code to code is left to Python."""
    padded = coded + bytes(8)
    words = np.ndarray(len(coded) + 1, ">u8", padded, strides=(1,))
    strides = [table[0] + table[1] % 16 for table in tables]  # a size of 16 has no further bits
    stacked = np.stack(tables)
    differences = np.empty(count, np.int32)
    done = bit = 0
    while done < count:
        window = words[bit // 8 : bit // 8 + _CHUNK].astype(np.uint64)
        ahead = ((window >> 40).astype(np.uint32)[:, None] >> np.arange(8, 0, -1, dtype=np.uint32)).astype(np.uint16)
        hops = [stride[ahead.ravel()].tobytes() for stride in strides]
        starts, at, last = array("q"), bit % 8, ahead.size
        for hop in islice(cycle(hops), done % len(hops), count - done + done % len(hops)):
            if at >= last or not (step := hop[at]):
                break
            starts.append(at)
            at += step
        bit += at - bit % 8
        if not starts or bit > 8 * len(coded):
            raise ValueError("the coded pixels end early or hold an invalid code")
        first = np.frombuffer(starts, np.int64)
        lengths, sizes = stacked[(done + np.arange(len(first))) % len(tables), :, ahead.ravel()[first]].T.astype(int)
        bits = (window[first // 8] >> 24).astype(np.int64) >> (40 - first % 8 - lengths - sizes % 16) & (1 << sizes) - 1
        values = np.where(bits < (1 << sizes) // 2, bits - (1 << sizes) + 1, bits)
        differences[done : done + len(first)] = np.where(sizes == 16, 32768, values)
        done += len(first)
    if len(coded) - bit // 8 > 2:
        raise ValueError("the coded pixels outlast the frame")
    return differences


def _predict(samples: Array, predictor: int) -> Array:
    """Turns differences into samples in place, modulo 2¹⁶."""
    rows, columns, components = samples.shape
    samples[:, 0] = np.cumsum(samples[:, 0], axis=0) & 0xFFFF
    from_left = samples if predictor == 1 else samples[:1]
    np.cumsum(from_left, axis=1, out=from_left)
    from_left &= 0xFFFF
    if predictor != 1:
        flat = samples.reshape(-1, components)
        for diagonal in range(2, rows + columns - 1):  # a diagonal needs only the two before it
            row = np.arange(max(1, diagonal - columns + 1), min(rows, diagonal))
            at = row * columns + diagonal - row
            flat[at] = (
                flat[at] + _PREDICTORS[predictor](flat[at - 1], flat[at - columns], flat[at - columns - 1]) & 0xFFFF
            )
    return samples
