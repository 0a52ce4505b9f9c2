"""run, send, listen, show, sim and verify."""

import gzip
import json
import os
import pty
import unittest

from harness import (DIFFER_ON_CPU, EMPTY_EVENT, EMULATED, Case, finish, instruction_sets, rows, run, start,
                     wait_for, with_foreign_fragment)


class Tools(Case):
    def test_tables_are_the_same_by_every_way(self) -> None:
        files = [self.simulate(5, 25), self.write("odd.bin", EMPTY_EVENT * 3), self.simulate(9, 2)]
        expected = self.tables("run", "--workers", 1, "--batch", 1, *files)
        self.assertEqual([row["event"] for row in rows(expected / "events.csv")], [str(n) for n in range(1, 18)])
        self.assertGreater(len(rows(expected / "vertices.csv")), 50)
        for isa in instruction_sets():
            self.assert_same_tables(expected, self.tables("run", "--isa", isa, "--workers", 3, "--batch", 2, *files))
            daemon = self.serve("--isa", isa)
            self.assert_same_tables(expected, self.tables("send", "--to", daemon.listen, *files))
        other = self.serve("--workers", 1, "--listen", f"ipc://{self.folder}/in")
        for batch in (1, 5, 10000):
            self.assert_same_tables(expected, self.tables("run", "--batch", batch, *files))
            self.assert_same_tables(expected, self.tables("send", "--to", daemon.listen, "--to", other.listen,
                                                          "--batch", batch, *files))

    def test_headers_start_with_the_documented_columns(self) -> None:
        tables = self.tables("run", self.write("none.bin", b""))
        for name, columns in {
            "events": "event,status,hits,tracks,vertices,reason,",
            "hits": "event,module,charge,size_x,size_y,local_x,local_y,var_x,var_y,x,y,z\n",
            "tracks": "event,charge,pt,eta,phi,tip,zip,chi2_ndof,var_phi,var_tip,var_inv_pt,var_cot_theta,"
                      "var_zip,hits,",
            "vertices": "event,z,ndof,sum_pt2,",
        }.items():
            self.assertTrue((tables / f"{name}.csv").read_text().startswith(columns), name)

    def test_repeats_run_on_and_json_counts_them(self) -> None:
        raw = self.simulate(2, 3)
        totals = json.loads(run("run", "--json", "--show", 1, "--repeat", 3, "--csv", self.folder / "a/b", raw))
        self.assertEqual([totals[key] for key in ("events", "ok", "degraded", "error")], [6, 6, 0, 0])
        self.assertAlmostEqual(totals["events_per_second"] * totals["seconds"], 6, 3)
        events = rows(self.folder / "a/b/events.csv")
        self.assertEqual((events[5]["event"], events[5]["hits"]), ("6", events[1]["hits"]))

    def test_sim_repeats_itself_and_gzip_reads_alike(self) -> None:
        raw = self.simulate(2, 5, "--seed", 3)
        self.assertEqual(raw.read_bytes(), self.simulate(2, 5, "--seed", 3).read_bytes())
        self.assertNotEqual(raw.read_bytes(), self.simulate(2, 5, "--seed", 4).read_bytes())
        packed = self.write("raw.bin.gz", gzip.compress(raw.read_bytes()))
        self.assert_same_tables(self.tables("run", raw), self.tables("run", packed))

    def test_a_bad_event_costs_only_itself(self) -> None:
        first, second = self.simulated_events(2, 3)
        raw = self.write("cut.bin", first + with_foreign_fragment(second, 600, 33 << 20) + second + first[:-5])
        tables = self.tables("run", raw)
        self.assertEqual([(row["status"], row["reason"]) for row in rows(tables / "events.csv")],
                         [("ok", ""), ("error", "input_too_large"), ("ok", ""), ("error", "bad_framing")])
        self.assert_same_tables(tables, self.tables("send", "--to", self.serve().listen, raw))

    def test_each_failure_has_its_message_and_status(self) -> None:
        raw = self.simulate(1, 1)
        cases: tuple[tuple[list[object], int, str], ...] = (
            (["dance"], 64, "no command 'dance'"),
            (["run"], 64, "needs FILE"),
            (["run", "--workers", 0, raw], 64, "--workers must be a whole number from 1"),
            (["run", "--fast", raw], 64, "unknown flag '--fast'"),
            (["send", "--to", "nowhere", raw], 64, "an endpoint looks like"),
            (["run", self.folder / "absent"], 65, "No such file"),
            (["run", self.write("text", b"event,module\n")], 65, "no header has the column 'row'"),
            (["run", self.write("binary", b"\1\0\0\0\2")], 65, "not a CMS raw.bin"),
            (["show", raw], 65, "not a file of pixseed listen"),
            (["send", "--to", f"ipc://{self.folder}/absent", "--timeout", 0.1, raw], 69, "is it running"),
            (["run", "--csv", raw, raw], 74, "cannot write"),
            (["run", "--detector", "atlas", raw], 78, "neither a built-in detector"),
        )
        for arguments, status, message in cases:
            self.assertIn(message, run(*arguments, status=status))
        self.assertIn("no device", run("run", "--backend", "cuda", raw, program=EMULATED, status=69))
        self.assertIn("using the CPU", run("run", raw, program=EMULATED, status=None))

    def test_listen_prints_and_saves_what_send_gets(self) -> None:
        raw, daemon, saved = self.simulate(4, 5), self.serve("--workers", 1), self.folder / "saved"
        with self.background("listen", "--from", daemon.publish, "--count", 4, "--save", saved) as listener:
            wait_for(lambda: daemon.stats()["subscriptions"])
            sent = self.tables("send", "--to", daemon.listen, raw)
            finish(listener)
        self.assertIn("exists", run("listen", "--from", daemon.publish, "--save", saved, status=74))
        self.assert_same_tables(sent, self.tables("show", saved))
        self.assertIn("event 4: ok, ", run("show", saved))
        cut = run("show", self.write("cut", saved.read_bytes()[:-1]), status=65)
        self.assertIn("event 3: ok, ", cut)
        self.assertIn("cut short or damaged in result 4", cut)

    def test_send_shows_progress_on_a_terminal(self) -> None:
        raw, daemon = self.simulate(1, 1), self.serve("--window-mb", 1)
        terminal, slave = pty.openpty()
        with start("send", "--to", daemon.listen, "--repeat", 10**7, raw, stderr=slave) as sender:
            shown = os.read(terminal, 100).decode()
            sender.kill()
        os.close(terminal)
        os.close(slave)
        self.assertRegex(shown, r"\r\d+ of 10000000 events")

    def test_verify_names_the_first_difference(self) -> None:
        first, second = self.simulated_events(2, 5)
        self.assertIn("2 events give the same bytes",
                      run("verify", "--against", "baseline", self.write("same.bin", first + second)))
        raw = self.write("differ.bin", first + with_foreign_fragment(second, DIFFER_ON_CPU))
        self.assertIn("event 2, stage fit: tracks.zip[2] is ",
                      run("verify", raw, program=EMULATED, env={"PIXSEED_TEST_GPUS": 1}, status=1))


if __name__ == "__main__":
    unittest.main()
