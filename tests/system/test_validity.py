"""Conditions that change with run and lumisection, their reloading, and the settings file."""

import os
import re
import signal
import struct
import unittest
from pathlib import Path
from typing import Any

from harness import EMPTY_EVENT, EMULATED, HITS, ROOT, TRACKS, Case, Daemon, oversized_event, rows, run, wait_for, wire

HEADER = "first_run,first_lumisection,last_run,last_lumisection,conditions,detector\n"
# A mask, and a workspace with more vertex bins than the built-in settings give.
OTHER_SETTINGS = "[detector]\nbase = cms\n[vertices]\nbin_width = 0.002\n[modules]\ndead = 0-47\n"


class Validity(Case):
    def setUp(self) -> None:
        super().setUp()
        self.raw = self.simulate(1, 5)
        self.event = self.raw.read_bytes()
        self.conditions = self.raw.parent
        (self.conditions / "other.ini").write_text(OTHER_SETTINGS)
        self.move_beam("moved", 1.0)

    def move_beam(self, name: str, z: float) -> None:
        folder = self.conditions / name
        folder.mkdir(exist_ok=True)
        beam = bytearray((self.conditions / "ideal" / "beamspot.bin").read_bytes())
        struct.pack_into("<f", beam, 8, z)
        (folder / "beamspot.bin").write_bytes(beam)
        for file in (self.conditions / "ideal").iterdir():
            if not (folder / file.name).exists():
                (folder / file.name).symlink_to(file)

    def table(self, *lines: str) -> Path:
        (self.conditions / "validity.csv").write_text(HEADER + "".join(line + "\n" for line in lines))
        return self.conditions

    def reload(self, daemon: Daemon, result: str = "done") -> None:
        before = daemon.stats()["conditions_reloads_total"][result]
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: daemon.stats()["conditions_reloads_total"][result] > before)

    def shift(self, event: Any, reference: Any) -> float:
        """Of the beam spot along z."""
        (shift,) = {round(then - now, 3) for then, now in zip(reference.hits.z, event.hits.z, strict=True)}
        return float(shift)

    def test_a_batch_that_spans_a_change_has_the_right_beam_spot_on_each_side(self) -> None:
        daemon = self.serve("--conditions", self.table("7,42,7,,moved,", "7,1,,,ideal,", "9,,,,ideal,"))
        moments = [(7, 41), (7, 42), (7, 1), (7, 2**32 - 1), (2**32 - 1, 0), (8, 1), (7, 0)]
        batch = {"run": [m[0] for m in moments], "lumisection": [m[1] for m in moments], "products": 7}
        events = self.producer(daemon).ask([self.event] * len(moments), **batch)
        self.assertEqual([self.shift(event, events[0]) for event in events[:5]], [0, 1, 0, 1, 0])
        self.assertEqual([(event.status, event.reason, event.conditions) for event in events[5:]],
                         [(wire.ERROR, wire.NO_CONDITIONS, 0)] * 2)
        names = re.findall(r"\b[0-9a-f]{16}\b", run("check", "--conditions", self.conditions))
        self.assertEqual([f"{event.conditions:016x}" for event in (events[0], events[1], events[4])], names)
        self.assertEqual([found["conditions"] for found in daemon.stats()["validity"]], names)
        self.assertEqual(self.producer(self.serve("--conditions", self.conditions, "--workers", 1)).ask(
            [self.event] * len(moments), **batch), events)
        self.assert_same_tables(
            self.tables("send", "--to", daemon.listen, "--run", 7, "--lumisection", 42, self.raw),
            self.tables("run", "--conditions", self.conditions, "--run", 7, "--lumisection", 42, self.raw))
        self.assertIn("no conditions for --run 8 --lumisection 0", run(
            "verify", "--conditions", self.conditions, "--against", "baseline", "--run", 8, self.raw, status=78))

    def test_replay_gives_the_same_bytes_after_the_conditions_have_changed(self) -> None:
        daemon = self.serve("--conditions", self.table("1,,1,5,ideal,", "1,6,1,9,moved,other.ini"))
        self.producer(daemon).ask([b"?", b"?", self.event], run=[1] * 3, lumisection=[5, 6, 10])
        wait_for(lambda: daemon.stats()["error_stream_events_total"]["kept"] == 3)
        self.table("1,,,,moved,")
        self.reload(daemon)
        self.assertEqual(len(list(daemon.errors.glob("conditions-*"))), 2)
        verdicts = run("replay", *daemon.errors.glob("1-[56]-*"), status=None)
        self.assertEqual(verdicts.count("with the same bytes"), 2, verdicts)
        (late,) = daemon.errors.glob("1-10-*")
        self.assertIn("name some with --conditions", run("replay", late, status=65))
        replayed = self.tables("replay", "--conditions", self.conditions, late)
        self.assertEqual(rows(replayed / "events.csv")[0]["status"], "ok")

    def test_a_gpu_follows_the_changes_too(self) -> None:
        self.table("0,0,,,ideal,", "0,1,,,moved,other.ini", "0,2,,,built-in,")
        large = oversized_event()
        inputs, lumisections = [self.event] * 5 + [large] * 2, [2, 1, 1, 0, 1, 1, 0]
        gpu = self.serve("--conditions", self.conditions, "--backend", "cuda", "--streams", 1, program=EMULATED,
                         env={"PIXSEED_TEST_GPUS": 1, "PIXSEED_TEST_THREADS": 32})
        cpu = self.serve("--conditions", self.conditions, "--workers", 1)
        events, expected = (self.producer(daemon).ask(inputs, lumisection=lumisections, products=7)
                            for daemon in (gpu, cpu))
        self.assertEqual(events, expected)
        self.assertEqual(len({event.conditions for event in events}), 3)
        self.assertTrue(min(events[1].hits.module) >= 48 > min(events[3].hits.module) and events[1].vertices_count)
        self.assertEqual(gpu.stats()["backend_events_total"]["cuda"], 7)
        self.assertEqual(gpu.stats()["workspace_high_water"], cpu.stats()["workspace_high_water"])

    def test_accepted_batches_keep_their_conditions_through_reloads(self) -> None:
        daemon = self.serve("--conditions", self.table("0,,,,moved,"))
        producer, worker = self.producer(daemon), daemon.worker_pid()
        (reference,) = producer.ask([self.event], products=HITS)
        os.kill(worker, signal.SIGSTOP)
        for batch in (1, 2):
            producer.send([self.event] * 10, batch=batch, products=HITS)
            wait_for(lambda: daemon.stats()["events_unfinished"] == 10 * batch)
            self.move_beam("moved", 1.0 + batch)
            if batch == 1:
                self.reload(daemon)
        daemon.process.send_signal(signal.SIGHUP)  # this one has to wait for the first batch
        os.kill(worker, signal.SIGKILL)
        for reply, events in (producer.receive(), producer.receive()):
            self.assertEqual({self.shift(event, reference) for event in events}, {reply.batch - 1})
        wait_for(lambda: daemon.stats()["conditions_reloads_total"]["done"] == 2)
        self.assertEqual(self.shift(producer.ask([self.event], products=HITS)[0], reference), 2)

    def test_reloads_under_load_lose_nothing_and_give_their_memory_back(self) -> None:
        daemon = self.serve("--conditions", self.table("0,,,,moved,"))
        producer, names = self.producer(daemon), set()

        def shared_kb() -> int:
            return int(re.findall(r"RssShmem:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[0])

        before = shared_kb()
        for step in range(12):
            self.move_beam("moved", step / 10)
            producer.send([self.event] * 20, products=TRACKS)
            self.reload(daemon)
            events = producer.receive()[1] + producer.ask([EMPTY_EVENT])
            self.assertEqual([event.status for event in events], [wire.OK] * 21)
            names.add(events[-1].conditions)
        self.assertEqual(len(names), 12)
        wait_for(lambda: shared_kb() < before + 3000)

    def test_a_bad_set_leaves_the_old_in_place(self) -> None:
        daemon = self.serve("--conditions", self.table("0,,,,ideal,"))
        before = self.producer(daemon).ask([self.event], run=[5])
        self.table("0,,,,moved,", "9,,,,missing,")
        self.reload(daemon, "failed")
        self.assertEqual(self.producer(daemon).ask([self.event], run=[5]), before)
        self.assertIn("missing/cpefast.bin: No such file", daemon.stats()["reload_error"])
        self.assertIn("pixseed_conditions_reload_refused 1", daemon.get("/metrics")[1])
        self.table("0,,,,moved,")
        self.reload(daemon)
        self.assertNotEqual(self.producer(daemon).ask([self.event], run=[5]), before)
        self.assertEqual(daemon.stats()["conditions_reload_refused"], 0)

    def test_a_bad_table_is_explained(self) -> None:
        self.assertIn("it has no rows", run("check", "--conditions", self.table(), status=78))
        for lines, cause in (
            (["1,1,2,5,ideal,", "2,5,,,moved,"], "two rows cover run 2, lumisection 5"),
            (["3,,,,ideal,", "3,,,,moved,"], "two rows cover run 3, lumisection 0"),
            (["3,9,3,8,ideal,"], "row 2: it ends before it begins"),
            (["3,1,,8,ideal,"], "no last_run"),
            (["362.000,,,,ideal,"], "first_run must be a whole number, in digits only"),
            ([",,,,ideal,"], "first_run must be"),
            (["4294967296,,,,ideal,"], "from 0 to 4294967295"),
            (["1,,,,,"], "must name a folder"),
            (["1,,,,ideal,absent.ini"], "absent.ini"),
            (["1,,,,ideal,", "2,,,,moved,"], "raise --conditions-mb"),
        ):
            self.assertIn(cause, run("check", "--conditions", self.table(*lines), "--conditions-mb", 6, status=78))

    def test_a_table_from_a_spreadsheet(self) -> None:
        plain = run("check", "--conditions", self.table("7,1,7,41,ideal,", "7,42,,,moved,other.ini"))
        text = "\ufeffBeam spots;;\r\n" + HEADER.upper() + "7,1,7.0,41.0, ideal,\n,,,,,\n7,42,,,\"moved\",other.ini"
        (self.conditions / "validity.csv").write_bytes(text.replace(",", ";").replace("\n", "\r\n").encode())
        self.assertEqual(run("check", "--conditions", self.conditions), plain)


class SettingsFile(Case):
    def test_the_shipped_file_has_every_flag_with_its_default(self) -> None:
        shipped = ROOT / "deploy" / "pixseed.ini"
        self.assertIn("the settings are good", run("check", "--config", shipped))
        keys = dict(re.findall(r"^#([a-z-]+) = (.*)$", shipped.read_text(), re.M))
        flags = dict(re.findall(r"^  --(\S+)(.*?)(?=^  --|\Z)", run("serve", "--help"), re.M | re.S))
        self.assertEqual(set(keys), set(flags) - {"config"})
        for key, value in keys.items():
            for default in re.findall(r"\(default: ([^ ~]+)\)$", flags[key].strip()):
                self.assertEqual(value, default)

    def test_check_names_what_serve_would_refuse(self) -> None:
        for text, status, cause in (
            (b"\n\nqueue_gb = 1", 64, "node.ini:3: there is no setting 'queue_gb'"),
            (b"listen = tcp://*:5770", 78, "anyone could reach"),
            (b"conditions = /nonexistent", 78, "No such file"),
            (b"cpus = 0-", 78, "such as 0-3,8"),
            (b"cpus = 99999", 78, "may not use CPU 99999"),
        ):
            self.assertIn(cause, run("check", "--config", self.write("node.ini", text), status=status))


if __name__ == "__main__":
    unittest.main()
