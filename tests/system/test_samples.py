"""CMS's own data and independent simulations, where a folder `shared` beside the checkout has them."""

import json
import os
import sys
import unittest
from pathlib import Path
from typing import Any

from harness import EMULATED, SHARED, SKIPPED, Case, instruction_sets, rows, run, split_events

CMS = SHARED / "data" / "cms"
CONDITIONS = ["--conditions", CMS / "conditions"]
TTBAR, HARD, PILEUP = (CMS / name / "raw.bin" for name in ("ttbar-event", "hard-events", "pileup50"))


def score(*arguments: object) -> Any:
    return json.loads(run(SHARED / "tools" / "score", *arguments, program=Path(sys.executable)))


class Samples(Case):
    def test_the_cms_event_through_the_daemon(self) -> None:
        tables = self.tables("send", "--to", self.serve(*CONDITIONS).listen, TTBAR)
        found = score("compare", TTBAR.parent / "reference", tables)
        self.assertEqual(found["hits"], 12285)
        self.assertGreaterEqual(found["hits_within_1_um"], 0.999)
        self.assertGreaterEqual(found["good_tracks_found"], 0.97)
        self.assertGreaterEqual(found["large_vertices_found"], 0.9)
        self.assertLessEqual(found["tracks"], 1.5 * found["reference_tracks"])
        self.assertLessEqual(found["vertices"], 1.5 * found["reference_vertices"])

    def test_hard_events(self) -> None:
        tables, expected = self.tables("run", *CONDITIONS, HARD), rows(HARD.parent / "expected.csv")
        self.assertEqual([(row["status"], row["hits"]) for row in rows(tables / "events.csv")],
                         [(row["status"], row["hits"]) for row in expected])
        for name in ("hits", "tracks", "vertices"):
            by_event: dict[str, list[dict[str, str]]] = {}
            for row in rows(tables / f"{name}.csv"):
                by_event.setdefault(row.pop("event"), []).append(row)
            for case in expected:
                if "same result" in case["case"]:
                    self.assertEqual(by_event[case["event"]], by_event["2"])
        self.assert_same_tables(tables, self.tables("send", "--to", self.serve(*CONDITIONS).listen, HARD))

    def test_every_instruction_set_gives_the_same_bytes(self) -> None:
        for isa in instruction_sets():
            run("verify", *CONDITIONS, "--against", isa, TTBAR, HARD, PILEUP)

    def test_many_threads_give_the_same_bytes(self) -> None:
        events = split_events(HARD.read_bytes())
        if "PIXSEED_TEST_ALL" not in os.environ:
            events.remove(max(events, key=len))
        hard = self.write("hard.bin", b"".join(events))
        for seed, threads in enumerate((32, 160, 512)):
            run("verify", *CONDITIONS, TTBAR, hard, program=EMULATED,
                env={"PIXSEED_TEST_GPUS": 1, "PIXSEED_TEST_THREADS": threads, "PIXSEED_TEST_SEED": seed})

    def test_physics_against_the_reference(self) -> None:
        tables = self.tables("run", *CONDITIONS, PILEUP)
        ours = score("truth", PILEUP.parent, tables)
        theirs = json.loads((PILEUP.parent / "reference-score.json").read_text())
        for name in ("efficiency_above_0.9_gev", "efficiency_0.5_to_0.9_gev", "vertex_efficiency"):
            self.assertGreater(ours[name], theirs[name], name)
        for name in ("pt_resolution", "tip_resolution_um", "zip_resolution_um", "vertex_fake_rate"):
            self.assertLessEqual(ours[name], theirs[name], name)
        self.assertGreaterEqual(ours["efficiency_displaced"], 0.75)
        self.assertLessEqual(ours["fake_rate"], 0.05)
        self.assertLessEqual(ours["duplicate_rate"], 0.005)
        for name, value in json.loads(run("validate", "--json", PILEUP.parent, tables)).items():
            self.assertAlmostEqual(value, ours[name], delta=1e-4 + 1e-3 * value, msg=name)
            self.assertTrue(not name.endswith("_pull") or 0.85 <= value <= 1.2, name)


class OtherDetectors(Case):
    def reconstruct(self, detector: str, sample: str) -> tuple[list[int], Any]:
        """The hits of each event and the score, after checking that every back end agrees."""
        folder = SHARED / "data" / detector
        arguments = ["--detector", detector, "--conditions", folder, folder / sample / "pixels.csv.gz"]
        run("verify", "--against", "baseline", *arguments)
        run("verify", *arguments, program=EMULATED, env={"PIXSEED_TEST_GPUS": 1, "PIXSEED_TEST_THREADS": 128})
        tables = self.tables("run", *arguments)
        return [int(row["hits"]) for row in rows(tables / "events.csv")], score("truth", folder / sample, tables)

    def test_lead_frames_in_the_its(self) -> None:
        hits, figures = self.reconstruct("its", "lead")
        self.assertEqual(hits, [51897, 26166, 9929, 5069, 3023, 791, 273, 367, 19483, 1504])
        self.assertGreaterEqual(min(figures["efficiency_above_0.9_gev"], figures["efficiency_0.5_to_0.9_gev"]), 0.95)
        self.assertGreaterEqual(figures["efficiency_0.2_to_0.5_gev"], 0.9)
        self.assertLessEqual(figures["fake_rate"], 0.03)
        self.assertGreaterEqual(figures["vertex_efficiency"], 0.85)
        self.assertLessEqual(figures["vertex_fake_rate"], 0.15)

    def test_the_trackml_event(self) -> None:
        hits, figures = self.reconstruct("trackml", "event")
        self.assertEqual(hits, [65956])
        self.assertGreaterEqual(figures["efficiency_above_0.9_gev"], 0.95)
        self.assertLessEqual(figures["fake_rate"], 0.1)


if __name__ == "__main__":
    if not CMS.is_dir():
        print(f"skipped: {CMS} is absent")
        sys.exit(SKIPPED)
    unittest.main()
