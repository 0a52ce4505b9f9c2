"""pixseed bench runs its cases and compares them. No figure is judged."""

import re
import unittest

from harness import Case, run


class Bench(Case):
    def test_cases_come_with_those_that_they_are_compared_with(self) -> None:
        data = self.simulate(2, 1).parent
        for file in (data / "ideal").iterdir():
            file.rename(data / file.name)
        peer = self.write("peer", b'#!/bin/sh\necho "$@" >>"$0.calls"\necho "throughput 20 events/s"\n')
        peer.chmod(0o755)
        only = ["pile-up 2: send, batch 1", "bare client", "its protons: run", "50: send, curve", data.name]
        table = run("bench", "--seconds", 0.01, "--rounds", 1, "--peer", peer, *(f"--only={text}" for text in only),
                    data, env={"TMPDIR": self.folder})
        rows = {name: figures.split() for name, figures in re.findall(r"^ ?\d+ (.{34})(.*)$", table, re.M)}
        rates = {name.strip(): figures for name, figures in rows.items()}
        self.assertEqual(len(rates), 12)
        for name, other in (("cms pile-up 2: send, batch 1", "cms pile-up 2: run"),
                            ("cms empty: bare client", "cms empty: bare echo"),
                            ("cms pile-up 50: send, curve", "cms pile-up 50: run, batch 1"),
                            (f"{data.name}: run", f"{data.name}: peer")):
            ratio = float(rates[name][0]) / float(rates[other][0])
            self.assertAlmostEqual(float(rates[name][1]), ratio, delta=0.01 + 0.02 * ratio)
        self.assertIn(f"--data {data} --warmupEvents 0 --maxEvents 2\n", (self.folder / "peer.calls").read_text())
        self.assertEqual(list(self.folder.glob("pixseed-bench-*")), [])

    def test_a_failure_names_its_case(self) -> None:
        self.assertIn("no case has such a name", run("bench", "--only", "nothing", status=70))
        self.assertIn("--peer needs a DATA directory", run("bench", "--peer", "serial", status=64))
        self.assertRegex(run("bench", "--only", "absent", self.folder / "absent", status=70), "absent: run: .*raw.bin")

    def test_send_keeps_to_a_rate(self) -> None:
        raw, daemon = self.simulate(1, 0), self.serve()
        totals = run("send", "--to", daemon.listen, "--batch", 1, "--repeat", 21, "--rate", 100, raw)
        self.assertGreater(float(re.findall(r"21 ok.* in (\S+) s", totals)[0]), 0.19)


if __name__ == "__main__":
    unittest.main()
