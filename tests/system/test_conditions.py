"""Conditions files, whole and damaged."""

import math
import struct
import unittest

from harness import Case, rows, run


class Conditions(Case):
    def setUp(self) -> None:
        super().setUp()
        self.raw = self.simulate(1, 5)
        self.conditions = self.raw.parent / "ideal"

    def refusal(self, name: str, contents: bytes) -> str:
        file = self.conditions / name
        whole = file.read_bytes()
        file.write_bytes(contents)
        message = run("run", "--conditions", self.conditions, self.raw, status=78)
        file.write_bytes(whole)
        self.assertIn(name, message)
        return message

    def test_the_ideal_detector_reads_back_from_its_files(self) -> None:
        built_in = rows(self.tables("run", self.raw) / "tracks.csv")
        from_files = rows(self.tables("run", "--conditions", self.conditions, self.raw) / "tracks.csv")
        self.assertGreater(len(built_in), 50)
        self.assertEqual([track["hits"] for track in built_in], [track["hits"] for track in from_files])

    def test_a_missing_or_short_file_is_named(self) -> None:
        for file in sorted(self.conditions.iterdir()):
            for size in (0, 3, file.stat().st_size - 1):
                self.assertIn("cut short", self.refusal(file.name, file.read_bytes()[:size]))
        (self.conditions / "gain.bin").unlink()
        self.assertIn("gain.bin: No such file", run("serve", "--conditions", self.conditions, status=78))

    def test_a_bad_value_is_named(self) -> None:
        slots = 57600
        for name, at, value, cause in (
            ("beamspot.bin", 4, math.nan, "the beam spot's y is nan"),
            ("beamspot.bin", 24, 1.0, "dx/dz is 1"),
            ("fedIds.bin", 4, 77, "FED id 77 is outside"),
            ("cpefast.bin", 8, 0.0, "a thickness or pitch of 0 cm"),
            ("cpefast.bin", 16, 4000, "it has 4000 modules"),
            ("cpefast.bin", 20 + 112 * 5 + 64, math.inf, "module 5: its position is not finite"),
            ("cpefast.bin", 20 + 112 * 6 + 76, 2.0, "module 6: its axes"),
            ("cpefast.bin", 20 + 112 * 7 + 40, 0.0, "module 7: a position error of 0"),
            ("cpefast.bin", 20 + 112 * 8, 9 << 16 | 1, "module 8: there is no barrel layer 9"),
            ("cablingMap.bin", 4 * (5 * slots + 1), 1856, "of module 1856, which does not exist"),
            ("cablingMap.bin", 4 * (4 * slots + 1), 16, "names chip 16"),
            ("gain.bin", 8 + 12 * 3 + 4, 2**31, "module 3: bytes"),
            ("gain.bin", 24008 + 20, math.nan, "gain limit is nan"),
        ):
            contents = bytearray((self.conditions / name).read_bytes())
            struct.pack_into("<f" if isinstance(value, float) else "<I", contents, at, value)
            self.assertIn(cause, self.refusal(name, bytes(contents)))


if __name__ == "__main__":
    unittest.main()
