"""python3 -m pixseed send: as pixseed send, for CMS raw.bin files and with totals only."""

import argparse
import json
import os
import sys
import time
from typing import NoReturn

from . import Error, Input, Producer, read_raw


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        stop(os.EX_USAGE, message)


def stop(status: int, cause: object) -> NoReturn:
    print(f"pixseed: {cause}", file=sys.stderr)
    sys.exit(status)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def send(producer: Producer, inputs: list[Input], repeat: int, batch: int) -> dict[str, float]:
    numbered = (Input(inputs[index % len(inputs)].data, index + 1) for index in range(repeat * len(inputs)))
    producer.wait_for_credit()
    start = time.perf_counter()
    totals: dict[str, float] = dict.fromkeys(("events", "ok", "degraded", "error", "hits", "tracks", "vertices"), 0)
    for outcome in producer.process(numbered, batch):
        for event in outcome.events:
            totals["events"] += 1
            totals[event.status] += 1
            totals["hits"] += event.hits_count
            totals["tracks"] += len(event.tracks.pt)
            totals["vertices"] += len(event.vertices.z)
    seconds = time.perf_counter() - start
    return {**totals, "seconds": seconds, "events_per_second": totals["events"] / seconds}


def main() -> None:
    parser = Parser(prog="python3 -m pixseed")
    command = parser.add_subparsers(required=True, dest="command").add_parser(
        "send", help="reconstruct the events of CMS raw.bin files through running daemons")
    command.add_argument("--to", action="append", metavar="ENDPOINT", help="a daemon; may be repeated")
    command.add_argument("--repeat", type=positive, default=1, metavar="N", help="go through the input N times")
    command.add_argument("--batch", type=positive, default=16, metavar="N", help="events to a batch")
    command.add_argument("--timeout", type=float, default=90, metavar="S", help="give up on a silent daemon after this")
    command.add_argument("--key", metavar="FILE", help="this client's secret CURVE key")
    command.add_argument("--server-key", metavar="FILE", help="the daemons' public key")
    command.add_argument("--json", action="store_true", help="print the totals as one JSON object")
    command.add_argument("files", nargs="+", metavar="FILE")
    options = parser.parse_args()
    try:
        inputs = [item for path in options.files for item in read_raw(path)]
    except (OSError, ValueError) as error:
        stop(os.EX_DATAERR, error)
    try:
        with Producer(options.to or "tcp://127.0.0.1:5770", key=options.key, server_key=options.server_key,
                      timeout=options.timeout) as producer:
            totals = send(producer, inputs, options.repeat, options.batch)
    except (OSError, ValueError) as error:
        stop(os.EX_USAGE, error)
    except Error as error:
        stop(os.EX_UNAVAILABLE, error)
    print(json.dumps(totals) if options.json else
          "{events} events ({ok} ok, {degraded} degraded, {error} error): {hits} hits, {tracks} tracks, {vertices} "
          "vertices in {seconds:.3f} s, {events_per_second:.0f} events/s".format(**totals))


if __name__ == "__main__":
    main()
