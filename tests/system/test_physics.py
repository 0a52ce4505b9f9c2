"""The figures of merit on simulated events, and pixseed validate."""

import json
import struct
import unittest
from pathlib import Path
from typing import Any

from harness import Case, run

PARTICLES = """event,particle,vertex,charge,pt,eta,phi,x,y,z,findable
1,0,0,1,2,0,0,0,0,1,1
1,1,0,1,2,0,0,0,0,1,1
1,2,0,1,2,0,0,0,0,1,1
1,3,0,1,0.6,0,0,0,0,1,1
1,4,0,1,2,3,0,0,0,1,0
"""
CROSSINGS = "event,particle,module,local_x,local_y,half_x,half_y\n" + "".join(
    f"1,{particle},{module},{particle},0,0.1,0.1\n" for particle in range(4) for module in range(4))
HITS = "event,module,local_x,local_y\n" + "".join(
    f"1,{module},{particle},0.05\n" for particle in range(4) for module in range(4))
TRACKS = "event,charge,pt,eta,phi,tip,zip,var_phi,var_tip,var_inv_pt,var_zip,hits\n" + "".join(
    f"1,1,2,0,0,0,1,1,1,1,1,{hits}\n" for hits in ("0 1 2 7", "0 1 3", "4 5 10 11", "12 13 14"))
VERTICES = "event,z\n1,1.02\n1,0.99\n1,5\n"


class Physics(Case):
    def figures(self, events: int, pileup: int, *flags: object) -> Any:
        raw = self.simulate(events, pileup, *flags)
        return json.loads(run("validate", "--json", raw.parent, self.tables("run", *flags, raw)))

    def test_the_figures_hold_from_low_to_high_pileup(self) -> None:
        for events, pileup, most_fakes in ((40, 5, 0.01), (8, 50, 0.04), (3, 140, 0.15)):
            with self.subTest(pileup=pileup):
                figures = self.figures(events, pileup)
                self.assertGreater(figures["efficiency_above_0.9_gev"], 0.97)
                self.assertGreater(figures["efficiency_0.5_to_0.9_gev"], 0.92)
                self.assertLess(figures["fake_rate"], most_fakes)
                self.assertLess(figures["duplicate_rate"], 0.005)
                self.assertLess(figures["pt_resolution"], 0.045)
                self.assertGreater(figures["vertex_efficiency"], 0.7)
                self.assertLess(figures["vertex_fake_rate"], 0.15)
                for name in ("inv_pt", "phi", "tip", "zip"):
                    self.assertAlmostEqual(figures[f"{name}_pull"], 1.025, delta=0.175)

    def test_a_shifted_and_tilted_beam_costs_under_a_point(self) -> None:
        conditions = self.simulate(1, 0).parent / "ideal"
        centred = self.figures(12, 30, "--conditions", conditions)
        (conditions / "beamspot.bin").write_bytes(struct.pack("<11f", 0.08, -0.06, 0.5, 4, 0, 0, 1e-3, -1e-3, 0, 0, 0))
        moved = self.figures(12, 30, "--conditions", conditions)
        self.assertGreater(moved["efficiency_above_0.9_gev"], centred["efficiency_above_0.9_gev"] - 0.01)
        self.assertAlmostEqual(moved["tip_pull"], centred["tip_pull"], delta=0.1)


class Validate(Case):
    def sample(self, **changed: str) -> Path:
        tables = {"particles": PARTICLES, "crossings": CROSSINGS, "hits": HITS, "tracks": TRACKS, "vertices": VERTICES}
        for name, text in {**tables, **changed}.items():
            self.write(f"{name}.csv", text.encode())
        return self.folder

    def test_a_sample_worked_out_by_hand(self) -> None:
        figures = json.loads(run("validate", "--json", self.sample(), self.folder))
        self.assertEqual({name: round(value, 3) for name, value in figures.items() if value is not None}, {
            "events": 1, "efficiency_above_0.9_gev": 0.333, "efficiency_0.5_to_0.9_gev": 1, "fake_rate": 0.25,
            "fake_rate_above_0.9_gev": 0.25, "duplicate_rate": 0.25, "vertex_efficiency": 1, "vertex_fake_rate": 0.667})
        page = (self.folder / "validation.html").read_text()
        self.assertEqual(page.count("<svg"), 38)
        self.assertNotRegex(page, "src=|href=|nan")

    def test_tables_read_the_same_from_a_spreadsheet(self) -> None:
        clean = run("validate", self.sample(), self.folder)
        for particles in ("\ufeff" + PARTICLES.replace("\n", "\r\n"), PARTICLES.upper().replace(",", "\t"),
                          "Run 5\n;;\n" + PARTICLES.replace(",", "; ").replace("\n", ";\n;;;\n")):
            self.assertEqual(run("validate", self.sample(particles=particles), self.folder), clean)

    def test_a_fault_is_named(self) -> None:
        for changed, message in (
            ({"vertices": "event;z\n1;1,02\n"}, "vertices.csv: row 2: z must be a number"),
            ({"vertices": "event,z\n1,1,02\n"}, "row 2: it has 3 fields, and the header 2"),
            ({"vertices": "event,y\n"}, "no header has the column 'z'"),
            ({"tracks": TRACKS.replace("14", "99")}, "event 1 has 16 hits, and a track names hit 99"),
        ):
            self.assertIn(message, run("validate", self.sample(**changed), self.folder, status=65))


if __name__ == "__main__":
    unittest.main()
