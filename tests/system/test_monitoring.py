"""Metrics, the log, systemd's messages, and the files for Prometheus and Grafana."""

import json
import os
import re
import resource
import shutil
import signal
import socket
import struct
import unittest
import urllib.parse
from pathlib import Path
from typing import Any

from harness import EMPTY_EVENT, ROOT, Case, http_get, run, wait_for

MONITORING = ROOT / "deploy" / "monitoring"
PROMTOOL, PROMETHEUS = Path("promtool"), Path("prometheus")
ALERTS = re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text())
EMPTY_FRAGMENT = struct.pack("<3I", 1, 1207, 0)


class Stats(Case):
    def test_errors_are_counted_by_fed_and_the_largest_event_is_remembered(self) -> None:
        timed_out = struct.pack("<9I", 1, 1203, 24, 1203 << 8, 5 << 28, 1 << 26 | 29 << 21, 0, 0, 10 << 28 | 3)
        daemon = self.serve()
        events = self.producer(daemon).ask([*self.simulated_events(4, 5), timed_out, EMPTY_FRAGMENT, EMPTY_FRAGMENT])
        stats = daemon.stats()
        self.assertEqual(stats["fed_errors_total"], {"1203": 1, "1207": 2})
        self.assertEqual(stats["fed_drops_total"], {"1203": 0, "1207": 2})
        self.assertEqual(stats["detector_errors_total"]["link_timeout"], 1)
        self.assertIn('pixseed_fed_drops_total{fed="1207"} 2\n', daemon.get("/metrics")[1])
        marks = stats["workspace_high_water"]
        for name, field in (("pixels", "pixels"), ("hits", "hits_count"), ("tracks", "tracks_count")):
            self.assertEqual(marks[name], max(getattr(event, field) for event in events))
        self.assertTrue(marks["tracks"] < marks["chains"] < marks["work"] < stats["workspace_capacity"]["work"])

    def test_both_forms_and_the_manual_have_the_same_metrics(self) -> None:
        daemon = self.serve()
        names = set(re.findall(r"^# TYPE pixseed_(\w+)", daemon.get("/metrics")[1], re.M))
        self.assertEqual(names - set(daemon.stats()), {"info"})
        manual = (ROOT / "docs" / "monitoring.md").read_text()
        self.assertEqual({*names, *ALERTS} - set(re.findall(r"`(\w+)", manual)), set())

    def test_the_stats_command(self) -> None:
        daemon = self.serve()
        self.producer(daemon).ask([EMPTY_EVENT, EMPTY_FRAGMENT, b"?"], run=[5] * 3, event=[1, 2, 2**64 - 1])
        text = run("stats", "--http", f"http://{daemon.http}/")
        for part in ("serving, healthy", "1 ok, 1 degraded, 1 error", "1207: 1", f"5:0:{2**64 - 1} bad_framing"):
            self.assertIn(part, text)
        recent = json.loads(run("stats", "--json", "--http", daemon.http))["recent"]
        self.assertTrue(0 < recent["latency_p50_seconds"] <= recent["latency_p99_seconds"])
        daemon.stop()
        self.assertIn("Connection refused", run("stats", "--http", daemon.http, status=69))

    def test_the_log_is_structured_and_limited(self) -> None:
        listen, blocked = f"ipc://{self.folder}/in", self.write('odd "name"\nhere', b"")
        with (self.folder / "log").open("w") as log, self.background(
            "serve", "--log", "json", "--listen", listen, "--publish", listen + "-out", "--http", "127.0.0.1:0",
            "--workers", 1, "--error-dir", blocked / "errors", stderr=log
        ) as daemon:
            run("send", "--to", listen, "--repeat", 100, self.write("cut.bin", EMPTY_EVENT + b"?"))
            daemon.terminate()
            self.assertEqual(daemon.wait(60), 0)
        lines = [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]
        failures = [line for line in lines if line["message"] == "event failed"]
        self.assertEqual([(line["level"], line["reason"]) for line in failures], [("warning", "bad_framing")] * 20)
        self.assertTrue(any(blocked.name in line.get("why", "") for line in lines))
        self.assertEqual((lines[-1]["message"], lines[-1]["error"]), ("totals", 100))


class Systemd(Case):
    def test_notifications_follow_the_daemons_life_and_the_watchdog_its_progress(self) -> None:
        inbox = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.addCleanup(inbox.close)
        inbox.bind(str(self.folder / "notify"))
        inbox.settimeout(60)
        settings = self.write("detector.ini", b"[detector]\nbase = cms\n")
        daemon = self.serve("--detector", settings, "--stall-seconds", 0.05, "--workers", 1,
                            env={"NOTIFY_SOCKET": self.folder / "notify", "WATCHDOG_USEC": 400000})

        def news() -> str:
            while (message := inbox.recv(4096).decode()) == "WATCHDOG=1":
                pass
            return message

        self.assertEqual(news(), "READY=1\nSTATUS=serving")
        for contents, status in ((settings.read_bytes(), "serving"), (b"?", "serving with the old conditions")):
            settings.write_bytes(contents)
            daemon.process.send_signal(signal.SIGHUP)
            self.assertRegex(news(), r"^RELOADING=1\nMONOTONIC_USEC=\d+$")
            self.assertEqual(news().split(",")[0], f"READY=1\nSTATUS={status}")
        self.assertEqual([inbox.recv(99) for _ in range(2)], [b"WATCHDOG=1"] * 2)

        # With no descriptors to spare, the daemon cannot replace its worker; the loop itself still turns.
        producer, worker = self.producer(daemon), daemon.worker_pid()
        producer.ask([EMPTY_EVENT])
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        os.kill(worker, signal.SIGKILL)
        producer.send([EMPTY_EVENT])
        inbox.settimeout(0.5)
        with self.assertRaises(TimeoutError):
            for _ in range(100):
                inbox.recv(99)
        producer.send([], batch=2)
        self.assertEqual(producer.receive()[0].batch, 2)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_NOFILE, limits)
        inbox.settimeout(60)
        self.assertEqual(len(producer.receive()[1]), 1)
        self.assertEqual(inbox.recv(99), b"WATCHDOG=1")
        daemon.process.terminate()
        self.assertEqual(news(), "STOPPING=1")
        daemon.wait()

    def test_worker_threads_are_pinned_in_turn(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))[:2][::-1]
        worker = self.serve("--cpus", ",".join(map(str, cpus)), "--workers", 3).worker_pid()
        wanted = [{cpus[index % len(cpus)]} for index in range(3)]
        wait_for(lambda: [os.sched_getaffinity(int(thread))
                          for thread in os.listdir(f"/proc/{worker}/task")][-3:] == wanted)


@unittest.skipUnless(shutil.which(PROMETHEUS) and shutil.which(PROMTOOL), "Prometheus is not installed")
class Prometheus(Case):
    def test_each_alert_fires_on_its_fault_and_none_without(self) -> None:
        faults = {
            "Down": {"up": "0+0"},
            "Stuck": {"healthy": "0+0"},
            "NotReady": {"ready": "0+0"},
            "NoConditions": {'event_reasons_total{reason="no_conditions"}': "0+1"},
            "ReloadRefused": {"conditions_reload_refused": "1+0"},
            "MixedConditions": {'info{catalog="b"}': "1+0"},
            "EventErrors": {'events_total{status="error"}': "0+20"},
            "EventsDegraded": {'events_total{status="degraded"}': "0+600"},
            "FedDropsData": {'fed_drops_total{fed="1200"}': "0+200"},
            "FallingBehind": {"oldest_event_seconds": "6+0"},
            "RepliesPileUp": {"reply_bytes": "45+0"},
            "PushBlocked": {"pushed_total": "7+0"},
            "WorkerRestarts": {"worker_restarts_total": "0+1"},
            "GpuRetired": {"gpus_retired": "1+0"},
            "GpuMismatch": {"gpu_mismatches_total": "0+1"},
            "ErrorStreamLosing": {'error_stream_events_total{result="write_failed"}': "0+1"},
            "WorkspaceOutgrown": {"workspace_outgrown_total": "0+200"},
        }
        self.assertEqual([f"Pixseed{name}" for name in faults], ALERTS)
        usual = {"up": "1+0", "healthy": "1+0", "ready": "1+0", 'info{catalog="a"}': "1+0", "push_waiting": "5+0",
                 "pushed_total": "0+9", 'events_total{status="ok"}': "0+10000", 'events_total{status="error"}': "0+1",
                 'fed_drops_total{fed="1200"}': "0+1", "reply_bytes": "9+0", "reply_limit_bytes": "100+0"}
        served = self.serve().get("/metrics")[1]

        def series(name: str, values: str) -> dict[str, str]:
            metric, _, labels = name.rstrip("}").partition("{")
            metric = metric if metric == "up" else f"pixseed_{metric}"
            self.assertTrue(metric == "up" or f"# TYPE {metric} " in served, metric)
            return {"series": f'{metric}{{job="pixseed",instance="node",{labels}}}', "values": f"{values}x25"}

        tests = [{
            "interval": "1m",
            "input_series": [series(*item) for item in {**usual, **fault}.items()],
            "promql_expr_test": [{
                "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "25m",
                "exp_samples": [{"labels": f'{{alertname="Pixseed{name}"}}', "value": 1}] if name else []}],
        } for name, fault in [("", usual), *faults.items()]]
        cases = json.dumps({"rule_files": [str(MONITORING / "alerts.yml")], "tests": tests})
        self.assertIn("SUCCESS", run("test", "rules", self.write("cases.yml", cases.encode()), program=PROMTOOL))
        self.assertIn(f"{len(ALERTS)} rules", run("check", "config", MONITORING / "prometheus.yml", program=PROMTOOL))

    def test_it_scrapes_a_loaded_daemon_and_answers_each_query_of_the_grafana_dashboard(self) -> None:
        daemon, events = self.serve(), [*self.simulated_events(4, 5), EMPTY_FRAGMENT, b"?"]
        producer, log = self.producer(daemon), self.folder / "prometheus.log"
        config = (MONITORING / "prometheus.yml").read_text().replace("15s", "200ms")
        config = config.replace("127.0.0.1:5772", daemon.http).replace("- alerts.yml", f"- {MONITORING}/alerts.yml")
        with log.open("w") as stream, self.background(
            f"--config.file={self.write('prometheus.yml', config.encode())}", "--web.listen-address=127.0.0.1:0",
            f"--storage.tsdb.path={self.folder / 'data'}", program=PROMETHEUS, stderr=stream
        ):
            wait_for(lambda: "Server is ready" in log.read_text() and "Listening on" in log.read_text())
            address = re.findall(r'"Listening on" address=(\S+)', log.read_text())[0]

            def ask(path: str, **query: str) -> Any:
                answer = http_get(f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(query)}")[1]
                return json.loads(answer)["data"]

            def is_scraped_under_load() -> bool:
                producer.ask(events)
                return bool(ask("query", query="changes(pixseed_tracks_total[1m]) >= 3")["result"])

            wait_for(is_scraped_under_load)
            for panel in json.loads((MONITORING / "grafana.json").read_text())["panels"]:
                for target in panel["targets"]:
                    query = target["expr"].replace("$instance", ".*").replace("$__rate_interval", "1m")
                    values = [float(series["value"][1]) for series in ask("query", query=query)["result"]]
                    self.assertTrue(values and all(value >= 0 for value in values), query)
            (group,) = ask("rules")["groups"]
            self.assertEqual([rule["health"] for rule in group["rules"]], ["ok"] * len(ALERTS))
            total = f'sum(pixseed_events_total) == {daemon.stats()["events_received_total"]}'
            wait_for(lambda: ask("query", query=total)["result"])
        with self.write("metrics", daemon.get("/metrics")[1].encode()).open() as metrics:
            run("check", "metrics", program=PROMTOOL, stdin=metrics)


if __name__ == "__main__":
    unittest.main()
