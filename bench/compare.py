"""Times pixseed beside the `serial` program of pixeltrack-standalone, on one core and in one run.

usage: compare.py PIXSEED PEER DATA... [--preload LIBRARY]

Each DATA is a pixeltrack-standalone data directory: conditions and a raw.bin. The programs take turns, and
each figure is the median over the rounds.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
from pathlib import Path

PEER_EVENTS = 96
OUR_EVENTS = 960


def time_peer(peer: Path, data: Path, preload: str) -> float:
    output = subprocess.check_output(
        [peer, "--data", data, "--numberOfThreads", "1", "--warmupEvents", "24", "--maxEvents", str(PEER_EVENTS)],
        env={**os.environ, "LD_PRELOAD": preload}, text=True)
    return float(re.findall(r"throughput (\S+) events/s", output)[0])


def time_ours(pixseed: Path, data: Path, repeat: int, isa: str) -> tuple[float, int]:
    totals = json.loads(subprocess.check_output(
        [pixseed, "run", "--backend", "cpu", "--workers", "1", "--isa", isa, "--conditions", data, "--json",
         "--repeat", str(repeat), data / "raw.bin"]))
    assert totals["error"] == 0
    return totals["events_per_second"], totals["events"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pixseed", type=Path)
    parser.add_argument("peer", type=Path)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--preload", default="", help="an allocator for the peer")
    parser.add_argument("--isa", default="auto")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    print(f"{'data':20} {'peer ms':>8} {'ours ms':>8} {'ratio':>6}  range")
    for data in options.data:
        repeat = max(1, OUR_EVENTS // time_ours(options.pixseed, data, 1, options.isa)[1])
        rounds = [(time_peer(options.peer, data, options.preload),
                   time_ours(options.pixseed, data, repeat, options.isa)[0]) for _ in range(options.rounds)]
        ratios = [ours / peer for peer, ours in rounds]
        peer, ours = (statistics.median(rates) for rates in zip(*rounds))
        print(f"{data.name:20} {1e3 / peer:8.2f} {1e3 / ours:8.2f} {statistics.median(ratios):6.2f}  "
              f"{min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
