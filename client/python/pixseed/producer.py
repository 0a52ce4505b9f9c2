"""A producer's side of the protocol: credit, the choice of a daemon, and failover."""

import itertools
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Iterable, Iterator, Optional, Sequence

import zmq
from google.protobuf.message import DecodeError

from . import wire
from .connection import BadAnswer, Client, Endpoints, Unreachable, deadline_after
from .inputs import FilePath, Format, Input, Product
from .results import Outcome

UNREACHABLE_SECONDS = 10
PAUSE_SECONDS = 0.05  # before a daemon that was lost, or short of memory, is tried again
TICK_SECONDS = 0.025  # how often pauses and timeouts are looked at
MOST_AWAY_SECONDS = 0.5
GREETING_LABEL = 0


@dataclass
class Batch:
    label: int
    frames: list[Any]  # the Request, then the inputs
    tags: list[Any]
    size: int  # of the inputs


@dataclass
class Node:
    endpoint: str
    paused_until: float = 0
    socket: Any = None
    monitor: Any = None
    usable: bool = False  # it has answered the greeting, and is not draining
    limits: Any = None
    owed: dict[int, Batch] = field(default_factory=dict)
    owed_cost: int = 0
    owed_since: float = 0

    def cost(self, size: int, count: int) -> int:
        return int(size + count * self.limits.input_cost + self.limits.batch_cost)

    def has_credit(self, size: int, count: int) -> bool:
        return not self.owed or self.owed_cost + self.cost(size, count) <= self.limits.window


def view_of(data: Any) -> memoryview:
    """An array has the buffer protocol too, although its type does not say so."""
    return memoryview(data)


def too_large(item: Input, size: int, limit: int) -> Outcome:
    """What a daemon would answer to an input that may be too large even to be sent."""
    outcome = wire.Outcome(version=wire.VERSION)
    event = outcome.events.add(event=item.event, run=item.run, lumisection=item.lumisection, stage="intake", value=size,
                               limit=limit, status=wire.NUMBERS["Status"]["error"],
                               reason=wire.NUMBERS["Reason"]["input_too_large"])
    for table, product in (("hits", Product.HITS), ("tracks", Product.TRACKS), ("track_hits", Product.TRACKS),
                           ("vertices", Product.VERTICES), ("notes", 0)):
        if item.products & product == product:
            getattr(event, table).SetInParent()
    return Outcome(outcome.SerializeToString(), item.tag)


class Producer(Client):
    """Spreads batches over daemons by their free credit, and sends a lost daemon's batches to another.

    Every input that it takes gets exactly one outcome. A daemon that owes an answer for `timeout` seconds counts as
    lost. The daemons need not be running yet. `unanswered` counts the inputs whose outcomes are still to be received.
    """

    def __init__(self, endpoints: Endpoints, *, key: Optional[FilePath] = None, server_key: Optional[FilePath] = None,
                 timeout: float = 90) -> None:
        if not timeout > 0:
            raise ValueError("the timeout must be more than 0")
        super().__init__(endpoints, key, server_key)
        self.unanswered = 0
        self._timeout = timeout
        self._nodes = [Node(endpoint) for endpoint in self.endpoints]
        self._unsent: deque[Batch] = deque()
        self._answered: deque[Outcome] = deque()
        self._labels, self._connections = itertools.count(GREETING_LABEL + 1), itertools.count()
        self._wanted: Optional[tuple[int, int]] = None  # the size and count of the batch that was last turned down
        self._useful_at = self._tended_at = time.monotonic()  # when some node was last usable, and last looked at
        try:
            for node in self._nodes:
                self._greet(node)
        except BaseException:
            self.close()
            raise

    def process(self, inputs: Iterable[Input], batch: int = 16) -> Iterator[Outcome]:
        """Submits the inputs as credit allows, and yields outcomes until none is unanswered.

        Batches end in any order. If an exception ends this, up to `batch` inputs have been drawn but not submitted.
        """
        if batch < 1:
            raise ValueError("a batch has at least one input")
        source = iter(inputs)
        waiting: list[Input] = []
        while True:
            waiting += itertools.islice(source, batch - len(waiting))
            taken = self.submit(waiting)
            del waiting[:taken]
            if not taken and not waiting and not self.unanswered:
                return
            # What has come is handed on before more is drawn, since a live source may be slow.
            outcome = self.receive(0 if taken else None)
            while outcome:
                yield outcome
                outcome = self.receive(0)

    def wait_for_credit(self) -> None:
        """Waits until a daemon can take a batch, or there is an outcome to receive."""
        self._wanted = 0, 1
        self._wait(None)

    def submit(self, inputs: Sequence[Input]) -> int:
        """Sends the first inputs as one batch, without waiting, and returns how many those are.

        That is as many as a batch may hold of one format and one set of products; or 0 while no daemon has credit,
        as at the start. It is receive() that brings credit.
        """
        if not inputs:
            return 0
        first, node = inputs[0], self._freest()
        if not 0 <= first.products <= Product.ALL:
            raise ValueError(f"products must be from 0 to {int(Product.ALL)}")
        views = self._fitting(node, inputs) if node else []
        size = sum(view.nbytes for view in views)
        if not node or self._unsent or not node.has_credit(size, len(views)):
            self._wanted = size, len(views)
            return 0
        taken = inputs[:len(views) or 1]
        if views:
            label = next(self._labels)
            request = wire.Request(version=wire.VERSION, batch=label, products=int(first.products),
                                   format=int(Format(first.format)), event=[item.event for item in taken],
                                   run=[item.run for item in taken], lumisection=[item.lumisection for item in taken])
            frames = [view if view.readonly and view.c_contiguous else view.tobytes() for view in views]
            self._send(node, Batch(label, [request.SerializeToString(), *frames], [item.tag for item in taken], size))
        else:
            self._answered.append(too_large(first, view_of(first.data).nbytes, node.limits.most_input_bytes))
        self._wanted = None
        self.unanswered += len(taken)
        return len(taken)

    def receive(self, timeout: Optional[float] = None) -> Optional[Outcome]:
        """The next outcome. A batch's outcomes come together, and in order.

        It returns None after `timeout` seconds, or as soon as there is credit for a batch that was just turned down.
        """
        self._wait(timeout)
        return self._hand_on() if self._answered else None

    def close(self) -> None:
        for node in self._nodes:
            self._drop(node, 0)
        super().close()

    def _wait(self, timeout: Optional[float]) -> None:
        deadline, tended = deadline_after(timeout), False
        while not self._answered:
            now = time.monotonic()
            if tended and now - self._useful_at > min(UNREACHABLE_SECONDS, self._timeout):
                self._useful_at = now
                raise Unreachable(f"no daemon takes events at {', '.join(self.endpoints)}: is it running, and does it "
                                  "admit this client?")
            if self._wanted and not self._unsent and (node := self._freest()) and node.has_credit(*self._wanted):
                self._wanted = None
                return
            if tended and now >= deadline:
                return
            self._tend(deadline)
            tended = True

    def _hand_on(self) -> Outcome:
        self.unanswered -= 1
        return self._answered.popleft()

    def _greet(self, node: Node) -> None:
        """The greeting waits in the socket until there is a connection. Credit bounds the queues."""
        address = f"inproc://monitor-{next(self._connections)}"
        try:
            node.socket = self._socket(zmq.DEALER, sndhwm=0, rcvhwm=0, reconnect_ivl=20, reconnect_ivl_max=500)
            node.socket.monitor(address, zmq.EVENT_DISCONNECTED)
            node.monitor = self._socket(zmq.PAIR, rcvhwm=0, linger=0)
            node.monitor.connect(address)
            self._connect(node.socket, node.endpoint)
            node.socket.send(wire.Request(version=wire.VERSION, batch=GREETING_LABEL).SerializeToString(), zmq.DONTWAIT)
        except zmq.Again:
            self._drop(node, PAUSE_SECONDS)
        except BaseException:
            self._drop(node, 1)
            raise

    def _drop(self, node: Node, pause: float) -> None:
        """With its socket closed, the node can no longer answer what is sent elsewhere."""
        if node.socket:
            node.socket.disable_monitor()
        for socket in (node.socket, node.monitor):
            if socket:
                self._poller.unregister(socket)
                socket.close(0)
        self._unsent.extend(node.owed.values())
        vars(node).update(vars(Node(node.endpoint, time.monotonic() + pause)))

    def _freest(self) -> Optional[Node]:
        """The one with the largest share of its window free; equals take turns."""
        now = time.monotonic()
        usable = [node for node in self._nodes if node.usable and now >= node.paused_until]
        if not usable:
            return None
        return min(usable, key=lambda node: (node.owed_cost / (node.limits.window + 1), node.owed_since))

    @staticmethod
    def _fitting(node: Node, inputs: Sequence[Input]) -> list[memoryview]:
        """The data of the inputs that make one batch. There is none if the first is too large."""
        views: list[memoryview] = []
        limits, cost = node.limits, node.limits.batch_cost
        for item in inputs[:limits.most_inputs]:
            view = view_of(item.data)
            cost += view.nbytes + limits.input_cost
            if (item.format != inputs[0].format or item.products != inputs[0].products
                    or view.nbytes > limits.most_input_bytes or (views and cost > limits.most_batch_cost)):
                break
            views.append(view)
        return views

    def _send(self, node: Node, batch: Batch) -> None:
        if not node.owed:
            node.owed_since = time.monotonic()
        node.owed[batch.label] = batch
        node.owed_cost += node.cost(batch.size, len(batch.tags))
        try:
            node.socket.send_multipart(batch.frames, zmq.DONTWAIT, copy=False)
        except zmq.Again:
            self._drop(node, PAUSE_SECONDS)

    def _take_reply(self, node: Node) -> None:
        header, *outcomes = node.socket.recv_multipart(copy=False)
        try:
            reply = wire.Reply.FromString(header.bytes)
        except DecodeError:
            reply = wire.Reply()
        if reply.version == 0 or reply.limits.most_inputs == 0:
            raise BadAnswer(f"{node.endpoint} does not answer as a pixseed daemon does")
        refusal = wire.NAMES["Refusal"].get(reply.refusal)
        if refusal not in ("accepted", "over_credit", "draining"):
            raise BadAnswer(f"{node.endpoint} refused a batch: {reply.detail!a}")
        node.owed_since = time.monotonic()
        node.usable = refusal != "draining" and (node.usable or reply.batch == GREETING_LABEL)
        if not node.owed:
            node.limits = reply.limits
        node.limits.window = reply.limits.window
        if not (batch := node.owed.get(reply.batch)):
            return
        if refusal != "accepted":
            node.paused_until = node.owed_since + PAUSE_SECONDS
            self._unsent.append(batch)
        elif len(outcomes) == len(batch.tags):
            self._answered.extend(Outcome(frame.buffer, tag) for frame, tag in zip(outcomes, batch.tags))
        else:
            raise BadAnswer(f"{node.endpoint} answered {len(batch.tags)} inputs with {len(outcomes)} outcomes")
        node.owed_cost -= node.cost(batch.size, len(batch.tags))
        del node.owed[reply.batch]

    def _tend(self, deadline: float) -> None:
        """One reply is read from each node, so that credit comes back no faster than outcomes are taken."""
        now = time.monotonic()
        # Nothing reconnects while the caller is away, so little of that time is held against the nodes.
        self._useful_at += max(0, now - self._tended_at - MOST_AWAY_SECONDS)
        self._tended_at = now
        for node in self._nodes:
            if not node.socket and now >= node.paused_until:
                self._greet(node)
        ready = self._poll(deadline, TICK_SECONDS)
        for node in self._nodes:
            gone = node.monitor in ready
            try:
                if node.socket in ready:
                    self._take_reply(node)
                while gone and node.socket.poll(0):
                    self._take_reply(node)
            except BadAnswer:
                self._drop(node, 1)
                raise
            now = time.monotonic()
            if node.usable or node.owed or self._answered:
                self._useful_at = now
            if gone or (node.owed and now - node.owed_since > self._timeout):
                self._drop(node, PAUSE_SECONDS)
        while self._unsent and (target := self._freest()):
            if not target.has_credit(self._unsent[0].size, len(self._unsent[0].tags)):
                break
            self._send(target, self._unsent.popleft())
