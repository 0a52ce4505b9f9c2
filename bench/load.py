"""Offers a daemon a share of the rate that it can sustain, from several producers, beside a stalled subscriber.

usage: load.py [--seconds S] LOAD...     such as 0.5 0.9 2

It starts its own daemon on loopback, from the build that scripts/test makes. Batches fall due at even
intervals, and latency runs from when one was due, so waiting for credit counts.
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import zmq

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "system"))
from harness import Daemon, Producer, connect, run, split_events, wire  # noqa: E402

PRODUCERS = 4


@dataclass
class Source:
    producer: Producer
    first_due: float
    interval: float
    window: int = 0
    sent: int = 0
    unanswered: dict[int, int] = field(default_factory=dict)  # the cost of each batch

    def due(self, batch: int) -> float:
        return self.first_due + batch * self.interval


def memory_mb(daemon: Daemon, worker: int) -> float:
    """Shared pages count once."""
    lines = [line for pid in (daemon.process.pid, worker)
             for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024


def offer(daemon: Daemon, events: list[bytes], rate: float, seconds: float) -> str:
    start, worker, received = time.monotonic() + 0.2, daemon.worker_pid(), daemon.stats()["events_received_total"]
    sources = [Source(Producer(daemon.listen), start + n / rate, PRODUCERS / rate) for n in range(PRODUCERS)]
    poller = zmq.Poller()
    for source in sources:
        poller.register(source.producer.socket, zmq.POLLIN)
    latencies: list[float] = []
    memory: list[float] = []
    slowest_scrape = 0.0
    while (now := time.monotonic()) < start + seconds or any(source.unanswered for source in sources):
        assert now < start + seconds + 60, "some batches were never answered"
        wake = now + 0.05
        for source in sources:
            event = events[source.sent % len(events)]
            cost = len(event) + 8192
            if now < start + seconds and (not source.unanswered
                                          or sum(source.unanswered.values()) + cost <= source.window):
                if source.due(source.sent) <= now:
                    source.producer.send([event], batch=source.sent)
                    source.unanswered[source.sent] = cost
                    source.sent += 1
                wake = min(wake, source.due(source.sent))
        ready = dict(poller.poll(max(0, int((wake - time.monotonic()) * 1e3))))
        for source in sources:
            if source.producer.socket in ready:
                header, _ = source.producer.socket.recv_multipart(copy=False)
                reply = wire.Reply.FromString(header.bytes)
                del source.unanswered[reply.batch]
                source.window = reply.limits.window
                latencies.append(time.monotonic() - source.due(reply.batch))
        if now > start + len(memory):
            before = time.monotonic()
            assert daemon.get("/metrics")[0] == 200
            slowest_scrape = max(slowest_scrape, time.monotonic() - before)
            memory.append(memory_mb(daemon, worker) if len(memory) % 10 == 0 else memory[-1])
    sent = [source.sent for source in sources]
    assert sum(sent) == len(latencies) == daemon.stats()["events_received_total"] - received
    latencies.sort()
    return (f"{sum(sent)} sent and answered ({min(sent)} to {max(sent)} a producer); latency p50 "
            f"{1e3 * latencies[len(latencies) // 2]:.1f} ms, p99 {1e3 * latencies[len(latencies) * 99 // 100]:.1f} ms; "
            f"{len(memory)} scrapes, the slowest {1e3 * slowest_scrape:.0f} ms; MB at each tenth: "
            + " ".join(f"{memory[(len(memory) - 1) * tenth // 10]:.0f}" for tenth in range(1, 11)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("loads", type=float, nargs="+")
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run("sim", "--out", folder, "--events", 50)
        daemon = Daemon(folder, "--workers", 1)
        try:
            with connect(zmq.SUB, daemon.publish, subscribe=b"", rcvhwm=1):
                rate = json.loads(run("send", "--to", daemon.listen, "--json", "--batch", 1, "--repeat", 30,
                                      folder / "raw.bin"))["events_per_second"]
                print(f"one worker sustains {rate:.0f} events/s", flush=True)
                events = split_events((folder / "raw.bin").read_bytes())
                for load in options.loads:
                    print(f"load {load}: {offer(daemon, events, load * rate, options.seconds)}", flush=True)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
