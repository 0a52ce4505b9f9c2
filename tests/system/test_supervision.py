"""Workers that die or stall, daemons that go, and the error stream."""

import os
import resource
import signal
import unittest

from harness import (CRASH_CPU, EMPTY_EVENT, EMULATED, STALL_CPU, Case, Daemon, finish, finished, is_alive, run,
                     wait_for, wire, with_foreign_fragment)


class Supervision(Case):
    def test_20000_events_through_20_kills_and_2_freezes(self) -> None:
        raw, daemon = self.simulate(50, 1), self.serve("--stall-seconds", 2, "--window-mb", 1)
        out = self.folder / "out"
        with self.background("send", "--to", daemon.listen, "--repeat", 400, "--csv", out, raw) as sender:
            for blow in range(22):
                wait_for(lambda: finished(daemon) >= 500 * blow + 100)
                sender.send_signal(signal.SIGSTOP)  # so that it cannot finish before the last blow
                worker = daemon.worker_pid()
                os.kill(worker, signal.SIGSTOP if blow in (7, 15) else signal.SIGKILL)
                sender.send_signal(signal.SIGCONT)
                wait_for(lambda: not is_alive(worker))
            finish(sender)
        stats = daemon.stats()
        self.assertEqual((stats["events_received_total"], stats["worker_restarts_total"]), (20000, 22))
        self.assertEqual(stats["events_total"], {"ok": 20000, "degraded": 0, "error": 0})
        self.assertGreater(stats["events_retried_total"], 0)
        self.assert_same_tables(out, self.tables("run", "--repeat", 400, raw))

    def test_only_the_guilty_event_gets_the_error(self) -> None:
        events = self.simulated_events(12, 2)
        daemon = self.serve("--stall-seconds", 1, program=EMULATED)
        producer = self.producer(daemon)
        usual = producer.ask(events)
        for fault, reason in ((CRASH_CPU, wire.WORKER_FAULT), (STALL_CPU, wire.WORKER_STALL)):
            outcomes = producer.ask(events[:5] + [with_foreign_fragment(events[5], fault)] + events[6:])
            guilty = outcomes.pop(5)
            self.assertEqual((guilty.status, guilty.reason, guilty.event), (wire.ERROR, reason, 6))
            self.assertEqual(outcomes, usual[:5] + usual[6:])
        self.assertEqual(producer.ask(events), usual)

    def test_a_producer_cannot_ask_the_real_program_for_a_fault(self) -> None:
        outcomes = self.producer(self.serve()).ask([with_foreign_fragment(EMPTY_EVENT, fault)
                                                    for fault in (CRASH_CPU, STALL_CPU)])
        self.assertEqual([outcome.status for outcome in outcomes], [wire.OK] * 2)

    def test_send_takes_a_lost_daemons_batches_elsewhere(self) -> None:
        raw, out = self.simulate(50, 1), self.folder / "out"
        killed, drained, frozen, last = (self.serve("--workers", 1, "--window-mb", 1) for _ in range(4))
        flags = [flag for daemon in (killed, drained, frozen, last) for flag in ("--to", daemon.listen)]
        with self.background("send", *flags, "--timeout", 4, "--repeat", 80, "--csv", out, raw) as sender:
            wait_for(lambda: all(finished(daemon) for daemon in (killed, drained, frozen)))
            killed.process.kill()
            drained.process.terminate()
            frozen.process.send_signal(signal.SIGSTOP)
            self.addCleanup(frozen.process.send_signal, signal.SIGCONT)
            finish(sender)
        killed.wait(-signal.SIGKILL)
        drained.wait()
        self.assert_same_tables(out, self.tables("run", "--repeat", 80, raw))


class ErrorStream(Case):
    def fail_events(self, daemon: Daemon, events: list[bytes]) -> dict[str, int]:
        outcomes = self.producer(daemon).ask(events + [EMPTY_EVENT])
        self.assertEqual([outcome.status for outcome in outcomes], [wire.ERROR] * len(events) + [wire.OK])
        wait_for(lambda: sum(daemon.stats()["error_stream_events_total"].values()) == len(events))
        return {key: count for key, count in daemon.stats()["error_stream_events_total"].items() if count}

    def test_replay_has_the_settings_and_conditions_that_the_daemon_had(self) -> None:
        raw = self.simulate(1, 10)
        conditions = raw.parent / "ideal"
        settings = self.write("mine.ini", b"[detector]\nbase = cms\n[tracks]\nmin_pt = 1\n")
        expected = self.tables("run", "--detector", settings, "--conditions", conditions, raw)
        daemon = self.serve("--detector", settings, "--conditions", conditions, program=EMULATED)
        for file in [settings, *conditions.iterdir()]:
            file.unlink()
        self.assertEqual(self.fail_events(daemon, [with_foreign_fragment(raw.read_bytes(), CRASH_CPU)]), {"kept": 1})
        (record,) = daemon.errors.glob("*.failed")
        self.assertEqual(wire.FailedEvent.FromString(record.read_bytes()).build, daemon.stats()["build"])
        run("replay", record, program=EMULATED, status=-signal.SIGABRT)
        self.assert_same_tables(expected, self.tables("replay", record))

    def test_the_rate_limit_and_the_quota(self) -> None:
        daemon = self.serve("--errors-per-minute", 3)
        self.assertEqual(self.fail_events(daemon, [b"?"] * 5), {"kept": 3, "over_rate": 2})
        self.assertIn("fails in the same way", run("replay", *daemon.errors.glob("*.failed"), status=None))
        daemon = self.serve("--error-quota-mb", 1)
        self.assertEqual(self.fail_events(daemon, [bytes(400 << 10)] * 5), {"kept": 2, "over_quota": 3})

    def test_a_full_disk_does_not_stop_events(self) -> None:
        daemon = self.serve()
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (50000, 50000))
        self.assertEqual(self.fail_events(daemon, [bytes(100000)] * 3), {"write_failed": 3})
        self.assertEqual([file for file in daemon.errors.iterdir() if file.is_file()], [])
        self.assertIn("a failed event was not kept", daemon.log())


if __name__ == "__main__":
    unittest.main()
