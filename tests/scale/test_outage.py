from contextlib import closing
from types import SimpleNamespace

import msgspec
import pytest

from groundwatch_app.service import assembling
from groundwatch_app.service.baton import Baton
from groundwatch_app.service.workers import Workers
from groundwatch_core.otlp import decode, encode_record
from groundwatch_core.records import Turn
from groundwatch_core.stream import Batch, Record
from groundwatch_core.stream.opening import open_stream
from tests.scale.traffic import Traffic
from tests.support.streams import read_to_end


@pytest.mark.parametrize(
    ("silence", "whole"), [([100], True), (range(10, 101, 10), False)], ids=["outage", "no outage"]
)
def test_a_turn_waits_for_its_root_through_an_outage_of_the_stream(settings, keys, monkeypatch, silence, whole):
    traffic = Traffic(0)
    children, root = (encode_record(decode("traces", traffic.request(turns), False)) for turns in (1, 0))
    steps = [(0, children), *((second, None) for second in silence), (110, root), (125, None), (140, None)]
    with closing(open_stream(settings, keys)) as stream:
        stage = assembling.AssembleStage(stream, Workers(Baton(0)), settings, input_ended=None)
        for second, value in steps:
            monkeypatch.setattr(assembling, "time", SimpleNamespace(monotonic=lambda second=second: second))
            records = [Record(0, second, 1000 + second, value)] if value else []
            stage.process(Batch(records, drained=frozenset({0})), 1000 + second, last=False)
        with closing(stream.consumer("turns", "record")) as consumer:
            [first, *_] = msgspec.msgpack.decode(read_to_end(consumer)[0].value, type=list[Turn])
    assert (first.anchored, first.conversation_id) == ((True, "chat-0") if whole else (False, None))
