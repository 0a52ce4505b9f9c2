"""PULL and PUSH."""

import json
import time
import unittest
from typing import Any, Sequence

import zmq

from harness import (ANY_PORT, EMPTY_EVENT, Case, Daemon, connect, context, finish, run, wait_for, wire,
                     with_foreign_fragment)

LARGE = with_foreign_fragment(EMPTY_EVENT, 600, 256 << 10)


def frames(batch: int, events: Sequence[bytes]) -> list[bytes]:
    numbers = range(100 * batch, 100 * batch + len(events))
    return [wire.Request(version=1, batch=batch, products=7, event=numbers).SerializeToString(), *events]


def receive(socket: Any) -> tuple[Any, list[Any]]:
    header, outcome = socket.recv_multipart()
    return wire.Publication.FromString(header), list(wire.Outcome.FromString(outcome).events)


class Pipeline(Case):
    def pipeline(self, *flags: object) -> Daemon:
        return self.serve("--pull", ANY_PORT, "--push", ANY_PORT, *flags)

    def attach(self, daemon: Daemon, kind: int, **options: object) -> Any:
        socket = connect(kind, daemon.stats()["pull" if kind == zmq.PUSH else "push"], **options)
        self.addCleanup(socket.close)
        return socket

    def test_results_are_numbered_and_a_refusal_is_among_them(self) -> None:
        events = self.simulated_events(3, 2) + [b"?"]
        with context.socket(zmq.PUSH) as source, context.socket(zmq.PULL) as sink:
            source.linger, source.sndtimeo, sink.rcvtimeo = 0, 60000, 60000
            source.bind(ANY_PORT)
            sink.bind(ANY_PORT)
            daemon = self.serve("--pull-from", source.last_endpoint.decode(), "--push-to", sink.last_endpoint.decode())
            source.send_multipart(frames(7, events))
            results = [receive(sink) for _ in events]
            source.send_multipart(frames(8, []))
            source.send_multipart(frames(9, events)[:-1])
            results.append(receive(sink))
        self.assertEqual([(header.sequence, header.batch) for header, _ in results],
                         [(1, 7), (2, 7), (3, 7), (4, 7), (5, 9)])
        expected = self.producer(daemon).ask(events, products=7, event=range(700, 704))
        self.assertEqual([found for _, found in results], [[event] for event in expected] + [[]])
        self.assertIn("the header lists 4 events, and 3 frames follow", daemon.log())

    def test_without_a_consumer_upstream_is_held_back_and_nothing_is_lost(self) -> None:
        daemon = self.pipeline("--window-mb", 1)
        source, sent = self.attach(daemon, zmq.PUSH, sndhwm=2), 0
        while source.poll(300, zmq.POLLOUT) or not daemon.stats()["push_waiting"]:
            source.send_multipart(frames(sent := sent + 1, [LARGE, EMPTY_EVENT]))
            self.assertLess(sent, 400)
        self.assertLessEqual(daemon.stats()["events_received_total"], 8)
        self.assertEqual(self.producer(daemon).ask([EMPTY_EVENT])[0].status, wire.OK)
        sink = self.attach(daemon, zmq.PULL)
        daemon.process.terminate()  # the drain takes all that is on its way
        results = [receive(sink) for _ in range(2 * sent)]
        self.assertEqual([header.sequence for header, _ in results], list(range(1, 2 * sent + 1)))
        self.assertEqual(sorted(event.event for _, (event,) in results),
                         [100 * batch + index for batch in range(1, sent + 1) for index in (0, 1)])
        daemon.wait()

    def test_listen_reads_the_stream_and_counts_what_it_missed(self) -> None:
        daemon = self.pipeline()
        source, first = self.attach(daemon, zmq.PUSH), self.attach(daemon, zmq.PULL)
        source.send_multipart(frames(1, [EMPTY_EVENT] * 3))
        self.assertEqual([receive(first)[0].sequence for _ in range(3)], [1, 2, 3])
        first.close()
        with self.background("listen", "--pushed", "--from", daemon.stats()["push"], "--count", 5, "--json") as listen:
            for batch in range(2, 3000):  # until the daemon has seen one consumer go and the other come
                source.send_multipart(frames(batch, [EMPTY_EVENT]))
                time.sleep(0.01)
                if listen.poll() is not None:
                    break
            output, complaint = finish(listen, None).split("\n", 1)
        self.assertEqual(json.loads(output)["ok"], 5)
        self.assertRegex(complaint, r"missed \d+ results, which were lost")
        self.attach(daemon, zmq.PULL)  # for what listen has left
        daemon.stop()

    def test_a_stop_that_loses_batches_says_so(self) -> None:
        daemon = self.pipeline("--window-mb", 1, "--drain-seconds", 0.2)
        source = self.attach(daemon, zmq.PUSH)
        for batch in range(10):
            source.send_multipart(frames(batch, [LARGE]))
        wait_for(lambda: daemon.stats()["push_waiting"] == 4)
        daemon.stop(75)
        self.assertIn("stopped pulling while upstream was still sending", daemon.log())
        self.assertEqual(daemon.log().count("held_by=nobody"), 4)

    def test_the_rules_of_access_hold(self) -> None:
        self.assertIn("needs both", run("check", "--pull", ANY_PORT, status=78))
        self.assertIn("anyone could reach", run("check", "--pull", ANY_PORT, "--push", "tcp://*:5774", status=78))
        self.assertIn("not an endpoint", run("check", "--pull-from", "source:1", "--push", ANY_PORT, status=78))
        run("keygen", self.folder / "node", self.folder / "sink", self.folder / "stranger")
        daemon = self.pipeline("--key", self.folder / "node.key", "--client-keys", self.folder / "sink.pub")
        with self.background("listen", "--pushed", "--from", daemon.stats()["push"], "--key",
                             self.folder / "stranger.key", "--server-key", self.folder / "node.pub"):
            wait_for(lambda: daemon.stats()["keys_denied_total"])


if __name__ == "__main__":
    unittest.main()
