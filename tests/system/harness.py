"""Runs the programs as a user would, and speaks the wire protocol as docs/protocol.md describes it."""

import contextlib
import csv
import filecmp
import importlib
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, Sequence

import zmq

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PIXSEED_BUILD", ROOT / "build"))
PIXSEED = BUILD / "pixseed"
EMULATED = BUILD / "tests" / "pixseed-emulated"
SHARED = ROOT.parent / "shared"
SKIPPED = 77
PATIENCE_SECONDS = 120
TABLES = ["events.csv", "hits.csv", "tracks.csv", "vertices.csv", "notes.csv"]
HITS, TRACKS, VERTICES = 1, 2, 4
CRASH_CPU, STALL_CPU, FAULT_GPU, DIFFER_ON_CPU = 9001, 9002, 9003, 9004  # see faults.c
EMPTY_EVENT = bytes(4)
ANY_PORT = "tcp://127.0.0.1:*"

sys.path.insert(0, str(BUILD / "tests"))
wire: Any = importlib.import_module("pixseed_pb2")
context: Any = zmq.Context()


def start(*arguments: object, program: Path = PIXSEED,
          env: Optional[Mapping[str, object]] = None, **more: Any) -> "subprocess.Popen[str]":
    more = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **more}
    variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    return subprocess.Popen([program, *map(str, arguments)], text=True, env=variables, **more)


def finish(process: "subprocess.Popen[str]", status: Optional[int] = 0) -> str:
    """Waits for a command. Returns its output, or after an expected failure its complaint too."""
    try:
        output, complaint = process.communicate(timeout=5 * PATIENCE_SECONDS)
    finally:
        process.kill()
    assert status in (None, process.returncode), f"{process.args!r} gave {process.returncode}: {output}{complaint}"
    return output if status == 0 else output + complaint


def run(*arguments: object, status: Optional[int] = 0, **more: Any) -> str:
    return finish(start(*arguments, **more), status)


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


def http_get(url: str, method: str = "GET") -> tuple[int, str]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, method=method), timeout=30)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.getcode(), response.read().decode()


def split_events(raw: bytes) -> list[bytes]:
    events, begin = [], 0
    while begin < len(raw):
        end = begin + 4
        for _ in range(struct.unpack_from("<I", raw, begin)[0]):
            end += 8 + struct.unpack_from("<I", raw, end + 4)[0]
        events.append(raw[begin:end])
        begin = end
    return events


def with_foreign_fragment(event: bytes, fed: int, size: int = 0) -> bytes:
    return struct.pack("<III", struct.unpack_from("<I", event)[0] + 1, fed, size) + bytes(size) + event[4:]


def oversized_event() -> bytes:
    """One pixel fragment of padding, with more words than the regular workspace holds."""
    words = 200 << 10
    return struct.pack(f"<5I{4 * words}x2I", 1, 1200, 16 + 4 * words, 1200 << 8, 5 << 28, 0, 10 << 28 | 2 + words // 2)


def rows(table: Path) -> list[dict[str, str]]:
    with table.open() as file:
        return list(csv.DictReader(file))


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Daemon:
    """A daemon on free loopback ports."""

    def __init__(self, folder: Path, *flags: object, **more: Any) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.errors = self.folder / "errors"
        with (self.folder / "log").open("w") as log:
            self.process = start("serve", "--listen", ANY_PORT, "--publish", ANY_PORT, "--http", "127.0.0.1:0",
                                 "--backend", "cpu", "--workers", 2, "--error-dir", self.errors, *flags,
                                 stdout=log, stderr=log, **more)
        wait_for(lambda: "ready:" in self.log() or self.process.poll() is not None)
        found = re.search(r"ready: listen=(\S+) publish=(\S+) http=(\S+)", self.log())
        assert found, self.log()
        self.listen, self.publish, self.http = found.groups()

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def get(self, path: str, method: str = "GET") -> tuple[int, str]:
        return http_get(f"http://{self.http}{path}", method)

    def stats(self) -> Any:
        return json.loads(self.get("/stats")[1])

    def worker_pid(self, index: int = 0) -> int:
        """Waits until that worker is up."""
        pids: list[int] = []

        def look() -> bool:
            worker = self.stats()["workers"][index]
            pids.append(worker["pid"])
            return worker["state"] == "up" and is_alive(worker["pid"])

        wait_for(look)
        return pids[-1]

    def stop(self, status: int = 0) -> None:
        if self.process.returncode is None:
            self.process.terminate()
            self.wait(status)

    def wait(self, status: int = 0) -> None:
        try:
            assert self.process.wait(PATIENCE_SECONDS) == status, self.log()
        finally:
            self.process.kill()
        assert "Sanitizer" not in self.log() and "runtime error" not in self.log(), self.log()


def finished(daemon: Daemon) -> int:
    return sum(daemon.stats()["events_total"].values())


def connect(kind: int, endpoint: str, **options: object) -> Any:
    socket = context.socket(kind)
    for name, value in [("linger", 0), ("rcvtimeo", 1000 * PATIENCE_SECONDS), *options.items()]:
        setattr(socket, name, value)
    socket.connect(endpoint)
    return socket


class Producer:
    def __init__(self, endpoint: str, **options: object) -> None:
        self.socket = connect(zmq.DEALER, endpoint, **options)

    def send(self, events: Sequence[bytes], **fields: object) -> None:
        header: dict[str, object] = {"version": 1, "products": TRACKS | VERTICES, "event": range(1, len(events) + 1)}
        header.update(fields)
        self.socket.send_multipart([wire.Request(**header).SerializeToString(), *events], copy=False)

    def receive(self) -> tuple[Any, list[Any]]:
        """The Reply, and the Event of each outcome."""
        reply, *outcomes = self.socket.recv_multipart()
        return wire.Reply.FromString(reply), [wire.Outcome.FromString(frame).events[0] for frame in outcomes]

    def ask(self, events: Sequence[bytes], **fields: object) -> list[Any]:
        self.send(events, **fields)
        reply, outcomes = self.receive()
        assert reply.refusal == wire.ACCEPTED and len(outcomes) == len(events), reply
        return outcomes


class Case(unittest.TestCase):
    """A test with a folder of its own. It ends whatever it has started."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="pixseed-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def simulate(self, events: int, pileup: int, *flags: object) -> Path:
        """Returns the raw.bin."""
        out = Path(tempfile.mkdtemp(dir=self.folder))
        run("sim", "--out", out, "--events", events, "--pileup", pileup, *flags)
        return out / "raw.bin"

    def simulated_events(self, events: int, pileup: int) -> list[bytes]:
        return split_events(self.simulate(events, pileup).read_bytes())

    def write(self, name: str, contents: bytes) -> Path:
        (self.folder / name).write_bytes(contents)
        return self.folder / name

    def serve(self, *flags: object, **more: Any) -> Daemon:
        daemon = Daemon(self.folder, *flags, **more)
        self.addCleanup(daemon.stop)
        return daemon

    def producer(self, daemon: Daemon, **options: object) -> Producer:
        producer = Producer(daemon.listen, **options)
        self.addCleanup(producer.socket.close)
        return producer

    @contextlib.contextmanager
    def background(self, *arguments: object, **more: Any) -> Iterator["subprocess.Popen[str]"]:
        with start(*arguments, **more) as process:
            try:
                yield process
            finally:
                process.kill()

    def tables(self, *arguments: object, **more: Any) -> Path:
        """Runs a command with --csv, and returns the folder."""
        out = Path(tempfile.mkdtemp(dir=self.folder))
        run(*arguments, "--csv", out, **more)
        return out

    def assert_same_tables(self, one: Path, other: Path) -> None:
        self.assertEqual(filecmp.cmpfiles(one, other, TABLES, shallow=False)[0], TABLES)


def instruction_sets() -> list[str]:
    flags = Path("/proc/cpuinfo").read_text().split()
    return ["baseline"] + [isa for isa, flag in (("avx2", "avx2"), ("avx512", "avx512vl")) if flag in flags]
