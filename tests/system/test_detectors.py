"""Detectors other than CMS on the one engine: the manual's example, the ITS and odd modules."""

import json
import math
import random
import re
import textwrap
import unittest
from pathlib import Path
from typing import Any, Sequence

from harness import EMULATED, ROOT, Case, instruction_sets, rows, run

HEADER = "module,layer,x,y,z,ux,uy,uz,vx,vy,vz,rows,cols,pitch_u,pitch_v,thickness"
PIXELS = "event,module,row,col,charge\n"


def manual_settings() -> str:
    (block,) = re.findall(r"```ini\n(.*?) *```", (ROOT / "docs" / "detectors.md").read_text(), re.S)
    return textwrap.dedent(block)


def example_modules() -> list[list[float]]:
    """Modules of 2 x 8 cm, with finer pixels on the innermost layer, numbered sparsely against the layers' order."""
    modules: list[list[float]] = []
    for layer, radius in enumerate((3, 6, 10, 15, 20)):
        ladders, pitch = math.ceil(2 * math.pi * radius / 1.8), 0.0025 if layer == 0 else 0.005
        for ladder in range(ladders):
            phi, r = 2 * math.pi * ladder / ladders, radius + 0.1 * (ladder % 2)
            modules += [[layer, r * math.cos(phi), r * math.sin(phi), 8 * k - 36, -math.sin(phi), math.cos(phi), 0,
                         0, 0, 1, round(2 / pitch), 800, pitch, 0.01, 0.02] for k in range(10)]
    for layer, z in enumerate((45, 55, 70, 90), 5):
        for ring, (r, count) in enumerate(((8, 40), (15.8, 64))):
            for k in range(count):
                phi = 2 * math.pi * k / count
                modules.append([layer, r * math.cos(phi), r * math.sin(phi), z + 0.1 * (k % 4) + 0.4 * ring,
                                -math.sin(phi), math.cos(phi), 0, math.cos(phi), math.sin(phi), 0, 400, 1600, 0.005,
                                0.005, 0.02])
    return [[2_000_000_000 - 4096 * index, *module] for index, module in enumerate(modules)]


class Detectors(Case):
    def flags(self, settings: str, modules: Sequence[Sequence[float]], name: str = "mine") -> list[object]:
        (self.folder / name).mkdir(exist_ok=True)
        self.write(f"{name}/modules.csv", "\n".join([HEADER] + [",".join(map(str, row)) for row in modules]).encode())
        return ["--detector", self.write(f"{name}.ini", settings.encode()), "--conditions", self.folder / name]

    def figures(self, sample: Path, tables: Path) -> Any:
        return json.loads(run("validate", "--json", sample.parent, tables))

    def assert_same_everywhere(self, *arguments: object, threads: tuple[int, ...] = (32, 256)) -> None:
        for isa in instruction_sets():
            run("verify", "--against", isa, *arguments)
        for seed, count in enumerate(threads):
            run("verify", *arguments, program=EMULATED,
                env={"PIXSEED_TEST_GPUS": 1, "PIXSEED_TEST_THREADS": count, "PIXSEED_TEST_SEED": seed})


class Example(Detectors):
    def test_the_manuals_detector_finds_its_tracks_by_every_way(self) -> None:
        modules = example_modules()
        flags = self.flags(manual_settings(), modules)
        pixels = self.simulate(2, 20, *flags).with_name("pixels.csv")
        tables = self.tables("run", *flags, pixels)
        particles = [row for row in rows(pixels.with_name("particles.csv")) if float(row["pt"]) > 0.9]
        covered = [row for row in particles if row["findable"] == "1" and -1.3 < float(row["eta"]) < 2.9]
        found = [row for row in rows(tables / "tracks.csv") if float(row["pt"]) > 0.9]
        self.assertGreater(len(found), 0.93 * len(covered))
        figures = self.figures(pixels, tables)
        self.assertLess(figures["fake_rate"] + figures["duplicate_rate"], 0.02)
        self.assertAlmostEqual(figures["inv_pt_pull"], 1, delta=0.25)
        self.assertLessEqual({int(row["module"]) for row in rows(tables / "hits.csv")}, {row[0] for row in modules})
        self.assert_same_tables(tables, self.tables("send", "--to", self.serve(*flags).listen, pixels))
        self.assert_same_everywhere(*flags, pixels)

        header, *lines = pixels.read_text().splitlines()
        random.Random(1).shuffle(lines)
        random.Random(2).shuffle(modules)
        shuffled = self.tables("run", *self.flags(manual_settings(), modules, "other"),
                               self.write("shuffled.csv", "\n".join([header, *lines]).encode()))
        for name in ("hits.csv", "tracks.csv", "vertices.csv"):
            self.assertEqual(rows(tables / name), rows(shuffled / name))

    def test_any_number_of_bins_gives_the_same_tracks_on_every_back_end(self) -> None:
        modules = example_modules()
        pixels = self.simulate(1, 30, *self.flags(manual_settings(), modules)).with_name("pixels.csv")
        tracks = []
        for bins in (1, 7, 64, 256, 4096):
            flags = self.flags(f"{manual_settings()}[layer 0-8]\nbins = {bins}\nmax_dphi = 0.7\n", modules)
            tracks.append(rows(self.tables("run", *flags, pixels) / "tracks.csv"))
            self.assert_same_everywhere(*flags, pixels, threads=(64,))
        self.assertGreater(len(tracks[0]), 100)
        self.assertEqual(tracks, tracks[:1] * len(tracks))

    def test_seeds_may_outnumber_doublets_hits_and_cells(self) -> None:
        """Six hits close together on each of five layers make 36 doublets, and 7,776 chains of five, in two cells."""
        modules = [[layer, layer, radius, 0, 0, 0, 1, 0, 0, 0, 1, 100, 100, 0.0005, 0.0005, 0]
                   for layer, radius in enumerate((3, 6, 10, 15, 20))]
        settings = ("[detector]\nfield_tesla = 2\n[layer 0-4]\nshape = barrel\nmaterial = 0.01\nbins = 1\n"
                    "max_dphi = 1.5\n[inward]\n1 = 0\n2 = 1\n3 = 2\n[pass 1]\npair = 3 4 0.4 18\n"
                    "[score]\nalignment_error = 0.003\n[clean]\ntwin_chi2 = 0\n[workspace]\nclusters = {}\n")
        lines = "".join(f"1,{layer},{48 + 2 * (k % 3)},{49 + 2 * (k // 3)},9000\n"
                        for layer in range(5) for k in range(6))
        pixels = self.write("pixels.csv", (PIXELS + lines).encode())
        for clusters in (1024, 49152):  # the chains outgrow the first workspace, although the clusters do not
            flags = self.flags(settings.format(clusters), modules)
            (event,) = rows(self.tables("run", *flags, pixels) / "events.csv")
            self.assertEqual((event["status"], event["hits"]), ("ok", "30"))
            self.assertGreaterEqual(int(event["tracks"]), 3)
            self.assert_same_everywhere(*flags, pixels)


class Modules(Detectors):
    SETTINGS = "[detector]\nfield_tesla = 1\n[layer 0-1]\nshape = barrel\nmaterial = 0\n[pass 1]\npair = 0 1 1 1\n"
    MODULES = [[70, 1, 9, 0, 0, 0, 1, 0, 0, 0, 1, 10, 20, 0.01, 0.02, 0.01],
               [5, 0, 4, 0, 1, 0, 1, 0, 0, 0, 1, 9000, 6, 0.0001, 0.5, 0.01]]

    def hits(self, settings: str, pixels: list[tuple[int, int, int]]) -> list[tuple[float, ...]]:
        flags = self.flags(self.SETTINGS + settings, self.MODULES)
        file = self.write("pixels.csv", (PIXELS + "".join("1,%d,%d,%d,500\n" % pixel for pixel in pixels)).encode())
        self.result = self.tables("run", *flags, file)
        self.assert_same_everywhere(*flags, file, threads=(32,))
        return [tuple(round(float(row[name]), 5) for name in ("module", "charge", "x", "y", "z"))
                for row in rows(self.result / "hits.csv")]

    def test_each_module_has_its_own_pixels(self) -> None:
        pixels = [(70, 0, 19), (5, 8999, 2), (5, 8998, 3), (5, 0, 3), (70, 10, 0), (5, 0, 6), (6, 0, 0)]
        self.assertEqual(self.hits("", pixels),
                         [(5, 1000, 4, 0.4499, 1), (5, 500, 4, -0.44995, 1.25), (70, 500, 9, -0.045, 0.19)])
        self.assertEqual([(row["reason"], row["module"]) for row in rows(self.result / "notes.csv")],
                         [("no_such_pixel", "5"), ("no_such_pixel", "70"), ("no_such_module", "-1")])

    def test_a_binary_cluster_lies_at_the_mean_of_its_pixels(self) -> None:
        pixels = [(70, 2, 3), (70, 2, 4), (70, 2, 5), (70, 3, 5), (70, 4, 6)]
        self.assertEqual(self.hits("[clusters]\nbinary = yes\n", pixels), [(70, 5, 9, -0.019, -0.098)])

    def test_noisy_pixels_and_dead_modules_are_masked(self) -> None:
        (self.folder / "mine").mkdir()
        self.write("mine/noise.csv", b"\xef\xbb\xbfNoise\r\nCol;Row;Module\r\n4;2;70\r\n\r\n0;0;5\r\n")
        pixels = [(70, 2, 3), (70, 2, 4), (70, 2, 5), (5, 1, 1)]
        self.assertEqual([hit[:2] for hit in self.hits("", pixels)], [(5, 500), (70, 500), (70, 500)])
        self.assertEqual([hit[0] for hit in self.hits("[modules]\ndead = 70\n", pixels)], [5])
        self.assertEqual(self.hits("[modules]\ndead = 5-70\n", pixels), [])

    def test_a_fault_is_named(self) -> None:
        pixels, (first, second) = self.write("pixels.csv", PIXELS.encode()), self.MODULES
        cases: list[tuple[Sequence[Sequence[float]], str]] = [
            ([first, [70, *second[1:]]], "module 70 is listed twice"),
            ([first], "layer 0 of the settings has no modules"),
            ([first, second, [8, 2, *first[2:]]], "module 8 is on layer 2"),
            ([first, [*second[:6], 0.5, *second[7:]]], "row 3: module 5: its axes are not"),
            ([first, [*second[:11], 0, *second[12:]]], "row 3: rows must be a whole number"),
            ([], "it lists no module")]
        for modules, message in cases:
            self.assertIn(message, run("run", *self.flags(self.SETTINGS, modules), pixels, status=78))
        self.write("mine/noise.csv", b"module,row,col\n70,10,0\n")
        self.assertIn("noise.csv: row 2: row must be a whole number from 0 to 9",
                      run("run", *self.flags(self.SETTINGS, self.MODULES), pixels, status=78))


class Its(Detectors):
    def test_collisions_are_found_in_space_where_the_beam_is_not_expected(self) -> None:
        moved = self.write("moved.ini", b"[detector]\nbase = its\n[beam]\nx = 0.03\ny = -0.02\n")
        raw = self.simulate(6, 3, "--detector", moved).with_name("its.raw")
        tables = self.tables("run", "--detector", "its", raw)
        figures = self.figures(raw, tables)
        self.assertGreater(figures["efficiency_0.5_to_0.9_gev"], 0.95)
        self.assertGreater(figures["vertex_efficiency"], 0.85)
        self.assertLess(figures["fake_rate"], 0.01)
        large = [row for row in rows(tables / "vertices.csv") if int(row["ndof"]) >= 15]
        self.assertGreater(len(large), 3)
        for vertex in large:
            self.assertLess(math.hypot(float(vertex["x"]) - 0.03, float(vertex["y"]) + 0.02), 0.012)
        self.assert_same_everywhere("--detector", "its", raw, threads=(96,))

    def test_lead_collisions_are_tracked_down_to_100_mev(self) -> None:
        raw = self.simulate(1, 2, "--detector", "its", "--ions").with_name("its.raw")
        tables = self.tables("run", "--detector", "its", raw)
        figures = self.figures(raw, tables)
        self.assertGreater(figures["efficiency_0.5_to_0.9_gev"], 0.97)
        self.assertLess(figures["fake_rate"], 0.03)
        soft = [row for row in rows(raw.with_name("particles.csv"))
                if row["findable"] == "1" and 0.1 < float(row["pt"]) < 0.15]
        found = [row for row in rows(tables / "tracks.csv") if 0.1 < float(row["pt"]) < 0.15]
        self.assertGreater(len(found), max(0.85 * len(soft), 20))
        self.assert_same_everywhere("--detector", "its", raw, threads=(512,))


if __name__ == "__main__":
    unittest.main()
