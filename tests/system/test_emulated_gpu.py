"""The GPU's kernels and its host side, on the many-thread executor."""

import os
import signal
import unittest

from harness import (DIFFER_ON_CPU, EMPTY_EVENT, EMULATED, FAULT_GPU, ROOT, Case, Daemon, oversized_event, run,
                     wait_for, with_foreign_fragment)

ONE_GPU = {"PIXSEED_TEST_GPUS": 1}


def barrier_site(file: str, comment: str) -> str:
    lines = (ROOT / "reco" / file).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if "_barrier();" in line and comment in line)
    return f"{file}:{number}"


class Kernels(Case):
    def test_the_cpus_bytes_for_any_block_size_and_order(self) -> None:
        settings = self.write("odd.ini", b"[detector]\nbase = cms\n[modules]\nbridged = 0-50\ndead = 100-130 1200\n")
        files = [self.simulate(1, 40), self.write("empty.bin", EMPTY_EVENT * 2), self.simulate(4, 2),
                 self.simulate(1, 0), self.write("cut.bin", EMPTY_EVENT + b"??")]
        for seed, (threads, blocks) in enumerate(((32, 1000), (96, 2), (256, 1), (512, 3))):
            env = {**ONE_GPU, "PIXSEED_TEST_THREADS": threads, "PIXSEED_TEST_BLOCKS": blocks, "PIXSEED_TEST_SEED": seed}
            verdict = run("verify", "--detector", settings if seed % 2 else "cms", *files, program=EMULATED, env=env)
            self.assertIn("10 events give the same bytes", verdict)

    def test_a_missing_barrier_is_caught(self) -> None:
        raw = self.simulate(1, 20)
        for file, comment in (("work_gpu.h", "all peers read the slot"), ("cluster.h", "all joins are made"),
                              ("clean.h", "all claims are in"), ("vertex.h", "the sums are complete")):
            env = {**ONE_GPU, "PIXSEED_TEST_THREADS": 128, "PIXSEED_TEST_BARRIER": barrier_site(file, comment)}
            self.assertNotIn("the same bytes", run("verify", raw, program=EMULATED, env=env, status=None), comment)


class Host(Case):
    def serve_gpus(self, gpus: int, *flags: object) -> Daemon:
        return self.serve("--backend", "cuda", "--streams", 2, *flags, program=EMULATED,
                          env={"PIXSEED_TEST_GPUS": gpus, "PIXSEED_TEST_THREADS": 32})

    def test_batches_are_split_and_oversized_events_run_alone(self) -> None:
        events = self.simulated_events(13, 1)
        events[3] = with_foreign_fragment(events[3], 600, 5 << 20)  # past a launch's room for raw bytes
        events[4] = with_foreign_fragment(events[4], 600, 33 << 20)  # past the limit
        events[7] = oversized_event()
        raw = self.write("mixed.bin", b"".join(events))
        expected = self.tables("run", "--backend", "cpu", raw)
        self.assertEqual((expected / "events.csv").read_text().count(",ok,"), 12)
        self.assert_same_tables(expected, self.tables("run", "--backend", "cuda", "--batch", 11, raw,
                                                      program=EMULATED, env=ONE_GPU))
        daemon = self.serve_gpus(2)
        self.assert_same_tables(expected, self.tables("send", "--to", daemon.listen, "--batch", 1, raw))
        self.assertEqual(daemon.stats()["backend_events_total"], {"cpu": 0, "cuda": 12})

    def test_small_requests_are_merged_into_one_launch(self) -> None:
        daemon = self.serve_gpus(1, "--gpu-wait-ms", 10000)
        producers = [self.producer(daemon) for _ in range(5)]
        for producer in producers:
            producer.send([EMPTY_EVENT])
        self.assertEqual([len(producer.receive()[1]) for producer in producers], [1] * 5)
        self.assertEqual(daemon.stats()["stage_seconds_total"]["unpack"], 1e-9)  # the executor counts launches

    def test_cpu_and_gpu_draw_on_one_queue(self) -> None:
        daemon = self.serve_gpus(1, "--backend", "auto")
        self.producer(daemon).ask(self.simulated_events(1, 2) * 100)
        self.assertTrue(all(daemon.stats()["backend_events_total"].values()))

    def test_a_gpu_that_keeps_failing_is_retired_and_no_event_is_blamed(self) -> None:
        events, daemon = self.simulated_events(3, 1), self.serve_gpus(1)
        producer = self.producer(daemon)
        usual = producer.ask(events)
        os.kill(daemon.worker_pid(1), signal.SIGKILL)  # a kill from outside does not count against it
        for faults in range(3):
            wait_for(lambda: daemon.stats()["worker_restarts_total"] == faults + 1)
            self.assertEqual(producer.ask([with_foreign_fragment(events[0], FAULT_GPU), *events[1:]]), usual)
        self.assertEqual(producer.ask(events), usual)
        self.assertEqual(daemon.get("/healthz"), (200, "ok\ngpu0 is retired, and the CPU has taken over\n"))
        self.assertEqual(daemon.stats()["backend_events_total"], {"cpu": 12, "cuda": 3})

    def test_run_goes_on_with_the_cpu_after_a_fault(self) -> None:
        events = self.simulated_events(8, 1)
        raw = self.write("fault.bin", with_foreign_fragment(events[0], FAULT_GPU) + b"".join(events[1:]))
        self.assert_same_tables(self.tables("run", "--backend", "cpu", raw),
                                self.tables("run", "--backend", "cuda", raw, program=EMULATED, env=ONE_GPU))

    def test_rechecks_are_sampled_and_mismatches_counted(self) -> None:
        (event,), daemon = self.simulated_events(1, 2), self.serve_gpus(1, "--recheck", 0.5, "--streams", 1)
        self.producer(daemon).ask([event] * 6 + [with_foreign_fragment(event, DIFFER_ON_CPU)] * 2)
        self.assertEqual([daemon.stats()[key] for key in ("gpu_rechecks_total", "gpu_mismatches_total")], [4, 1])

    def test_too_little_memory_is_named(self) -> None:
        raw = self.write("empty.bin", EMPTY_EVENT)
        small = ["--gpu-memory", 0.01, raw]
        self.assertIn("--gpu-memory allows", run("run", "--backend", "cuda", *small, program=EMULATED, env=ONE_GPU,
                                                 status=69))
        self.assertIn("1 ok", run("run", *small, program=EMULATED, env=ONE_GPU))

    def test_the_gpu_check_itself(self) -> None:
        programs = self.folder / "programs"
        (programs / "tests").mkdir(parents=True)
        for name in ("pixseed", "tests/pixseed-faulty"):
            (programs / name).symlink_to(EMULATED)
        check = ROOT / "tests" / "gpu" / "check"
        self.assertIn("skipped", run("--programs", programs, program=check, status=77))
        self.assertIn("0 failed", run("--programs", programs, "--tiny", program=check, env=ONE_GPU))


if __name__ == "__main__":
    unittest.main()
