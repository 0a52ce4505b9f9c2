"""Who gets in. Every socket here is on loopback, or is refused before it is bound."""

import http.client
import stat
import unittest

from harness import ANY_PORT, EMPTY_EVENT, Case, Producer, finish, run, wait_for

LOCAL = ["--listen", ANY_PORT, "--publish", ANY_PORT, "--http", "127.0.0.1:0"]


class Access(Case):
    def test_an_endpoint_open_to_anyone_is_refused(self) -> None:
        for flag, value in (("--listen", "tcp://*:0"), ("--publish", "tcp://0.0.0.0:0"), ("--listen", "tcp://[::]:0"),
                            ("--http", "0.0.0.0:0")):
            self.assertRegex(run("serve", *LOCAL, flag, value, status=78), "anyone could .* --allow")
        self.assertIn("one address or network", run("serve", *LOCAL, "--allow", "127.0.0.1/33", status=78))

    def test_only_allowed_networks_get_in(self) -> None:
        daemon = self.serve("--allow", "127.0.0.8/29")
        for source, admitted in (("127.0.0.9", True), ("127.0.0.16", False)):
            producer = Producer(daemon.listen.replace("//", f"//{source}:0;"))
            with producer.socket:
                producer.send([EMPTY_EVENT])
                self.assertEqual(bool(producer.socket.poll(60000 if admitted else 300)), admitted)
        self.assertEqual(daemon.stats()["events_received_total"], 1)
        probe = http.client.HTTPConnection(daemon.http)  # this machine may always ask
        probe.request("GET", "/healthz")
        self.assertEqual(probe.getresponse().status, 200)
        probe.close()

    def test_only_listed_keys_get_in(self) -> None:
        keys, raw = self.folder, self.write("raw.bin", EMPTY_EVENT)
        run("keygen", keys / "node", keys / "friend", keys / "other", keys / "stranger")
        self.assertEqual(stat.S_IMODE((keys / "node.key").stat().st_mode), 0o600)
        self.assertIn("File exists", run("keygen", keys / "node", status=73))
        self.assertIn("needs both", run("serve", *LOCAL, "--key", keys / "node.key", status=78))
        self.assertIn("expected a public key", run("serve", *LOCAL, "--key", keys / "node.key",
                                                   "--client-keys", keys / "friend.key", status=78))
        listed = self.write("clients", (keys / "other.pub").read_bytes() + (keys / "friend.pub").read_bytes())
        daemon = self.serve("--key", keys / "node.key", "--client-keys", listed)
        friend = ["--server-key", keys / "node.pub", "--key", keys / "friend.key"]
        stranger = friend[:-1] + [keys / "stranger.key"]
        with self.background("listen", "--from", daemon.publish, *stranger):
            wait_for(lambda: daemon.stats()["keys_denied_total"])
        for credentials in (list[object](), stranger):
            run("send", "--to", daemon.listen, "--timeout", 0.3, *credentials, raw, status=69)
        self.assertEqual([daemon.stats()[key] for key in ("events_received_total", "subscriptions")], [0, 0])
        with self.background("listen", "--from", daemon.publish, "--count", 1, *friend) as listener:
            wait_for(lambda: daemon.stats()["subscriptions"])
            self.assertIn("1 ok", run("send", "--to", daemon.listen, *friend, raw))
            self.assertIn("event 1: ok", finish(listener))

    def test_an_ipc_path_cannot_be_stolen_and_no_file_is_replaced(self) -> None:
        daemon, precious = self.serve("--listen", f"ipc://{self.folder}/in"), self.write("precious", b"data")
        self.assertIn("is in use", run("serve", *LOCAL, "--listen", daemon.listen, status=73))
        self.assertIn("is not a socket", run("serve", *LOCAL, "--listen", f"ipc://{precious}", status=73))
        self.assertEqual(precious.read_bytes(), b"data")
        self.assertEqual(len(self.producer(daemon).ask([EMPTY_EVENT])), 1)


if __name__ == "__main__":
    unittest.main()
