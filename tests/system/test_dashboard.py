"""The dashboard, in headless Chromium."""

import importlib
import importlib.util
import shutil
import signal
import struct
import unittest
from typing import Any

from harness import Case, Daemon, wait_for, wire

PIXELS_DRAWN = """
const canvas = document.querySelector(arguments[0]);
return canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
    .filter((part, i) => i % 4 === 3 && part).length"""
PICTURE = """
import("./data.js").then(data => data.fetchPicture()).then(({tracks, vertices}) =>
    arguments[0]([tracks.map(track => [track.pt, track.hits.length]), [...vertices]]))"""


@unittest.skipUnless(shutil.which("chromedriver") and importlib.util.find_spec("selenium"),
                     "Chromium, its driver or Selenium is not installed")
class Dashboard(Case):
    browser: Any

    @classmethod
    def setUpClass(cls) -> None:
        webdriver = importlib.import_module("selenium.webdriver")
        options = webdriver.ChromeOptions()
        for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server",
                     "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1500,1100"):
            options.add_argument(flag)
        service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
        cls.browser = webdriver.Chrome(service=service, options=options)
        cls.addClassCleanup(cls.browser.quit)

    def text(self, name: str) -> str:
        return str(self.browser.find_element("id", name).text)

    def visit(self, daemon: Daemon) -> None:
        self.browser.get("about:blank")
        self.browser.get_log("browser")
        self.browser.get(f"http://{daemon.http}/")
        wait_for(lambda: self.text("state") != "connecting")
        self.assertEqual((self.text("state"), self.browser.get_log("browser")), ("serving", []))

    def test_it_shows_an_event_errors_and_a_refused_reload_as_text(self) -> None:
        settings = self.write("detector.ini", b"[detector]\nbase = cms\n")
        daemon = self.serve("--detector", settings)
        self.visit(daemon)
        self.assertEqual((self.text("event-note"), self.text("failures")), ("none yet", "none"))
        (event,) = self.producer(daemon).ask(self.simulated_events(1, 20), run=[7], lumisection=[3], event=[2**63 + 1])
        self.producer(daemon).ask([b"?", struct.pack("<3I", 1, 1207, 0)], event=[41, 42])
        settings.write_text("[detector]\nbase = cms\nfield_tesla = <img src=x>\n")
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: "<img src=x>" in self.text("warning"))
        self.assertEqual(self.text("event-note"), f"7:3:{2**63 + 1} · {event.hits_count:,} hits, "
                                                  f"{event.tracks_count} tracks, {event.vertices_count} vertices")
        self.assertAlmostEqual(float(self.text("vertex-note").split()[1].rstrip(",")),
                               sum(event.vertices.z) / event.vertices_count, delta=0.2)
        tracks, vertices = self.browser.execute_async_script(PICTURE)
        self.assertEqual(tracks, [list(track) for track in zip(event.tracks.pt, event.tracks.hit_count)])
        self.assertEqual(vertices, list(event.vertices.z))
        self.assertIn("0:0:41 bad_framing", self.text("failures"))
        self.assertIn("1207 1 1", self.text("feds"))
        self.assertIn("7:3 1 1 0 0", self.text("lumisections"))
        self.assertEqual(len(self.browser.find_elements("css selector", "#layers .disk")), 6)
        for canvas in ("#across", "#along", "#layers canvas"):
            self.assertGreater(self.browser.execute_script(PIXELS_DRAWN, canvas), 10000)
        daemon.stop()
        wait_for(lambda: self.text("state") == "no answer")

    def test_it_names_dead_and_noisy_chips_among_24120(self) -> None:
        daemon = self.serve("--detector", self.write("its.ini", b"[detector]\nbase = its\nfield_tesla = 0\n"
                                                                b"[modules]\ndead = 100-102\n"))
        pixels = b"".join(struct.pack("<IHHI", chip, 9, 4 * n, 1) for chip in range(24120)
                          for n in range({5: 0, 20000: 0, 12345: 200}.get(chip, 16)))
        (event,) = self.producer(daemon).ask([pixels], format=wire.PIXELS, products=0)
        self.assertEqual((event.status, event.HasField("hits")), (wire.OK, False))
        self.visit(daemon)
        self.assertEqual(self.text("suspects"), "2 dead (5, 20000) · 1 noisy (12345) · 3 masked")
        self.assertEqual(self.text("occupancy-note"), "24,120 modules, 1 sampled events")


if __name__ == "__main__":
    unittest.main()
