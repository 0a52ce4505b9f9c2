"""Files of each stored format's version 1, which every later release has to open whole."""

import unittest

from harness import ROOT, Case, rows, run

FIXTURES = ROOT / "tests" / "fixtures"


class Stored(Case):
    def test_saved_results(self) -> None:
        tables = self.tables("show", FIXTURES / "results-v1.bin")
        for stored in (FIXTURES / "results-v1").iterdir():
            then, now = rows(stored), rows(tables / stored.name)
            self.assertEqual([{name: row[name] for name in then[0]} for row in now], then)

    def test_the_error_stream(self) -> None:
        (record,) = (FIXTURES / "errors-v1").glob("*.failed")
        self.assertIn("event 2: error (bad_framing in unpack: 12, limit 6)", run("replay", record))

    def test_the_error_stream_of_a_detector_with_its_own_modules(self) -> None:
        (record,) = (FIXTURES / "errors-v1-modules").glob("*.failed")
        self.assertIn("event 1: error (bad_framing in unpack: 24, limit 13)", run("replay", record))


if __name__ == "__main__":
    unittest.main()
