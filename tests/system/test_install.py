"""The packages, unpacked outside the checkout and used as docs/install.md says."""

import json
import os
import re
import shlex
import sys
import tempfile
import unittest
from pathlib import Path
from shutil import copy, copytree
from typing import Any

import yaml

from harness import BUILD, ROOT, SKIPPED, Case, rows, run, start

CONSUMER = """
cmake_minimum_required(VERSION 3.20)
project(consumer C)
find_package(pixseed 0.1 REQUIRED)
add_executable(feed ${EXAMPLE})
target_link_libraries(feed pixseed::pixseed)
"""


def tool(name: object, *arguments: object, **more: Any) -> str:
    return run(*arguments, program=Path(str(name)), **more)


class Installed(Case):
    packages: Path
    root: Path  # the files of the .deb
    usr: Path
    lib: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="pixseed-")
        cls.addClassCleanup(folder.cleanup)
        cls.packages = Path(folder.name)
        cls.root, cls.usr = cls.packages / "root", cls.packages / "root/usr"
        tool("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.packages)
        tool("dpkg-deb", "--raw-extract", *cls.packages.glob("*.deb"), cls.root)
        cls.lib = next(cls.usr.rglob("libpixseed.so")).parent

    def test_the_daemon_is_fed_by_every_kind_of_client(self) -> None:
        daemon = self.serve("--config", self.root / "etc/pixseed/pixseed.ini", program=self.usr / "bin/pixseed")
        raw, example = self.simulate(3, 5), self.usr / "share/pixseed/examples/feed.c"
        tracks = rows(self.tables("run", raw) / "tracks.csv")
        expected = []
        for event in "123":
            pts = [float(row["pt"]) for row in tracks if row["event"] == event]
            expected.append(f"event {event}: ok, {len(pts)} tracks, the hardest of {pts[0]:.3f} GeV")

        flags = shlex.split(tool("pkg-config", "--cflags", "--libs", "pixseed",
                                 env={"PKG_CONFIG_PATH": self.lib / "pkgconfig"}))
        strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
        tool("cc", "-std=c99", *strict, example, *flags, "-o", self.folder / "c")
        tool("c++", "-std=c++11", *strict, "-x", "c++", example, *flags, "-o", self.folder / "c++")
        self.write("CMakeLists.txt", CONSUMER.encode())
        tool("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.usr}", f"-DEXAMPLE={example}", cwd=self.folder)
        tool("cmake", "--build", self.folder / "build")
        for program in ("c", "c++", "build/feed"):
            output = tool(self.folder / program, raw, 1, daemon.listen, env={"LD_LIBRARY_PATH": self.lib})
            self.assertEqual(sorted(output.splitlines()), expected)

        source = copytree(ROOT / "client/python", self.folder / "source")  # pip leaves files where it builds
        tool(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile",
             "--no-cache-dir", "--target", self.folder / "pip", source)
        version = run("--version").split()[1].partition("+")[0]
        self.assertTrue((self.folder / f"pip/pixseed-{version}.dist-info").exists())
        for site in (self.folder / "pip", self.usr / "lib/python3/dist-packages"):
            self.assertTrue((site / "pixseed/py.typed").exists())
            output = tool(sys.executable, "-Bm", "pixseed", "send", "--json", "--to", daemon.listen, raw,
                          env={"PYTHONPATH": site}, cwd=self.folder)
            self.assertEqual(json.loads(output)["tracks"], len(tracks))

    def test_the_library_exports_its_header_and_cannot_end_the_process(self) -> None:
        library = self.lib / "libpixseed.so"
        self.assertIn("[libpixseed.so.0]", tool("readelf", "--dynamic", library))
        symbols = re.findall(r" (\w) (\w+)", tool("nm", "--dynamic", library))
        declared = re.findall(r"^\w.*\b(pixseed_\w+)\(", (self.usr / "include/pixseed.h").read_text(), re.MULTILINE)
        self.assertEqual({name for kind, name in symbols if kind not in "UwA"}, set(declared))
        self.assertFalse({"exit", "_exit", "_Exit", "abort", "__assert_fail"} & {name for _, name in symbols})

    def test_the_tarball_has_the_same_files(self) -> None:
        listed = tool("tar", "-tf", *self.packages.glob("*.tar.gz")).splitlines()
        self.assertEqual({name.partition("/")[2] for name in listed if not name.endswith("/")},
                         {str(path.relative_to(self.usr)) for path in self.usr.rglob("*") if not path.is_dir()})
        self.assertEqual((self.root / "DEBIAN/conffiles").read_text(), "/etc/pixseed/pixseed.ini\n")
        self.assertIn("libzmq5", (self.root / "DEBIAN/control").read_text())

    def test_the_man_page_has_every_flag_of_every_command(self) -> None:
        page = tool("zcat", self.usr / "share/man/man1/pixseed.1.gz").replace("\\-", "-")
        sections = {section.split()[0].strip('"'): section for section in page.split('.SS "pixseed ')[1:]}
        self.assertEqual(list(sections), re.findall(r"^  (\w+) ", run("--help"), re.MULTILINE))
        for command, section in sections.items():
            self.assertEqual(re.findall(r"^\\fB(--[\w-]+)", section, re.MULTILINE),
                             re.findall(r"^  (--[\w-]+)", run(command, "--help"), re.MULTILINE))

    def test_systemd_accepts_the_units(self) -> None:
        root = copytree(self.root, self.folder / "root", symlinks=True)
        (root / "bin").mkdir()
        copy("/bin/true", root / "bin/kill")
        (root / "usr/lib/systemd/system/sysinit.target").write_text("[Unit]\nDefaultDependencies=no\n")
        for unit in ("pixseed.service", "pixseed@numa0.service"):
            process = start("verify", "--man=no", f"--root={root}", unit, program=Path("systemd-analyze"))
            self.assertEqual((*process.communicate(), process.returncode), ("", "", 0))

    def test_an_instance_gets_its_own_cpus_and_ports(self) -> None:
        launcher = Path(copy(self.usr / "bin/pixseed-instance", self.folder))
        cpu = max(os.sched_getaffinity(0))
        self.write("pixseed", b'#!/bin/sh\necho "$CUDA_VISIBLE_DEVICES $(env -i nproc) $*"').chmod(0o755)
        self.assertEqual(tool(launcher, "gpu3", "serve", "--streams", 2, env={"CPUS": cpu, "ADDRESS": "192.0.2.1"}),
                         f"3 1 serve --backend cuda --cpus {cpu} --listen tcp://192.0.2.1:16030 --publish "
                         "tcp://192.0.2.1:16031 --http 192.0.2.1:16032 --streams 2\n")
        self.assertIn("named like", tool(launcher, "first", "serve", status=64))
        self.assertIn("no numa99", tool(launcher, "numa99", "serve", status=69))
        tool(self.usr / "bin/pixseed-instance", "numa0", "check", "--config", self.root / "etc/pixseed/pixseed.ini",
             env={"CPUS": cpu})

    def test_the_daemonsets_arguments_and_probes_work(self) -> None:
        pod = yaml.safe_load((self.usr / "share/pixseed/daemonset.yaml").read_text())["spec"]["template"]["spec"]
        container = pod["containers"][0]
        flags = " ".join(container["args"][1:])
        for variable in container["env"]:
            flags = flags.replace(f"$({variable['name']})", variable.get("value", "127.0.0.1"))
        self.assertEqual(re.findall(r":(\d+)", flags), [str(port["containerPort"]) for port in container["ports"]])
        flags = re.sub(r"--conditions=\S+|--error-dir=\S+", "", re.sub(r":\d+", ":0", flags))
        daemon = self.serve(*flags.split())
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            self.assertEqual(daemon.get(container[probe]["httpGet"]["path"])[0], 200)


if __name__ == "__main__":
    if re.search(r"^PIXSEED_SANITIZE:STRING=.", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE):
        print("skipped: a build with sanitizers is not packaged")
        sys.exit(SKIPPED)
    unittest.main()
