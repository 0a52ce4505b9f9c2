"""Pixel lists and ITS raw files, from sim to validate."""

import gzip
import json
import math
import struct
import unittest
from collections import Counter, defaultdict
from pathlib import Path

from harness import EMPTY_EVENT, SHARED, Case, rows, run

ITS = ["--detector", "its"]
REAL_FILES = SHARED / "data" / "its" / "raw"
PIXELS = "event,module,row,col,charge\n9,5,1,1,1\n4,5,1,1,1\n9,5,2,2,1\n4,6,1,1,1\n"


def column(tables: Path, name: str) -> list[str]:
    return [row[name] for row in rows(tables / "events.csv")]


def split_pages(raw: bytes) -> list[bytes]:
    pages, at = [], 0
    while at < len(raw):
        pages.append(raw[at:at + struct.unpack_from("<H", raw, at + 8)[0]])
        at += len(pages[-1])
    return pages


def share_of_crossings_hit(sample: Path, tables: Path) -> float:
    hits = defaultdict(list)
    for hit in rows(tables / "hits.csv"):
        hits[hit["event"], hit["module"]].append(hit)
    crossings = rows(sample / "crossings.csv")
    return sum(any(all(abs(float(hit[f"local_{k}"]) - float(true[f"local_{k}"])) <= float(true[f"half_{k}"])
                       for k in "xy") for hit in hits[true["event"], true["module"]])
               for true in crossings) / len(crossings)


class PixelLists(Case):
    def test_events_keep_their_numbers_and_later_ones_run_on(self) -> None:
        pixels = self.write("any name", PIXELS.encode())
        tables = self.tables("run", *ITS, "--repeat", 2, pixels, self.write("empty.bin", EMPTY_EVENT), pixels)
        self.assertEqual(column(tables, "event"), "4 9 10 11 16 17 22 23 24 29".split())
        self.assertEqual(column(tables, "hits"), "2 1 0 2 1".split() * 2)
        self.assertEqual(column(tables, "reason")[2], "wrong_format")

    def test_a_list_reads_the_same_from_a_spreadsheet(self) -> None:
        clean = self.tables("run", *ITS, self.write("pixels.csv", PIXELS.encode()))
        for text in (("\ufeff" + PIXELS.replace("\n", "\r\n")).encode(), gzip.compress(PIXELS.encode()),
                     ("Run 5\n" + PIXELS.upper().replace(",", ";").replace("1\n", "1.0\n;;\n")).encode()):
            self.assert_same_tables(clean, self.tables("run", *ITS, self.write("pixels.csv", text)))

    def test_a_fault_is_named(self) -> None:
        for text, message in (((PIXELS + "1,2,-3,4,5").encode(), "row 6: row must be a whole number from 0 to 65535"),
                              ((PIXELS + "1,2,3").encode(), "row 6: it ends before the column 'col'"),
                              (PIXELS.encode("utf-16"), "must be UTF-8")):
            self.assertIn(message, run("run", *ITS, self.write("pixels.csv", text), status=65))

    def test_any_detector_is_simulated(self) -> None:
        """Four barrels of 12 planes, numbered from the outside, each with pixels of its own size."""
        lines = ["module,layer,x,y,z,ux,uy,uz,vx,vy,vz,rows,cols,pitch_u,pitch_v,thickness"]
        for index in range(48):
            layer, radius = index // 12, 3 + 3 * (index // 12)
            cos, sin = math.cos(index * math.pi / 6), math.sin(index * math.pi / 6)
            lines.append(f"{900 - 7 * index},{layer},{radius * cos},{radius * sin},0,{-sin},{cos},0,0,0,1,"
                         f"{300 + 50 * layer},3000,{0.55 * radius / (300 + 50 * layer)},0.015,0.02")
        self.write("modules.csv", "\n".join(lines).encode())
        settings = self.write("mine.ini", b"[detector]\nfield_tesla = 2\n[layer 0-3]\nshape = barrel\nmaterial = 0.01\n"
                                          b"max_dphi = 0.05\n[inward]\n1 = 0\n2 = 1\n[pass 1]\npair = 2 3 0.5 20\n")
        flags = ["--detector", settings, "--conditions", self.folder]
        sample = self.simulate(3, 4, *flags).parent
        tables = self.tables("run", *flags, sample / "pixels.csv")
        self.assertEqual(column(tables, "status"), ["ok"] * 3)
        self.assertGreater(share_of_crossings_hit(sample, tables), 0.95)
        self.assertGreater(json.loads(run("validate", "--json", sample, tables))["efficiency_above_0.9_gev"], 0.5)


class TimeFrames(Case):
    def test_a_simulated_file_gives_the_events_of_its_truth(self) -> None:
        sample = self.simulate(20, 2, *ITS).parent
        tables = self.tables("run", *ITS, sample / "its.raw")
        self.assertEqual(column(tables, "event"), [str(number) for number in range(1, 21)])
        self.assertEqual(set(zip(column(tables, "status"), column(tables, "fragments"))), {("ok", "432")})
        self.assertEqual((column(tables, "orbit")[19], column(tables, "bunch_crossing")[19]), ("1", "198"))
        self.assertGreater(share_of_crossings_hit(sample, tables), 0.97)
        self.assertEqual(json.loads(run("validate", "--json", sample, tables))["events"], 20)
        self.assert_same_tables(tables, self.tables("send", "--to", self.serve(*ITS).listen, sample / "its.raw"))
        self.assertIn("20 events give the same bytes", run("verify", *ITS, "--against", "baseline", sample / "its.raw"))

        true_hits = len(rows(sample / "crossings.csv")) + 20 * 126  # with the noise
        self.assertAlmostEqual(len(rows(tables / "hits.csv")) / true_hits, 1, delta=0.04)
        unmasked = self.write("unmasked.ini", b"[detector]\nbase = its\n[frames]\nmask_lingering = no\n")
        self.assertGreater(json.loads(run("run", "--json", "--detector", unmasked, sample / "its.raw"))["hits"],
                           1.5 * true_hits)

    def test_lead_collisions_have_clusters_of_a_few_pixels(self) -> None:
        sample = self.simulate(3, 1, *ITS, "--ions", "--seed", 2).parent
        tables = self.tables("run", *ITS, sample / "its.raw")
        hits, pixels = (sum(map(int, column(tables, name))) for name in ("hits", "pixels"))
        self.assertGreater(hits, 5000)
        self.assertAlmostEqual(pixels / hits, 4, delta=1)

    def test_tables_are_the_same_however_pages_are_interleaved(self) -> None:
        files = [self.simulate(3, 1, *ITS, "--seed", seed).with_name("its.raw") for seed in (1, 2)]
        expected = self.tables("run", *ITS, "--workers", 1, *files)
        for order in (lambda page: page[2:4], lambda page: page[36:38]):  # by link, and by page number
            path = self.write("joined", b"".join(page for file in files
                                                 for page in sorted(split_pages(file.read_bytes()), key=order)))
            self.assert_same_tables(expected, self.tables("run", *ITS, "--workers", 2, "--batch", 1, path))

    def test_a_damaged_file_costs_only_its_links(self) -> None:
        raw = self.simulate(3, 1, *ITS).with_name("its.raw").read_bytes()
        tables = self.tables("run", *ITS, self.write("damaged.raw", b"\0" + raw[1:-100]))
        self.assertEqual(column(tables, "fragments"), ["430"] * 3)
        self.assertEqual(Counter((row["reason"], row["fed"]) for row in rows(tables / "notes.csv")),
                         {("bad_page_header", "0"): 3, ("bad_page_header", str(0x612f)): 3})

    def test_noisy_pixels_are_dropped(self) -> None:
        masked = "".join(f"7,{row},{col}\n" for row in range(0, 512, 8) for col in range(0, 1024, 8))
        self.write("noise.csv", f"module,row,col\n{masked}".encode())
        raw = self.simulate(1, 0, *ITS, "--conditions", self.folder).with_name("its.raw")
        counts = [Counter(hit["module"] for hit in rows(self.tables("run", *flags, raw) / "hits.csv"))["7"]
                  for flags in (ITS, ITS + ["--conditions", str(self.folder)])]
        self.assertGreater(counts[0], 50)
        self.assertEqual(counts[1], 0)

    @unittest.skipUnless(REAL_FILES.is_dir(), f"{REAL_FILES} is absent")
    def test_real_files_name_the_staves_that_do_not_exist(self) -> None:
        for case in rows(REAL_FILES / "expected.csv"):
            tables = self.tables("run", *ITS, REAL_FILES / case["file"])
            self.assertEqual(sum(map(int, column(tables, "fragments"))), int(case["link_frames"]))
            outcomes = set(zip(column(tables, "status"), column(tables, "reason")))
            self.assertEqual(outcomes, {("degraded", "no_such_stave")} if "lacks" in case["note"] else
                             {("ok", ""), ("degraded", "lane_error")} if "F5" in case["note"] else {("ok", "")})


if __name__ == "__main__":
    unittest.main()
