"""A client of pixseed daemons, which gives hits, tracks and vertices as numpy arrays.

    with pixseed.Producer(["tcp://127.0.0.1:5770"]) as producer:
        for outcome in producer.process(pixseed.read_raw("raw.bin")):
            for event in outcome.events:
                print(event.event, event.status, event.tracks.pt)
"""

from .connection import BadAnswer, Error, Unreachable
from .inputs import PIXEL, Format, Input, Product, pack_pixels, read_raw
from .producer import Producer
from .results import Event, Outcome, Table, reason_name
from .subscriber import Subscriber

__all__ = ["BadAnswer", "Error", "Event", "Format", "Input", "Outcome", "PIXEL", "Producer", "Product", "Subscriber",
           "Table", "Unreachable", "pack_pixels", "read_raw", "reason_name"]
