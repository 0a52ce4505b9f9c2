"""Outcomes, their events, and the events' tables as numpy arrays."""

from functools import cached_property
from typing import Any, Iterator, Mapping, Union

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from . import wire
from .connection import BadAnswer


def reason_name(reason: int) -> str:
    """Such as "fragment_crc"; "" for none, and "unknown" for one that only a later release knows."""
    return wire.NAMES["Reason"].get(reason, "unknown") if reason else ""


class Table(Mapping[str, NDArray[Any]]):
    """Read-only columns of `rows` entries, as attributes or by name. pixseed.proto explains each."""

    def __init__(self, name: str, message: Any, rows: int) -> None:
        self._name, self._message, self.rows = name, message, rows

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.__dict__ or column not in wire.TABLES[self._name]:
            dtype = wire.TABLES[self._name][column]
            data = getattr(self._message, column)
            if not data and self._name == "vertices" and column in ("x", "y"):
                data = bytes(len(self._message.z))
            if len(data) != self.rows * dtype.itemsize:
                raise BadAnswer(f"{self._name}.{column} does not have the {self.rows} rows of its table")
            self.__dict__[column] = np.frombuffer(data, dtype)
        array: NDArray[Any] = self.__dict__[column]
        return array

    def __getattr__(self, column: str) -> NDArray[Any]:
        if column.startswith("_") or column not in wire.TABLES[self._name]:
            raise AttributeError(f"there is no column '{column}'")
        return self[column]

    def __iter__(self) -> Iterator[str]:
        return iter(wire.TABLES[self._name])

    def __len__(self) -> int:
        return len(wire.TABLES[self._name])

    def __repr__(self) -> str:
        return f"<{self.rows} {self._name}: {', '.join(self)}>"


class Event:
    """The fields of the message Event. A table that was not asked for raises LookupError."""

    event: int
    run: int
    lumisection: int
    stage: str
    value: int
    limit: int
    conditions: int
    fragments: int
    pixels: int
    frame: int
    orbit: int
    bunch_crossing: int
    hits_count: int
    tracks_count: int
    track_hits_count: int
    vertices_count: int
    notes_count: int
    hits: Table
    tracks: Table
    track_hits: Table
    vertices: Table
    notes: Table

    def __init__(self, message: Any) -> None:
        self._message = message

    @property
    def status(self) -> str:
        """One of "ok", "degraded" and "error"."""
        return wire.NAMES["Status"].get(self._message.status, "error")

    @property
    def reason(self) -> str:
        return reason_name(self._message.reason)

    @cached_property
    def track_starts(self) -> NDArray[np.int64]:
        """The hits of track t are track_hits.hit[track_starts[t]:track_starts[t + 1]]."""
        return np.insert(np.cumsum(self.tracks.hit_count, dtype=np.int64), 0, 0)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in wire.TABLES:
            return getattr(self._message, name)
        if not self._message.HasField(name):
            raise LookupError(f"the {name} of event {self.event} were not among the products that were asked for")
        self.__dict__[name] = Table(name, getattr(self._message, name), getattr(self._message, f"{name}_count"))
        return self.__dict__[name]

    def __repr__(self) -> str:
        return (f"<event {self.event}: {self.status} {self.reason}".rstrip() +
                f", {self.hits_count} hits, {self.tracks_count} tracks, {self.vertices_count} vertices>")


class Outcome:
    """All that came of one input. It stays valid after its client is closed, and can be pickled.

    `data` is the Outcome message, and `tag` the input's. For a subscriber, `missed` counts the outcomes of the same
    daemon that were lost just before this one.
    """

    def __init__(self, data: Union[bytes, memoryview], tag: Any = None, missed: int = 0) -> None:
        self.data, self.tag, self.missed = data, tag, missed

    def __reduce__(self) -> tuple[Any, ...]:
        return Outcome, (bytes(self.data), self.tag, self.missed)

    @cached_property
    def events(self) -> list[Event]:
        """One event, or one for each readout frame of a time frame."""
        try:
            message = wire.Outcome.FromString(self.data)
        except DecodeError:
            raise BadAnswer("a result is not an Outcome message") from None
        if message.version != wire.VERSION:
            raise BadAnswer(f"an outcome has version {message.version}, and this release reads {wire.VERSION}")
        return [Event(event) for event in message.events]
