"""A consumer's side of the protocol."""

import time
from collections import deque
from typing import Any, Iterator, Optional

import zmq
from google.protobuf.message import DecodeError

from . import wire
from .connection import BadAnswer, Client, Endpoints, deadline_after
from .inputs import FilePath
from .results import Outcome


class Subscriber(Client):
    """Gets copies of what daemons publish. It misses some if it falls behind; see Outcome.missed."""

    def __init__(self, endpoints: Endpoints, *, key: Optional[FilePath] = None,
                 server_key: Optional[FilePath] = None) -> None:
        super().__init__(endpoints, key, server_key)
        self._latest: dict[Any, tuple[int, int]] = {}  # the node and sequence that each socket last gave
        self._ready: deque[Any] = deque()
        try:
            for endpoint in self.endpoints:
                self._connect(self._socket(zmq.SUB, rcvhwm=256, subscribe=b""), endpoint)
        except BaseException:
            self.close()
            raise

    def receive(self, timeout: Optional[float] = None) -> Optional[Outcome]:
        """The next outcome, or None after `timeout` seconds."""
        deadline = deadline_after(timeout)
        while not self._ready:
            self._ready.extend(self._poll(deadline, 60))
            if not self._ready and time.monotonic() >= deadline:
                return None
        socket = self._ready.popleft()
        first, *frames = socket.recv_multipart(copy=False)
        try:
            header = wire.Publication.FromString(first.bytes)
        except DecodeError:
            header = wire.Publication()
        if header.version == 0 or len(frames) != 1:
            raise BadAnswer(f"{socket.last_endpoint.decode()} does not publish as a pixseed daemon does")
        node, sequence = self._latest.get(socket, (None, 0))
        self._latest[socket] = header.node, header.sequence
        return Outcome(frames[0].buffer, missed=max(0, header.sequence - sequence - 1) if node == header.node else 0)

    def __iter__(self) -> Iterator[Outcome]:
        while outcome := self.receive():
            yield outcome
