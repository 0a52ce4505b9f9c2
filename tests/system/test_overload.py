"""Peers that ask too much, stall or vanish."""

import os
import signal
import unittest

import zmq

from harness import EMPTY_EVENT, HITS, Case, connect, wait_for, wire, with_foreign_fragment

MEGABYTE = with_foreign_fragment(EMPTY_EVENT, 600, 1 << 20)


class Overload(Case):
    def test_a_producer_past_its_credit_is_refused_and_loses_nothing(self) -> None:
        daemon = self.serve("--window-mb", 4)
        producer, worker = self.producer(daemon), daemon.worker_pid()
        os.kill(worker, signal.SIGSTOP)
        for batch in range(30):
            producer.send([MEGABYTE], batch=batch)
        wait_for(lambda: sum(daemon.stats()["requests_total"].values()) == 30)
        self.assertLessEqual(daemon.stats()["queue_bytes"], 8 << 20)
        os.kill(worker, signal.SIGCONT)
        answers = {reply.batch: reply.refusal for reply, _ in (producer.receive() for _ in range(30))}
        self.assertEqual([answers[batch] for batch in range(30)], [wire.ACCEPTED] * 7 + [wire.OVER_CREDIT] * 23)

    def test_a_full_queue_slows_producers_and_drops_nothing(self) -> None:
        daemon = self.serve("--queue-mb", 64)
        producers, worker = [self.producer(daemon) for _ in range(4)], daemon.worker_pid()
        os.kill(worker, signal.SIGSTOP)
        for producer in producers:
            for batch in range(30):
                producer.send([MEGABYTE], batch=batch)
        wait_for(lambda: daemon.stats()["events_received_total"] == 63)
        self.assertLessEqual(daemon.stats()["queue_bytes"], 64 << 20)
        os.kill(worker, signal.SIGCONT)
        for producer in producers:
            replies = [producer.receive()[0] for _ in range(30)]
            self.assertEqual(sorted((reply.batch, reply.refusal) for reply in replies), [(b, 0) for b in range(30)])
            self.assertLess(min(reply.limits.window for reply in replies), 32 << 20)

    def test_a_small_producer_does_not_wait_behind_a_large_one(self) -> None:
        daemon, events = self.serve("--workers", 1), self.simulated_events(1, 10)
        large, small, worker = self.producer(daemon), self.producer(daemon), daemon.worker_pid()
        with connect(zmq.SUB, daemon.publish, subscribe=b"") as subscriber:
            wait_for(lambda: daemon.stats()["subscriptions"])
            os.kill(worker, signal.SIGSTOP)
            large.send(events * 200)
            wait_for(lambda: daemon.stats()["events_waiting"])
            small.send(events, event=[999])
            wait_for(lambda: daemon.stats()["events_received_total"] == 201)
            os.kill(worker, signal.SIGCONT)
            order = [wire.Outcome.FromString(subscriber.recv_multipart()[1]).events[0].event for _ in range(201)]
        self.assertLess(order.index(999), 70)

    def test_many_stalled_producers_leave_room_for_the_rest(self) -> None:
        daemon, events = self.serve("--reply-mb", 1024), self.simulated_events(1, 10) * 10
        for stalled in range(1, 9):
            producer = self.producer(daemon, rcvhwm=1, rcvbuf=4096)
            for batch in [events] * 5 + [[MEGABYTE]] * 60:  # the first answers block the connection
                producer.send(batch, products=HITS)
            wait_for(lambda: sum(daemon.stats()["requests_total"].values()) == 65 * stalled)
        self.assertGreater(daemon.stats()["reply_bytes"], 256 << 20)
        self.assertEqual(len(self.producer(daemon).ask(events, products=HITS)), 10)

    def test_stalled_and_vanished_peers_harm_no_one(self) -> None:
        daemon, events = self.serve("--window-mb", 2), self.simulated_events(1, 10) * 10
        stalled, vanishing = self.producer(daemon, rcvhwm=1, rcvbuf=4096), self.producer(daemon)
        with connect(zmq.SUB, daemon.publish, subscribe=b"", rcvhwm=1, rcvbuf=4096) as subscriber:
            wait_for(lambda: daemon.stats()["subscriptions"])
            vanishing.send(events)
            vanishing.socket.close(linger=10000)
            good = self.producer(daemon)
            for _ in range(40):
                stalled.send(events, products=HITS)
                self.assertEqual({outcome.status for outcome in good.ask(events, products=HITS)}, {wire.OK})
            stats = daemon.stats()
            self.assertGreater(stats["requests_total"]["over_credit"], 0)
            self.assertLess(stats["reply_bytes"], 24 << 20)
            stalled.socket.close()
            wait_for(lambda: daemon.stats()["reply_bytes"] == 0)
            seen: list[int] = []
            while len(seen) == (seen[-1] if seen else 0):  # until it meets the gap
                good.ask([EMPTY_EVENT])
                seen.append(wire.Publication.FromString(subscriber.recv_multipart()[0]).sequence)
                self.assertLess(len(seen), stats["published_total"])


if __name__ == "__main__":
    unittest.main()
