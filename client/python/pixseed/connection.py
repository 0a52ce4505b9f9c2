"""What a producer and a subscriber share: sockets, CURVE keys and errors."""

import math
import re
import time
from pathlib import Path
from typing import Any, Optional, Sequence, TypeVar, Union

import zmq

from .inputs import FilePath

Self = TypeVar("Self", bound="Client")
Endpoints = Union[str, Sequence[str]]


class Error(Exception):
    """The client stays usable after one, and keeps its inputs."""


class Unreachable(Error):
    """No daemon has been usable for 10 s, or for the timeout if that is shorter."""


class BadAnswer(Error):
    """A peer refused a batch for good, or does not speak the protocol."""


def read_key(path: FilePath, kind: str) -> bytes:
    """From a file of pixseed keygen. No message shows a key."""
    text = Path(path).read_text("utf-8-sig", "replace")
    if "\0" in text:
        raise ValueError(f"{path}: holds zero bytes; save it as UTF-8 text")
    keys = re.findall(rf'^[ \t]*{kind}[ \t]*[=:][ \t]*"?([-0-9a-z.:+=^!/*?&<>()\[\]{{}}@%$#]{{40}})(?:"|\s|$)', text,
                      re.IGNORECASE | re.MULTILINE | re.ASCII)
    if len(keys) != 1:
        raise ValueError(f'{path}: expected one line {kind} = "40 characters of Z85", as pixseed keygen writes')
    return str(keys[0]).encode()


def deadline_after(seconds: Optional[float]) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds


class Client:
    """One thread at a time may use a client, and it does not survive a fork."""

    def __init__(self, endpoints: Endpoints, key: Optional[FilePath], server_key: Optional[FilePath]) -> None:
        self.endpoints = [endpoints] if isinstance(endpoints, str) else list(endpoints)
        if not 1 <= len(self.endpoints) <= 1024:
            raise ValueError("a client needs from 1 to 1024 endpoints")
        self._options: dict[str, object] = {"linger": 0, "tcp_keepalive": 1, "tcp_keepalive_idle": 30,
                                            "tcp_keepalive_intvl": 5}
        if key and server_key:
            secret = read_key(key, "secret")
            self._options.update(curve_secretkey=secret, curve_publickey=zmq.curve_public(secret),
                                 curve_serverkey=read_key(server_key, "public"))
        elif key or server_key:
            raise ValueError("CURVE needs both a key and a server key")
        self._context: Any = zmq.Context(min((len(self.endpoints) + 3) // 4, 8))
        self._context.set(zmq.MAX_SOCKETS, 1024 + 6 * len(self.endpoints))
        self._poller: Any = zmq.Poller()

    def _socket(self, kind: int, **options: object) -> Any:
        socket = self._context.socket(kind)
        for name, value in options.items():
            setattr(socket, name, value)
        self._poller.register(socket, zmq.POLLIN)
        return socket

    def _connect(self, socket: Any, endpoint: str) -> None:
        try:
            socket.ipv6 = "[" in endpoint
            for name, value in self._options.items():
                setattr(socket, name, value)
            socket.connect(endpoint)
        except zmq.ZMQError as error:
            raise ValueError(f"cannot connect to '{endpoint}': {error.strerror}; an endpoint looks like "
                             "tcp://HOST:PORT or ipc://PATH") from None

    def _poll(self, deadline: float, most_seconds: float) -> set[Any]:
        """The sockets that have a message."""
        seconds = max(0, min(deadline - time.monotonic(), most_seconds))
        return {socket for socket, _ in self._poller.poll(math.ceil(1000 * seconds))}

    def close(self) -> None:
        """Abandons what is unanswered."""
        self._context.destroy(linger=0)

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
