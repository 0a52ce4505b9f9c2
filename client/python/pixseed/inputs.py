"""What a producer sends."""

import enum
import gzip
import os
import struct
import zlib
from pathlib import Path
from typing import Any, NamedTuple, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import wire

FilePath = Union[str, "os.PathLike[str]"]
Data = Union[bytes, bytearray, memoryview, NDArray[Any]]
PIXEL = np.dtype([("module", "<u4"), ("row", "<u2"), ("column", "<u2"), ("charge", "<u4")])


class Format(enum.IntEnum):
    CMS_RAW = wire.NUMBERS["Format"]["cms_raw"]  # one event of a raw.bin
    PIXELS = wire.NUMBERS["Format"]["pixels"]  # one event of any detector, from pack_pixels
    ITS_RAW = wire.NUMBERS["Format"]["its_raw"]  # the pages of one time frame


class Product(enum.IntFlag):
    HITS = 1
    TRACKS = 2
    VERTICES = 4
    ALL = 7


class Input(NamedTuple):
    """One event, or one time frame. Data that is writable is copied when it is submitted."""

    data: Data
    event: int
    run: int = 0
    lumisection: int = 0
    format: Format = Format.CMS_RAW
    products: int = Product.TRACKS | Product.VERTICES
    tag: Any = None  # the caller's own; it comes back with the outcome


def pack_pixels(module: ArrayLike, row: ArrayLike, column: ArrayLike, charge: ArrayLike = 1) -> bytes:
    """The data of an input of Format.PIXELS. The charge is in electrons, or 1 for a binary detector."""
    columns = np.broadcast_arrays(module, row, column, charge)
    pixels = np.empty(columns[0].shape, PIXEL)
    for name, values in zip(PIXEL.names or (), columns):
        with np.errstate(invalid="ignore"):
            pixels[name] = values
        if not np.array_equal(pixels[name], values):
            raise ValueError(f"each {name} must be a whole number from 0 to {np.iinfo(PIXEL[name]).max}")
    return pixels.tobytes()


def _event_end(raw: memoryview, begin: int) -> int:
    """Past the end of `raw` if the event is cut short."""
    unpack, end = struct.Struct("<I").unpack_from, begin + 4
    try:
        for _ in range(unpack(raw, begin)[0]):
            end += 8 + unpack(raw, end + 4)[0]
    except struct.error:
        return len(raw) + 1
    return end


def read_raw(path: FilePath, products: int = Product.TRACKS | Product.VERTICES, run: int = 0,
             lumisection: int = 0) -> list[Input]:
    """The events of a CMS raw.bin, plain or gzip, numbered from 1.

    If the file is cut short after its first event, the rest is one more input, which a daemon answers with an error.
    """
    contents = Path(path).read_bytes()
    if contents.startswith(b"\x1f\x8b\x08"):
        try:
            contents = gzip.decompress(contents)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path}: {error}") from None
    raw, begin = memoryview(contents), 0
    inputs: list[Input] = []
    while begin < len(raw):
        end = _event_end(raw, begin)
        if end > len(raw) and begin == 0:
            raise ValueError(f"{path}: not a CMS raw.bin, or cut short within its first event")
        inputs.append(Input(raw[begin:end], len(inputs) + 1, run, lumisection, Format.CMS_RAW, products))
        begin = end
    return inputs
