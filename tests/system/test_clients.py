"""The Python client, and the example of libpixseed, against real daemons."""

import fcntl
import gzip
import itertools
import json
import pickle
import signal
import sys
import time
import unittest
from pathlib import Path
from typing import Any, Iterator

import numpy as np
import zmq

import pixseed
from harness import ANY_PORT, BUILD, Case, Daemon, context, finish, finished, rows, run, start, wait_for, wire

EVENTS, REPEAT = 50, 80


class Failover(Case):
    def setUp(self) -> None:
        super().setUp()
        self.raw = self.simulate(EVENTS, 1)
        self.daemons = [self.small_daemon() for _ in range(3)]
        self.endpoints = [daemon.listen for daemon in self.daemons]

    def small_daemon(self, *flags: object) -> Daemon:
        return self.serve("--workers", 1, "--window-mb", 1, *flags)

    def check(self, results: Iterator[tuple[int, int]]) -> None:
        """The producer goes on only as `results`, of event numbers and track counts, are drawn."""
        seen: list[tuple[int, int]] = []

        def draw(count: int) -> bool:
            seen.extend(itertools.islice(results, count))
            return True

        killed, restarted, _ = self.daemons
        wait_for(lambda: draw(10) and all(map(finished, self.daemons)))
        killed.process.send_signal(signal.SIGSTOP)  # so that it is sure to die with batches unanswered
        self.addCleanup(killed.process.kill)
        draw(600)
        killed.process.kill()
        killed.wait(-signal.SIGKILL)
        draw(200)
        restarted.process.terminate()
        draw(200)
        restarted.wait()
        successor = self.small_daemon("--listen", restarted.listen)
        wait_for(lambda: draw(5) and finished(successor))
        seen.extend(results)
        tracks = [int(row["tracks"]) for row in rows(self.tables("run", self.raw) / "events.csv")]
        self.assertEqual(sorted(seen), list(enumerate(tracks * REPEAT, 1)))

    def test_the_c_library_delivers_each_event_once(self) -> None:
        with start(self.raw, REPEAT, *self.endpoints, program=BUILD / "example-feed") as feed:
            try:
                assert feed.stdout
                fcntl.fcntl(feed.stdout, fcntl.F_SETPIPE_SZ, 4096)
                self.check((int(words[1][:-1]), int(words[3])) for words in map(str.split, feed.stdout))
                finish(feed)
            finally:
                feed.kill()

    def test_the_python_client_delivers_each_event_once(self) -> None:
        inputs = [item._replace(event=number) for number, item in enumerate(pixseed.read_raw(self.raw) * REPEAT, 1)]
        with pixseed.Producer(self.endpoints) as producer:
            self.check((event.event, len(event.tracks.pt))
                       for outcome in producer.process(inputs, batch=4) for event in outcome.events)


class Python(Case):
    def connect(self, *endpoints: str, **options: Any) -> pixseed.Producer:
        producer = pixseed.Producer(endpoints, **options)
        self.addCleanup(producer.close)
        return producer

    @staticmethod
    def events(producer: pixseed.Producer, inputs: list[pixseed.Input]) -> list[pixseed.Event]:
        return sorted((event for outcome in producer.process(inputs) for event in outcome.events),
                      key=lambda event: event.event)

    def assert_as_tables(self, events: list[pixseed.Event], tables: Path) -> None:
        self.assertEqual([(str(event.event), event.status, event.reason) for event in events],
                         [(row["event"], row["status"], row["reason"]) for row in rows(tables / "events.csv")])
        for name in ("hits", "tracks", "vertices"):
            expected = rows(tables / f"{name}.csv")
            for column in set(getattr(events[0], name)) & set(expected[0]):
                got = np.concatenate([getattr(event, name)[column] for event in events])
                np.testing.assert_array_equal(got, np.array([row[column] for row in expected]).astype(got.dtype))
        self.assertEqual([" ".join(map(str, hits)) for event in events
                          for hits in np.split(event.track_hits.hit, event.track_starts[1:])[:-1]],
                         [row["hits"] for row in rows(tables / "tracks.csv")])

    def test_arrays_equal_the_tables(self) -> None:
        raw = self.write("raw.bin.gz", gzip.compress(self.simulate(4, 3).read_bytes()[:-9]))
        events = self.events(self.connect(self.serve().listen), pixseed.read_raw(raw, pixseed.Product.ALL, run=7))
        self.assert_as_tables(events, self.tables("run", raw))
        self.assertEqual((events[-1].reason, events[-1].run), ("bad_framing", 7))
        self.assertTrue(events[0].tracks.pt.flags.aligned)

    def test_a_time_frame_gives_an_event_for_each_readout_frame(self) -> None:
        raw = self.simulate(3, 1, "--detector", "its").with_name("its.raw")
        daemon, expected = self.serve("--detector", "its"), self.tables("run", "--detector", "its", raw)
        frame = pixseed.Input(raw.read_bytes(), 1, format=pixseed.Format.ITS_RAW, products=pixseed.Product.ALL)
        events = self.events(self.connect(daemon.listen), [frame])
        self.assertEqual([event.frame for event in events], [0, 1, 2])
        self.assert_as_tables(events, expected)

    def test_formats_and_products_may_be_mixed(self) -> None:
        pixels = pixseed.pack_pixels(module=[3, 3, 900], row=[10, 11, 50], column=20, charge=20000)
        changing = np.frombuffer(pixels, pixseed.PIXEL).copy()
        inputs = [pixseed.Input(changing, 1, format=pixseed.Format.PIXELS, products=pixseed.Product.HITS, tag="a"),
                  pixseed.Input(bytes(4), 2, tag="b"), pixseed.Input(bytes(200 << 20), 3, tag="c")]
        producer = self.connect(self.serve().listen)
        producer.wait_for_credit()
        self.assertEqual(producer.submit(inputs), 1)
        changing["module"] = 0
        got = {outcome.tag: pickle.loads(pickle.dumps(outcome)).events[0] for outcome in producer.process(inputs[1:])}
        self.assertEqual(list(got["a"].hits.module), [3, 900])
        self.assertRaises(LookupError, lambda: got["a"].tracks)
        self.assertEqual((got["b"].status, got["c"].reason, got["c"].tracks.rows), ("ok", "input_too_large", 0))
        for row in (-1, 65536, 0.5):
            self.assertRaisesRegex(ValueError, "each row", pixseed.pack_pixels, 1, [row], 1)

    def test_outcomes_do_not_wait_for_a_live_source_to_fill_the_window(self) -> None:
        producer = self.connect(self.serve().listen)

        def trickle() -> Iterator[pixseed.Input]:
            for number in range(3000):
                time.sleep(0.01)
                yield pixseed.Input(bytes(4), number)
            self.fail("no outcome has come")

        self.assertEqual(next(producer.process(trickle(), batch=1)).events[0].status, "ok")

    def test_curve_guards_producers_and_subscribers(self) -> None:
        run("keygen", "node", "friend", "stranger", cwd=self.folder)
        daemon = self.serve("--key", "node.key", "--client-keys", "friend.pub", cwd=self.folder)
        key, public = self.folder / "friend.key", self.folder / "node.pub"
        key.write_bytes(b"\xef\xbb\xbf" + key.read_bytes().replace(b"\n", b"\r\n"))
        stranger = self.connect(daemon.listen, key=self.folder / "stranger.key", server_key=public, timeout=0.2)
        self.assertRaises(pixseed.Unreachable, stranger.wait_for_credit)
        self.assertRaisesRegex(ValueError, "secret =", self.connect, daemon.listen, key=public, server_key=public)
        producer, inputs = self.connect(daemon.listen, key=key, server_key=public), [pixseed.Input(bytes(4), 9)]
        with pixseed.Subscriber(daemon.publish, key=key, server_key=public) as subscriber:
            wait_for(lambda: list(producer.process(inputs)) and subscriber.receive(0.01))
            answer, copy = next(producer.process(inputs)), next(iter(subscriber))
            self.assertEqual((bytes(copy.data), copy.missed), (bytes(answer.data), 0))

    def test_a_silent_daemon_is_given_up(self) -> None:
        silent, other = self.serve(), self.serve()
        producer = self.connect(silent.listen, other.listen, timeout=1)
        inputs = [pixseed.Input(bytes(4), number) for number in range(100)]
        wait_for(lambda: self.events(producer, inputs) and finished(silent) and finished(other))
        silent.process.send_signal(signal.SIGSTOP)
        self.addCleanup(silent.process.send_signal, signal.SIGCONT)
        self.assertEqual([event.event for event in self.events(producer, inputs)], list(range(100)))
        silent.process.send_signal(signal.SIGCONT)
        self.assertIsNone(producer.receive(0.2))

    def test_credit_is_honoured_and_refusals_are_heeded(self) -> None:
        with context.socket(zmq.ROUTER) as peer:
            peer.bind(ANY_PORT)
            producer = self.connect(peer.last_endpoint.decode())

            def answer(refusal: int) -> None:
                wait_for(lambda: producer.receive(0) or peer.poll(0))
                identity, header, *_ = peer.recv_multipart()
                limits = wire.Limits(window=250, most_inputs=2, most_batch_cost=1000, most_input_bytes=1000)
                peer.send_multipart([identity, wire.Reply(version=1, batch=wire.Request.FromString(header).batch,
                                                          refusal=refusal, limits=limits).SerializeToString()])

            answer(wire.ACCEPTED)
            producer.wait_for_credit()
            inputs = [pixseed.Input(bytes(100), 1)] * 3
            self.assertEqual([producer.submit(inputs), producer.submit(inputs[:1])], [2, 0])
            answer(wire.OVER_CREDIT)
            answer(wire.MALFORMED)
            self.assertRaisesRegex(pixseed.BadAnswer, "refused", producer.receive)
            self.assertEqual(producer.unanswered, 2)

    def test_a_subscriber_counts_gaps(self) -> None:
        with context.socket(zmq.XPUB) as peer:
            peer.bind(ANY_PORT)
            with pixseed.Subscriber(peer.last_endpoint.decode()) as subscriber:
                peer.recv()
                for node, sequence in ((1, 50), (1, 54), (2, 70)):
                    header = wire.Publication(version=1, node=node, sequence=sequence)
                    peer.send_multipart([header.SerializeToString(), b"\xff"])
                outcomes = list(itertools.islice(subscriber, 3))
        self.assertEqual([outcome.missed for outcome in outcomes], [0, 3, 0])
        self.assertRaises(pixseed.BadAnswer, lambda: outcomes[0].events)

    def test_the_command_agrees_with_send(self) -> None:
        raw, python = self.simulate(3, 2), Path(sys.executable)
        flags = ["send", "--to", self.serve().listen, "--repeat", 2, "--batch", 4, "--json"]
        ours, theirs = json.loads(run("-Bm", "pixseed", *flags, raw, program=python)), json.loads(run(*flags, raw))
        for totals in (ours, theirs):
            self.assertAlmostEqual(totals.pop("seconds") * totals.pop("events_per_second"), 6, 3)
        self.assertEqual(ours, {name: theirs[name] for name in ours})
        text = self.write("text", b"event,module,row,col,charge\n")
        self.assertIn("not a CMS raw.bin", run("-Bm", "pixseed", *flags, text, program=python, status=65))


if __name__ == "__main__":
    unittest.main()
