"""The protocol, HTTP, settings and the daemon's life."""

import os
import re
import signal
import socket
import struct
import unittest

import zmq

from harness import (ANY_PORT, EMPTY_EVENT, HITS, TRACKS, VERTICES, Case, connect, is_alive, rows, run, wait_for,
                     wire, with_foreign_fragment)


class Protocol(Case):
    def test_a_client_from_the_docs_gets_the_tables_of_run(self) -> None:
        raw = self.simulate(1, 10)
        tracks = rows(self.tables("run", raw) / "tracks.csv")
        producer = self.producer(self.serve())
        producer.send([raw.read_bytes()], batch=2**64 - 1, event=[2**63], run=[7], lumisection=[9], products=7)
        reply, (event,) = producer.receive()
        self.assertEqual((reply.batch, event.event, event.run, event.lumisection), (2**64 - 1, 2**63, 7, 9))
        self.assertEqual(event.status, wire.OK)
        self.assertEqual(list(event.tracks.pt), [struct.unpack("f", struct.pack("f", float(t["pt"])))[0]
                                                 for t in tracks])
        self.assertEqual(list(event.track_hits.hit), [int(hit) for t in tracks for hit in t["hits"].split()])
        for products in range(8):
            (some,) = producer.ask([raw.read_bytes()], products=products)
            self.assertEqual([some.HasField(name) for name in ("hits", "tracks", "vertices")],
                             [bool(products & product) for product in (HITS, TRACKS, VERTICES)])
            self.assertEqual((some.hits_count, some.tracks_count), (len(event.hits.x), len(tracks)))

    def test_an_outcome_far_larger_than_its_input_arrives_whole(self) -> None:
        words = [1 << 26 | 1 << 21 | column << 15 | row << 8 | 200
                 for column in range(0, 52, 2) for row in range(0, 80, 2)]
        event = struct.pack(f"<5I{len(words)}I2I", 1, 1200, 16 + 4 * len(words), 1200 << 8, 5 << 28, *words,
                            0, 10 << 28 | 2 + len(words) // 2)
        outcomes = self.producer(self.serve()).ask([event, EMPTY_EVENT, event], products=HITS)
        self.assertEqual([len(outcome.hits.z) for outcome in outcomes], [1040, 0, 1040])

    def test_a_time_frame_counts_as_its_events_and_keeps_its_format_in_the_error_stream(self) -> None:
        pages = (self.simulate(5, 1, "--detector", "its").parent / "its.raw").read_bytes()
        daemon = self.serve("--detector", "its")
        producer = self.producer(daemon)
        producer.send([pages, pages], format=wire.ITS_RAW, products=7, event=[10, 20], lumisection=[1, 2])
        outcomes = [wire.Outcome.FromString(frame).events for frame in producer.socket.recv_multipart()[1:]]
        self.assertEqual([[event.event for event in events] for events in outcomes],
                         [list(range(10, 15)), list(range(20, 25))])
        stats = daemon.stats()
        self.assertEqual([(row["received"], row["ok"]) for row in stats["lumisections"]], [(5, 5)] * 2)
        self.assertEqual((stats["events_received_total"], stats["inputs_resized_total"], stats["hits_total"]),
                         (10, 0, sum(len(event.hits.x) for events in outcomes for event in events)))
        daemon = self.serve()
        (event,) = self.producer(daemon).ask([pages], format=wire.ITS_RAW)
        self.assertEqual(event.reason, wire.WRONG_FORMAT)
        wait_for(lambda: daemon.stats()["error_stream_events_total"]["kept"])
        (record,) = daemon.errors.glob("*.failed")
        self.assertIn("with the same bytes", run("replay", record, status=None))

    def test_a_bad_request_gets_a_refusal_and_harms_no_later_one(self) -> None:
        producer = self.producer(self.serve())
        for frames in ([b""], [b"\xff" * 50, EMPTY_EVENT], [b"\x08\x01", EMPTY_EVENT]):
            producer.socket.send_multipart(frames)
            self.assertEqual(producer.receive()[0].refusal, wire.MALFORMED)
        for field, value in (("version", 2), ("run", [1, 2]), ("products", 8), ("format", 5)):
            refusal = wire.UNKNOWN_VERSION if field == "version" else wire.MALFORMED
            producer.send([EMPTY_EVENT], batch=5, **{field: value})
            reply, outcomes = producer.receive()
            self.assertEqual((reply.refusal, reply.batch, bool(reply.detail), outcomes), (refusal, 5, True, []))
        good, bad = producer.ask([EMPTY_EVENT, b""])
        self.assertEqual((good.status, bad.status, bad.reason, bad.stage),
                         (wire.OK, wire.ERROR, wire.BAD_FRAMING, "unpack"))

    def test_limits_just_under_at_and_over(self) -> None:
        producer = self.producer(self.serve("--error-quota-mb", 0))
        producer.send([])
        limits = producer.receive()[0].limits
        for over in (-1, 0, 1):
            refusal = wire.BATCH_TOO_LARGE if over > 0 else wire.ACCEPTED
            producer.send([EMPTY_EVENT] * (limits.most_inputs + over))
            self.assertEqual(producer.receive()[0].refusal, refusal)
            producer.send([bytes(limits.most_batch_cost - limits.batch_cost - limits.input_cost + over)])
            self.assertEqual(producer.receive()[0].refusal, refusal)
            padding = (128 << 10) - 6 + over  # in a field that the node does not know
            length = bytes([padding & 127 | 128, padding >> 7 & 127 | 128, padding >> 14])
            producer.socket.send(b"\x08\x01\x7a" + length + bytes(padding))
            self.assertEqual(producer.receive()[0].refusal, refusal)
            size = limits.most_input_bytes + over
            (event,) = producer.ask([with_foreign_fragment(EMPTY_EVENT, 600, size - 12)])
            self.assertEqual((event.reason, event.value), (wire.INPUT_TOO_LARGE, size) if over > 0 else (0, 0))

    def test_only_a_frame_past_the_limit_cuts_the_connection(self) -> None:
        producer = self.producer(self.serve())
        monitor = producer.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self.addCleanup(monitor.close)
        for over in (-1, 0):
            producer.send([bytes((128 << 20) + over)])
            self.assertEqual(producer.receive()[0].refusal, wire.BATCH_TOO_LARGE)
        producer.send([bytes((128 << 20) + 1)])
        self.assertTrue(monitor.poll(60000))
        producer.socket.disable_monitor()

    def test_subscribers_get_numbered_copies(self) -> None:
        daemon = self.serve("--workers", 1)
        producer = self.producer(daemon)
        producer.ask([EMPTY_EVENT] * 2)
        with connect(zmq.SUB, daemon.publish, subscribe=b"") as subscriber:
            wait_for(lambda: daemon.stats()["subscriptions"])
            for sequence, event in enumerate(producer.ask(self.simulated_events(3, 2)), 3):
                header, outcome = subscriber.recv_multipart()
                self.assertEqual(wire.Publication.FromString(header).sequence, sequence)
                self.assertEqual(wire.Outcome.FromString(outcome).events[0], event)


class Operation(Case):
    def test_http_shows_totals_that_balance(self) -> None:
        daemon = self.serve()
        degraded = struct.pack("<3I", 1, 1200, 0)
        self.producer(daemon).ask([EMPTY_EVENT, degraded, b"?", EMPTY_EVENT], run=[5] * 4, lumisection=[1, 1, 1, 2])
        with socket.create_connection(("127.0.0.1", int(daemon.http.split(":")[1]))) as stalled:
            stalled.send(b"GET /met")
            self.assertEqual([daemon.get(path)[0] for path in ("/healthz", "/readyz", "/", "/x")], [200] * 3 + [404])
        self.assertEqual(daemon.get("/stats", "POST")[0], 405)
        metrics = daemon.get("/metrics")[1]
        self.assertEqual(dict(re.findall(r'^pixseed_events_total{status="(\w+)"} (\d+)$', metrics, re.M)),
                         {"ok": "2", "degraded": "1", "error": "1"})
        self.assertIn('pixseed_event_reasons_total{reason="fragment_too_short"} 1\n', metrics)
        self.assertIn('pixseed_latency_seconds_bucket{le="+Inf"} 4\n', metrics)
        self.assertEqual(daemon.stats()["lumisections"], [
            {"run": 5, "lumisection": 1, "received": 3, "ok": 1, "degraded": 1, "error": 1},
            {"run": 5, "lumisection": 2, "received": 1, "ok": 1, "degraded": 0, "error": 0}])

    def test_old_lumisections_are_forgotten(self) -> None:
        daemon = self.serve()
        for first in (0, 3000, 6000):
            self.producer(daemon).ask([EMPTY_EVENT] * 3000, lumisection=range(first, first + 3000))
        kept = daemon.stats()["lumisections"]
        self.assertEqual((len(kept), kept[-1]["lumisection"]), (1000, 8999))

    def test_the_command_line_wins_over_the_config_file(self) -> None:
        config = self.write("node.ini", b"\xef\xbb\xbf# node\r\n[Serve]\r\nWindow_MB = 3\r\nworkers = 5\r\n")
        daemon = self.serve("--config", config)
        producer = self.producer(daemon)
        producer.send([])
        self.assertEqual(producer.receive()[0].limits.window, 3 << 20)
        self.assertEqual(daemon.stats()["worker_threads"]["cpu"], 2)
        self.assertIn("bad.ini:2: there is no setting 'wrokers'",
                      run("serve", "--config", self.write("bad.ini", b"\nwrokers = 1"), status=64))

    def test_sigterm_answers_what_was_accepted_and_refuses_the_rest(self) -> None:
        daemon, events = self.serve(), self.simulated_events(8, 10)
        producer, worker = self.producer(daemon), daemon.worker_pid()
        os.kill(worker, signal.SIGSTOP)
        producer.send(events, batch=1)
        wait_for(lambda: daemon.stats()["events_received_total"])
        daemon.process.terminate()
        wait_for(lambda: daemon.get("/readyz") == (503, "draining\n"))
        producer.send(events, batch=2)
        self.assertEqual(producer.receive()[0].refusal, wire.DRAINING)
        os.kill(worker, signal.SIGCONT)
        reply, outcomes = producer.receive()
        self.assertEqual((reply.batch, [outcome.status for outcome in outcomes]), (1, [wire.OK] * 8))
        daemon.wait()
        self.assertFalse(is_alive(worker))

    def test_the_deadline_holds_when_a_producer_does_not_read(self) -> None:
        daemon, events = self.serve("--drain-seconds", 0.3), self.simulated_events(1, 30) * 20
        producer = self.producer(daemon, rcvhwm=1, rcvbuf=4096)
        for batch in range(5):
            producer.send(events, batch=batch, products=HITS, event=range(101, 121))
        wait_for(lambda: daemon.stats()["events_total"]["ok"] == 100)
        daemon.stop(75)
        self.assertIn('batch=4 inputs=20 run=0 lumisection=0 event=101 last_event=120 why="its results were not read"',
                      daemon.log())

    def test_no_worker_outlives_a_killed_daemon(self) -> None:
        daemon = self.serve()
        worker = daemon.worker_pid()
        os.kill(worker, signal.SIGSTOP)
        daemon.process.kill()
        daemon.wait(-signal.SIGKILL)
        wait_for(lambda: not is_alive(worker))

    def test_a_port_in_use_is_named(self) -> None:
        daemon = self.serve()
        for flag, taken in (("--listen", daemon.listen), ("--http", daemon.http)):
            self.assertIn(f"{taken}: Address already in use", run(
                "serve", "--listen", ANY_PORT, "--publish", ANY_PORT, "--http", "127.0.0.1:0", flag, taken, status=73))


if __name__ == "__main__":
    unittest.main()
