"""ITS time frames in the daemon: long ones, failing ones, and those that a producer cuts."""

import struct
import unittest
from typing import Any, Sequence

from harness import EMULATED, Case, Producer, run, wait_for, wire

ITS = ["--detector", "its"]
PAGE_WORDS = 800


def receive_events(producer: Producer) -> list[Any]:
    reply, *outcomes = producer.socket.recv_multipart()
    assert wire.Reply.FromString(reply).refusal == wire.ACCEPTED
    return [event for outcome in outcomes for event in wire.Outcome.FromString(outcome).events]


def one_link(frames: Sequence[bytes]) -> bytes:
    """An orbit of an inner stave, whose nine chips all send the same ALPIDE data in each frame."""
    bodies = []
    for number, data in enumerate(frames):
        lanes = [bytes([0xa0 + chip, 0]) + data + b"\xb0" for chip in range(9)]
        words = [lane[at:at + 9].ljust(9, b"\0") + bytes([0x20 + chip])
                 for chip, lane in enumerate(lanes) for at in range(0, len(lane), 9)]
        for at in range(0, len(words), PAGE_WORDS):
            bodies.append(struct.pack("<I5xBHHIxB", 0x1ff, 0xe0, 0x5000 if at else 0x1000, 198 * number, 0, 0xe8)
                          + b"".join(words[at:at + PAGE_WORDS])
                          + struct.pack("<8xBB", at + PAGE_WORDS >= len(words), 0xf0))
    bodies.append(struct.pack("<9xB", 0xe4))
    return b"".join(struct.pack("<BBHxB2xHH12xB11xHB25x", 7, 64, 0, 32, 64 + len(body), 64 + len(body), 2, page,
                                page == len(bodies) - 1) + body for page, body in enumerate(bodies))


class TimeFrames(Case):
    def test_a_long_one_is_no_stall(self) -> None:
        daemon = self.serve(*ITS, "--stall-seconds", 1, program=EMULATED, env={"PIXSEED_SLOW_MS": 100})
        producer = self.producer(daemon)
        producer.send([self.simulate(36, 0, *ITS).with_name("its.raw").read_bytes()], format=wire.ITS_RAW)
        while not producer.socket.poll(100):
            self.assertEqual(daemon.get("/healthz")[0], 200)
        self.assertEqual([event.status for event in receive_events(producer)], [wire.OK] * 36)
        self.assertEqual(daemon.stats()["worker_restarts_total"], 0)

    def test_a_frame_fails_alone(self) -> None:
        region = b"".join(struct.pack(">HB", address, 0x7f) for address in range(0, 1 << 14, 8))
        all_pixels, one_pixel = b"".join(bytes([0xc0 + number]) + region for number in range(32)), b"\xc0\x40\x05"
        daemon = self.serve(*ITS)
        producer = self.producer(daemon)
        producer.send([one_link([one_pixel, all_pixels, one_pixel])], format=wire.ITS_RAW, event=[7])
        self.assertEqual([(event.event, event.reason, event.hits_count) for event in receive_events(producer)],
                         [(7, wire.NO_REASON, 9), (8, wire.TOO_MANY_WORDS, 0), (9, wire.NO_REASON, 9)])
        stats = daemon.stats()
        self.assertEqual((stats["events_total"], stats["inputs_resized_total"]),
                         ({"ok": 2, "degraded": 0, "error": 1}, 0))
        wait_for(lambda: list(daemon.errors.glob("*.failed")))
        self.assertRegex(run("replay", *daemon.errors.glob("*.failed"), status=None),
                         "event 8 failed with too_many_words.*\n.*with the same bytes")

    def test_pieces_that_overlap_by_an_orbit_give_the_events_of_the_whole(self) -> None:
        raw, at = self.simulate(40, 2, *ITS).with_name("its.raw").read_bytes(), 0
        orbits = [b""] * 3
        while at < len(raw):
            size, orbit = struct.unpack_from("<H10xI", raw, at + 8)
            orbits[orbit] += raw[at:at + size]
            at += size
        producer = self.producer(self.serve(*ITS))
        producer.send([raw], format=wire.ITS_RAW, products=7)
        whole = receive_events(producer)
        producer.send([orbits[0] + orbits[1], orbits[1] + orbits[2]], format=wire.ITS_RAW, products=7, event=[1, 19])
        pieces = receive_events(producer)
        del pieces[36:54]
        for event in whole + pieces:
            event.frame = 0
        self.assertEqual((len(pieces), pieces == whole), (40, True))


if __name__ == "__main__":
    unittest.main()
